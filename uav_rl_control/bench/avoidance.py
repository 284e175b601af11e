"""Collision-free flight: the 6-DOF x500 under the real attitude controller, in scenes that nothing was tuned on."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.attitude.pace import Output
from uav_rl_control.avoidance.critic import WEIGHTS, CollisionCritic
from uav_rl_control.bench import avoidance_sensing as sensing
from uav_rl_control.bench.avoidance_peers import METHODS, OURS
from uav_rl_control.bench.avoidance_plant import FullVehicle
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span
from uav_rl_control.flight.lookout import LEARNING_IN_FLIGHT_PER_S
from uav_rl_control.flight.perception import Perception
from uav_rl_control.flight.quadrotor import QuadrotorPilot
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, unit
from uav_rl_control.settings.model_file import Model, load_model
from uav_rl_control.settings.scenario import AutopilotLink
from uav_rl_control.sim.crossing import Outcome, Tracked, cross
from uav_rl_control.sim.scenes import START_M, Scenes, Stream, mixed_scenes, moving_scenes, static_scenes
from uav_rl_control.training.avoidance import AvoidanceTraining, fly, train

_OUTPUTS: tuple[Output, ...] = ("torque", "rates")
_KINDS = ("static", "moving")
_AT_ONCE = 500
_FORESTS: tuple[tuple[str, Output, int], ...] = (("scan", "torque", 100), ("cloud", "rates", 20))
_OBSTACLE_SPEEDS_M_S, _OBSTACLE_ACCELERATIONS_M_S2 = (3, 4, 5, 6, 8), (2, 4, 6, 8, 12)


class Case(NamedTuple):
    kind: str
    output: Output = "torque"
    method: str = OURS
    trained: bool = True
    speed_m_s: float = 2.0
    burdened: bool = False
    obstacle_m_s: float = 0.0  # where given, every obstacle has this speed,
    obstacle_m_s2: float = 0.0  # or sways by 1 m with this peak acceleration

    def scenes(self, rng: np.random.Generator, count: int) -> Scenes:
        if self.kind == "static":
            return static_scenes(rng, count)
        if self.obstacle_m_s:
            return moving_scenes(rng, count, self.speed_m_s, (self.obstacle_m_s, self.obstacle_m_s))
        goal, field = moving_scenes(rng, count, self.speed_m_s)
        if self.obstacle_m_s2:
            phase = np.broadcast_to(field.phase_rad[..., :1], field.phase_rad.shape)
            field = field._replace(
                amplitude_m=unit(field.amplitude_m),
                rate_rad_s=np.full_like(phase, self.obstacle_m_s2**0.5),
                phase_rad=phase,
            )
        return Scenes(goal, field)


def _fly(critic: CollisionCritic, case: Case, count: int, seeds: tuple[int, ...]) -> Outcome:
    rng, method = Stream.SCORING.rng(_KINDS.index(case.kind), *seeds), METHODS[case.method]
    scenes = case.scenes(rng, count)
    plant = FullVehicle(case.output, np.tile(START_M, (count, 1)), rng, case.burdened)
    guidance = method.build(plant, critic if case.trained else CollisionCritic(np.zeros(WEIGHTS)), method.gains)
    return cross(plant, guidance, Tracked(scenes, plant.vehicle.hull_m, rng), scenes.goal_m, case.speed_m_s)


def _in_parts(work: Callable[[int, tuple[int, ...]], Outcome], count: int, at_once: int, seed: int) -> Outcome:
    parts = Parallel()(delayed(work)(min(at_once, count - first), (seed, first)) for first in range(0, count, at_once))
    return Outcome(*map(np.concatenate, zip(*parts, strict=True)))


@cache
def _trained(seed: int) -> tuple[Model, float]:
    began_s = time.perf_counter()
    return train(AvoidanceTraining(seed=seed)), time.perf_counter() - began_s


def _critic(settings: BenchSettings) -> CollisionCritic:
    return CollisionCritic.from_model(_trained(settings.seed)[0] if settings.retrain else load_model("avoidance"))


@cache
def _flown(settings: BenchSettings, case: Case, count: int = 1000) -> Outcome:
    """Every case of one kind meets the same scenes."""
    return _in_parts(
        partial(_fly, _critic(settings), case), count // 10 if settings.quick else count, _AT_ONCE, settings.seed
    )


def _collisions(name: str, outcome: Outcome) -> Row:
    least = f"least clearance {outcome.clearance_m.min():.2f} m"
    return Row(name, f"collisions in {len(outcome.arrived)}", int(outcome.collided.sum()), least).against("=", 0)


def _arrivals(name: str, outcome: Outcome, least: float | None = None) -> Row:
    row = Row(name, "arrived, %", 100 * int(outcome.arrived.sum()) / len(outcome.arrived))
    return row.against(">=", least) if least else row


def _time(name: str, outcome: Outcome) -> Row:
    return Row(name, "mean time to goal, s", float(outcome.time_s.mean()), span(outcome.time_s))


def _clearance_m(outcome: Outcome) -> float:
    return float(np.median(outcome.clearance_m))


def _scenes(settings: BenchSettings) -> Iterator[Row]:
    for case in (Case(kind, output) for output in _OUTPUTS for kind in _KINDS):
        name, outcome = f"{case.kind}, {case.output}", _flown(settings, case)
        clearance, path = _clearance_m(outcome), outcome.path_ratio[outcome.arrived]
        yield from (_collisions(name, outcome), _arrivals(name, outcome, 99.5))
        yield Row(name, "median least clearance, m", clearance, span(outcome.clearance_m)).against(">=", 1)
        yield Row(name, "mean path / straight line", float(path.mean()), span(path)).against("<=", 1.2)
        yield _time(name, outcome)
        tilting = np.degrees(outcome.jerk_m_s3 / GRAVITY_M_S2)
        yield Row(name, "mean rms tilt rate, °/s", float(tilting.mean()), span(tilting))


def _peers(settings: BenchSettings) -> Iterator[Row]:
    """Times are compared in the scenes that both finished, so that a peer's failures do not count against it twice."""
    for method in (each for each in METHODS if each != OURS):
        failures = np.zeros(2, dtype=int)
        for kind in _KINDS:
            name, ours, theirs = (
                f"{kind}, {method}",
                _flown(settings, Case(kind)),
                _flown(settings, Case(kind, method=method)),
            )
            failures += ours.failed.sum(), theirs.failed.sum()
            both = ~(ours.failed | theirs.failed)
            ours_s, theirs_s = float(ours.time_s[both].mean()), float(theirs.time_s[both].mean())
            wins = int(_clearance_m(theirs) > _clearance_m(ours)) + int(theirs_s < ours_s)
            yield Row(name, "failures", int(theirs.failed.sum()), f"{theirs.collided.sum()} of them collisions")
            yield Row(name, "median least clearance, m", _clearance_m(theirs), f"critic {_clearance_m(ours):.3g}")
            yield Row(name, "mean time to goal, s", theirs_s, f"critic {ours_s:.3g}")
            yield Row(name, "of those two, better than the critic on", wins).against("<", 2)
        if method == "potential field":
            row = Row(method, "failures, against twice the critic's", int(failures[1]), f"critic {failures[0]}")
            yield row.against(">=", max(2 * failures[0], 1))


def _learning(settings: BenchSettings) -> Iterator[Row]:
    for kind in _KINDS:
        trained, untrained = (_clearance_m(_flown(settings, Case(kind, trained=each))) for each in (True, False))
        ratio = trained / untrained
        yield Row(kind, "clearance, trained / untrained", ratio, f"untrained {untrained:.2f} m").against(">=", 2.5)


def _training(settings: BenchSettings) -> Iterator[Row]:
    if not settings.quick:
        model, seconds = _trained(settings.seed)
        yield Row("training from nothing", "time, s", seconds).against("<", 120)
        for episodes, arrived, clearance in model.arrays["learning_curve"].tolist():
            yield Row(
                f"after {episodes:g} scenes",
                "point mass, median least clearance, m",
                clearance,
                f"{arrived:.1%} arrive",
            )


def _in_flight(settings: BenchSettings) -> Iterator[Row]:
    """Point masses fly six scenes in a row, each with weights of its own."""
    count = 20 if settings.quick else 200
    for name, rate_per_s in (("frozen in flight", 0.0), ("learning in flight", LEARNING_IN_FLIGHT_PER_S)):
        rngs = [Stream.SCORING.rng(settings.seed, leg) for leg in range(6)]  # so that both meet the same scenes
        critic = CollisionCritic(np.tile(_critic(settings).weights, (count, 1)))
        legs = [fly(critic, mixed_scenes(rng, count), rng, critic if rate_per_s else None, rate_per_s) for rng in rngs]
        clearance = np.array([leg.clearance_m for leg in legs])
        yield Row(
            name,
            "point mass, least clearance, m",
            float(clearance.min()),
            f"1st percentile {np.quantile(clearance, 0.01):.2f}",
        )
        yield Row(name, "median in the sixth scene, m", _clearance_m(legs[-1]))


def _forest(settings: BenchSettings) -> Iterator[Row]:
    for sensor, output, count in _FORESTS:
        work = partial(sensing.forest, _critic(settings), sensor, output)
        name, outcome = (
            f"forest by {sensor}, {output}",
            _in_parts(work, count // 20 if settings.quick else count, 50, settings.seed),
        )
        yield from (_collisions(name, outcome), _arrivals(name, outcome, 98))
        yield _time(name, outcome)


def _swap(settings: BenchSettings) -> Iterator[Row]:
    for output in _OUTPUTS:
        outcome = _in_parts(
            partial(sensing.swap, _critic(settings), output), 1 if settings.quick else 6, 3, settings.seed
        )
        yield from (_collisions(name := f"eight swap places, {output}", outcome), _arrivals(name, outcome, 100))
        yield _time(name, outcome)


def _stress(settings: BenchSettings) -> Iterator[Row]:
    for output, kind in ((output, kind) for output in _OUTPUTS for kind in _KINDS):
        fast = _flown(settings, Case(kind, output, speed_m_s=4.0), 500)
        yield from (_collisions(name := f"{kind}, {output}, 4 m/s", fast), _arrivals(name, fast))
        yield Row(name, "median top speed, m/s", float(np.median(fast.top_speed_m_s)))
        burdened = _flown(settings, Case(kind, output, burdened=True), 500)
        yield from (_collisions(name := f"{kind}, {output}, wind and payload", burdened), _arrivals(name, burdened))


def _breaking_point(
    settings: BenchSettings, name: str, unit: str, cases: Iterable[tuple[float, Case]]
) -> Iterator[Row]:
    for level, case in cases:
        outcome = _flown(settings, case, 200)
        least = f"least clearance {outcome.clearance_m.min():.2f} m"
        yield Row(f"obstacles {name} {level:g} {unit}", "collided, %", 100 * float(outcome.collided.mean()), least)


def _limits(settings: BenchSettings) -> Iterator[Row]:
    yield from _breaking_point(
        settings, "at", "m/s", ((each, Case("moving", obstacle_m_s=each)) for each in _OBSTACLE_SPEEDS_M_S)
    )
    swerving = ((each, Case("moving", obstacle_m_s2=each)) for each in _OBSTACLE_ACCELERATIONS_M_S2)
    yield from _breaking_point(settings, "swerving at", "m/s²", swerving)


def _timing(settings: BenchSettings) -> Iterator[Row]:
    sample_ms = 1e3 / AutopilotLink().rate_hz
    for load in sensing.LOADS:
        times = sensing.step_times_s(load, 5.0 if settings.quick else 12.0, settings.seed)
        steps_ms = 1e3 * np.array(times[QuadrotorPilot])
        row = Row(load, "pilot's longest step, ms", float(steps_ms.max()), f"median {np.median(steps_ms):.2f}")
        yield row.against("<", sample_ms)
        if Perception in times:
            yield Row(load, "perception node's longest step, ms", 1e3 * max(times[Perception]))


def run(settings: BenchSettings) -> list[Row]:
    parts = (_scenes, _peers, _learning, _training, _in_flight, _forest, _swap, _stress, _limits, _timing)
    return run_parts({part.__name__[1:]: part for part in parts}, settings)
