"""The speed benchmark's rows. Run it on an idle computer."""

from collections.abc import Iterator

import numpy as np

from uav_rl_control.bench import logs
from uav_rl_control.bench.speed import commands, simulation
from uav_rl_control.bench.speed.node import time_node
from uav_rl_control.bench.table import BenchSettings, Row, run_parts

_FLEET, _GROWTH = 1024, 10


def _below(case: str, measure: str, value: float, limit: float, spread: str = "") -> Row:
    return Row(case, measure, value, spread, f"< {limit:g}", value < limit)


def _faster(case: str, measure: str, factor: float, least: float) -> Row:
    return Row(case, measure, factor, "", f">= {least:g}", factor >= least)


def node(settings: BenchSettings) -> Iterator[Row]:
    """The two styles take turns. Each of the tutorial node's flights meets the state at another phase of its timer."""
    if settings.quick:
        return
    flights = [time_node(name, settings.seed + turn, 10.0) for turn in range(3) for name in ("attitude", "tutorial")]
    shares, tails_ms = [], []
    for name, timings in (("attitude", flights[::2]), ("tutorial", flights[1::2])):
        percents, latencies_ms = (
            [100 * each.core_share for each in timings],
            np.concatenate([each.latencies_ms for each in timings]),
        )
        shares.append(float(np.mean(percents)))
        tails_ms.append(float(np.percentile(latencies_ms, 99)))
        case, spread = f"{name} node", f"{min(percents):.3g} to {max(percents):.3g}"
        measure = "CPU at 100 Hz, % of a core"
        yield (
            _below(case, measure, shares[-1], 8, spread)
            if name == "attitude"
            else Row(case, measure, shares[-1], spread)
        )
        yield Row(case, "state in to setpoint out, p99, ms", tails_ms[-1], f"median {np.median(latencies_ms):.3g}")
    yield _faster("attitude node", "tutorial's CPU over ours", shares[1] / shares[0], 2)
    yield _faster("attitude node", "tutorial's p99 over ours", tails_ms[1] / tails_ms[0], 4)
    yield _below("attitude node", "longest collection, ms", max(each.longest_collection_ms for each in flights[::2]), 1)
    yield _below("attitude node", "from start to ready, s", max(each.ready_s for each in flights[::2]), 1.5)


def simulating(settings: BenchSettings) -> Iterator[Row]:
    steps, seed, rate = 20 if settings.quick else 200, settings.seed, "simulated seconds a second"
    many, case = simulation.on_the_rig(_FLEET, 5 * steps, seed), f"{_FLEET} quadrotors"
    theirs = {name: simulation.batched_in_rotorpy(_FLEET, steps, seed, name) for name in ("dopri5", "rk4")}
    yield Row(case, f"{rate}: Rig", many)
    for name, value in theirs.items():
        yield Row(case, f"{rate}: RotorPy, {name}", value)
        yield _faster(case, f"Rig over RotorPy, {name}", many / value, 20)
    for case, ours, peer in (
        ("one, plant and law", simulation.on_the_rig(1, 10 * steps, seed), simulation.in_rotorpy()),
        ("one, whole flight", simulation.whole_flight(steps / 5, seed), simulation.whole_flight_in_rotorpy(steps / 5)),
    ):
        yield from (Row(case, f"{rate}: {name}", value) for name, value in (("ours", ours), ("RotorPy", peer)))
        yield _faster(case, "ours over RotorPy", ours / peer, 2)


def starting(settings: BenchSettings) -> Iterator[Row]:
    seconds = sorted(commands.cost("--help").seconds for _ in range(9))
    yield _below("uav-rl --help", "median, s", seconds[4], 0.2, f"{seconds[0]:.3g} to {seconds[-1]:.3g}")


def scaling(settings: BenchSettings) -> Iterator[Row]:
    for name, (size, _) in list(commands.SCALED.items())[: 1 if settings.quick else None]:
        small, large = (commands.scaled(name, factor, settings.seed) for factor in (1, _GROWTH))
        for measure, unit, before, after in zip(("time", "memory"), ("s", "MB"), small, large, strict=True):
            case, spread = f"{name}: {size} to {size * _GROWTH}", f"{before:.3g} to {after:.3g} {unit}"
            yield _below(case, f"growth of {measure}", after / before, 1.1 * _GROWTH, spread)


def run(settings: BenchSettings) -> list[Row]:
    def reading(settings: BenchSettings) -> list[Row]:
        return logs.run(BenchSettings(settings.seed, settings.quick))

    parts = {"node": node, "simulation": simulating, "help": starting, "scaling": scaling, "logs": reading}
    return run_parts(parts, settings)
