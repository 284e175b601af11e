"""The speed benchmark's rows. Run it on an idle computer."""

from collections.abc import Iterator

import numpy as np

from uav_rl_control.bench import logs
from uav_rl_control.bench.cost import cost
from uav_rl_control.bench.speed import commands, simulation
from uav_rl_control.bench.speed.node import time_node
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span

_FLEET, _GROWTH = 1024, 10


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
        row = Row(case := f"{name} node", "CPU at 100 Hz, % of a core", shares[-1], span(percents))
        yield row.against("<", 8) if name == "attitude" else row
        yield Row(case, "state in to setpoint out, p99, ms", tails_ms[-1], f"median {np.median(latencies_ms):.3g}")
    yield Row("attitude node", "tutorial's CPU over ours", shares[1] / shares[0]).against(">=", 2)
    yield Row("attitude node", "tutorial's p99 over ours", tails_ms[1] / tails_ms[0]).against(">=", 4)
    yield Row(
        "attitude node", "longest collection, ms", max(each.longest_collection_ms for each in flights[::2])
    ).against("<", 1)
    starts_s = [each.ready_s for each in flights[::2]]
    yield Row("attitude node", "from start to ready, s", max(starts_s), span(starts_s)).against("<", 1.5)


def simulating(settings: BenchSettings) -> Iterator[Row]:
    steps, seed, rate = 20 if settings.quick else 200, settings.seed, "simulated seconds a second"
    many, case = simulation.on_the_rig(_FLEET, 5 * steps, seed), f"{_FLEET} quadrotors"
    theirs = {name: simulation.batched_in_rotorpy(_FLEET, steps, seed, name) for name in ("dopri5", "rk4")}
    yield Row(case, f"{rate}: Rig", many)
    for name, value in theirs.items():
        yield Row(case, f"{rate}: RotorPy, {name}", value)
        yield Row(case, f"Rig over RotorPy, {name}", many / value).against(">=", 20)
    for case, ours, peer in (
        ("one, plant and law", simulation.on_the_rig(1, 10 * steps, seed), simulation.in_rotorpy()),
        ("one, whole flight", simulation.whole_flight(steps / 5, seed), simulation.whole_flight_in_rotorpy(steps / 5)),
    ):
        yield from (Row(case, f"{rate}: {name}", value) for name, value in (("ours", ours), ("RotorPy", peer)))
        yield Row(case, "ours over RotorPy", ours / peer).against(">=", 2)


def starting(settings: BenchSettings) -> Iterator[Row]:
    seconds = sorted(cost("--help").seconds for _ in range(9))
    yield Row("uav-rl --help", "median, s", seconds[4], span(seconds)).against("<", 0.2)


def scaling(settings: BenchSettings) -> Iterator[Row]:
    for name, (size, _) in list(commands.SCALED.items())[: 1 if settings.quick else None]:
        small, large = (commands.scaled(name, factor, settings.seed) for factor in (1, _GROWTH))
        for measure, unit, before, after in zip(("time", "memory"), ("s", "MB"), small[:2], large[:2], strict=True):
            case, spread = f"{name}: {size} to {size * _GROWTH}", f"{before:.3g} to {after:.3g} {unit}"
            yield Row(case, f"growth of {measure}", after / before, spread).against("<", 1.1 * _GROWTH)


def run(settings: BenchSettings) -> list[Row]:
    def reading(settings: BenchSettings) -> list[Row]:
        return logs.run(BenchSettings(settings.seed, settings.quick))

    parts = {"node": node, "simulation": simulating, "help": starting, "scaling": scaling, "logs": reading}
    return run_parts(parts, settings)
