"""Every fault against its target. Each row gives the worst of its trials."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.attitude.pace import Offboard
from uav_rl_control.bench import endurance, injections
from uav_rl_control.bench.injections import Figures
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.schema import InputError

OUTPUTS: tuple[Offboard, ...] = ("torque", "rates")
FAILURES = ("killed", "frozen", "throwing")
SPOILED_STATES = (
    *(0.05, 0.2, 1.0, 5.0),
    *("20% loss", "reordered and repeated samples", "NaN state", "stamps jumping", "resets of 5 m and 30°"),
)
_MOMENTS = 20
_UPRIGHT_DEG = 60.0  # where PX4's failure detector trips
Targets = dict[str, tuple[str, float]]
Case = tuple[str, list[Callable[[], Figures]], Targets]

NEVER = ("<=", 0.0)
RECOVERS: Targets = {"excess_tilt_deg": ("<=", 15), "height_lost_m": ("<", 0.5), "in_offboard": NEVER}
UPRIGHT: Targets = {"tilt_deg": ("<", _UPRIGHT_DEG), "bad_commands": NEVER}


def _quadrotor_cases(output: Offboard, draw: Callable[[int], list[int]]) -> Iterator[Case]:
    def case(name: str, trial: Callable[..., Figures], targets: Targets, count: int = _MOMENTS) -> Case:
        return f"{name}, {output}", [partial(trial, output, seed) for seed in draw(count)], targets

    for how in FAILURES:
        yield case(f"controller {how}", partial(injections.controller_fails, how), RECOVERS)
    lost = partial(injections.controller_fails, "killed", global_position=False)
    yield case("killed with no global position", lost, UPRIGHT | {"in_offboard": NEVER})
    yield case("link cut for good", partial(injections.link_is_cut, 5.0), UPRIGHT | {"overruled": NEVER})
    yield case("agent restarts", partial(injections.link_is_cut, 1.5), UPRIGHT | {"overruled": NEVER})
    yield case("guardian killed", injections.guardian_is_killed, RECOVERS)
    respected: Targets = {"setpoints_went_on_ms": ("<=", 50), "overruled": NEVER}
    yield case("pilot takes over", injections.pilot_takes_over, respected)
    offsets = np.linspace(-0.2, 0.2, 51).tolist()
    races: list[Callable[[], Figures]] = [
        partial(injections.pilot_takes_over, output, seed, at) for seed, at in zip(draw(51), offsets, strict=True)
    ]
    yield f"pilot takes over within 200 ms of a kill, {output}", races, respected
    for fault in SPOILED_STATES:
        name = f"state lost for {fault:g} s" if isinstance(fault, float) else str(fault)
        yield case(name, partial(injections.state_is_spoiled, fault), UPRIGHT | {"height_lost_m": ("<", 2)}, 10)
    yield case(
        "obstacle feed silent", injections.obstacles_go_silent, {"clearance_m": (">", 0), "bad_commands": NEVER}, 10
    )


def over_the_limits() -> Figures:
    texts = (
        "#" * 2_000_000,
        "kind: quadrotor\nduration_s: 1e9",
        "kind: formation\nfollowers: 1000",
        "kind: quadrotor\nobstacles:\n" + "- {shape: sphere, center_m: [0, 0, 0], radius_m: 1}\n" * 3000,
    )
    slowest_s, accepted = 0.0, 0
    with tempfile.TemporaryDirectory() as folder:
        for text in texts:
            Path(folder, "large.yaml").write_text(text)
            began_s = time.perf_counter()
            try:
                accepted += bool(load_mission(f"{folder}/large.yaml"))
            except InputError:
                slowest_s = max(slowest_s, time.perf_counter() - began_s)
    return {"accepted": accepted, "refusal_s": slowest_s}


def judge(name: str, results: Sequence[Figures], targets: Targets) -> Iterator[Row]:
    for measure, (sign, bound) in targets.items():
        values = np.array([figures[measure] for figures in results], dtype=float)
        worst, spread = float(values.min() if sign == ">" else values.max()), span(values)
        yield Row(name, measure, worst, spread and f"{spread} in {len(values)}").against(sign, bound)


def _tried(cases: Sequence[Case]) -> list[Row]:
    results = iter(Parallel()(delayed(trial)() for _, trials, _ in cases for trial in trials))
    return [row for name, trials, targets in cases for row in judge(name, [*islice(results, len(trials))], targets)]


def _drawing(settings: BenchSettings, stream: int) -> Callable[[int], list[int]]:
    rng = np.random.default_rng([settings.seed, stream])
    return lambda count: rng.integers(2**32, size=count).tolist()


def _quadrotor(settings: BenchSettings) -> list[Row]:
    draw = _drawing(settings, 0)
    return _tried([case for output in OUTPUTS for case in _quadrotor_cases(output, draw)])


def _formation(settings: BenchSettings) -> list[Row]:
    names, draw = (
        {f"follower {how}": how for how in FAILURES} | {"leader silent": "leader silent"},
        _drawing(settings, 1),
    )
    apart: Targets = {"separation_m": (">", 10), "in_offboard": NEVER}
    return _tried(
        [
            (name, [partial(injections.formation_fails, how, seed) for seed in draw(_MOMENTS)], apart)
            for name, how in names.items()
        ]
    )


def _limits(settings: BenchSettings) -> Iterator[Row]:
    return judge("input past the limits", [over_the_limits()], {"accepted": NEVER, "refusal_s": ("<", 2)})


def _hour(settings: BenchSettings) -> list[Row]:
    steady: Targets = {"error_drift": ("<", 1.2), "weight_drift": ("<", 1.2), "fallbacks": NEVER}
    flights = zip(OUTPUTS, _drawing(settings, 2)(len(OUTPUTS)), strict=True)
    return _tried(
        [
            (f"an hour in gusts, {output}", [partial(endurance.an_hour_in_gusts, output, seed)], steady)
            for output, seed in flights
        ]
    )


def _disk(settings: BenchSettings) -> Iterator[Row]:
    kept: Targets = {"fallbacks": NEVER, "samples_kept": (">", 0)}
    return judge("the disk fills while recording", [endurance.the_disk_fills(settings.seed)], kept)


def _nodes(settings: BenchSettings) -> Iterator[Row]:
    flat: Targets = {"fallbacks": NEVER, "growth_mb": ("<", 5), "memory_mb": ("<", 100)}
    return judge(
        "ten minutes through the nodes, beside a busy core", [endurance.through_the_nodes(settings.seed)], flat
    )


def run(settings: BenchSettings) -> list[Row]:
    parts = (_quadrotor, _formation, _limits, *(() if settings.quick else (_hour, _disk, _nodes)))
    return run_parts({part.__name__[1:]: part for part in parts}, settings)
