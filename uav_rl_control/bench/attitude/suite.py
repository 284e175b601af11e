"""The attitude benchmark's rows. Errors are means over the seeds, and ratios are of those means."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.attitude.controllers import Tuning, tuned_gains
from uav_rl_control.attitude.pace import Output
from uav_rl_control.bench.attitude import airframes, eight, margins, peers
from uav_rl_control.bench.attitude.cases import CASES, ON_BOARD, X500, Conditions, Px4Cascade, fly
from uav_rl_control.bench.attitude.tuning import ABLATIONS, TUNED, VARIANTS, tune_all
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span
from uav_rl_control.geometry.arrays import Array

OURS = "actor-critic"
_OUTPUTS: tuple[Output, ...] = ("torque", "rates")
_LEADS_S = np.arange(0.0, 0.31, 0.025)
_AGAINST_PX4 = {"payload": 3.0, "motor loss": 3.0, "gusts": 2.0}
Errors = dict[str, Array]  # each seed's tilt RMSE, by case


def _seed(settings: BenchSettings) -> tuple[int, int]:
    return 0, settings.seed  # tuning draws from stream 1


def _count(settings: BenchSettings) -> int:
    return 2 if settings.quick else 20


@cache
def _gains(retrain: bool) -> Tuning:
    return tune_all() if retrain else tuned_gains()


def _ratio(case: str, measure: str, worse: Array, better: Array, least: float | None = None) -> Row:
    row = Row(case, measure, float(worse.mean() / better.mean()), span(worse / better))
    return row if least is None else row.against(">=", least)


@cache
def _errors(settings: BenchSettings, output: Output, name: str) -> Errors:
    cases, seed = [case for case in CASES.values() for _ in range(_count(settings))], _seed(settings)
    if name.startswith("px4"):
        leads_s = _LEADS_S if name == "px4, led" else _LEADS_S[:1]
        tried = fly(
            lambda *_: Px4Cascade(X500, "rates", None), "rates", cases, ON_BOARD, seed, len(leads_s), lead_s=leads_s
        )
    else:
        tried = VARIANTS[name].fly(
            _gains(settings.retrain)[output].get(name, {}), output, cases, Conditions(X500), seed=seed
        )
    # The led setpoint is given whichever lead suits each case best.
    by_case = tried.rmse_deg.reshape(-1, len(CASES), _count(settings)).swapaxes(0, 1)
    return {case: errors[errors.mean(axis=1).argmin()] for case, errors in zip(CASES, by_case, strict=True)}


def errors(settings: BenchSettings) -> Iterator[Row]:
    flown = [
        ("rates", "px4"),
        ("rates", "px4, led"),
        *((output, name) for output in _OUTPUTS for name in TUNED[output]),
    ]
    for case in CASES:
        for output, name in flown:
            values = _errors(settings, output, name)[case]
            label = name if name.startswith("px4") else f"{name}, {output}"
            yield Row(case, f"tilt RMSE, deg: {label}", float(values.mean()), span(values))


def against_px4(settings: BenchSettings) -> Iterator[Row]:
    px4, led = _errors(settings, "rates", "px4"), _errors(settings, "rates", "px4, led")
    flights = (_count(settings), _seed(settings))
    px4_cm = eight.rmse_cm("px4", "rates", *flights)
    yield Row("figure eight", "position RMSE, cm: px4", float(px4_cm.mean()), span(px4_cm))
    for output in _OUTPUTS:
        ours, ours_cm = _errors(settings, output, OURS), eight.rmse_cm(OURS, output, *flights)
        for case, least in _AGAINST_PX4.items():
            yield _ratio(case, f"px4 over ours, {output}", px4[case], ours[case], least)
        yield _ratio("track", f"px4 with a led setpoint over ours, {output}", led["track"], ours["track"], 5.0)
        yield Row("figure eight", f"position RMSE, cm: {OURS}, {output}", float(ours_cm.mean()), span(ours_cm))
        yield _ratio("figure eight", f"px4 over ours, {output}", px4_cm, ours_cm, 3.0)


def against_classical(settings: BenchSettings) -> Iterator[Row]:
    for output in _OUTPUTS:
        for case, ours in _errors(settings, output, OURS).items():
            name = min(("pid", "indi"), key=lambda name: _errors(settings, output, name)[case].mean())
            least = 2.0 if "inertia" in case else 1 / 1.2
            yield _ratio(
                case, f"{name}, the better, over ours, {output}", _errors(settings, output, name)[case], ours, least
            )


def ablations(settings: BenchSettings) -> Iterator[Row]:
    critic = []
    for output in _OUTPUTS:
        ours = _errors(settings, output, OURS)
        for name in (name for name in TUNED[output] if name in (*ABLATIONS, "mlp")):
            lesser = _errors(settings, output, name)
            rows = [_ratio(case, f"{name} over ours, {output}", lesser[case], ours[case]) for case in CASES]
            critic += rows * (name == "no critic")
            yield from rows
    most = max(critic, key=lambda row: row.value)
    yield most._replace(measure=f"the critic's best case: {most.measure}").against(">=", 1.25)


def on_rotorpy(settings: BenchSettings) -> Iterator[Row]:
    columns = ["delay"] if settings.quick else list(peers.COLUMNS)
    runs = [
        (column, name) for column in columns for name in peers.CONTROLLERS if name != peers.UNTOLD or column == "delay"
    ]
    flown = Parallel()(delayed(peers.rmse_cm)(name, peers.COLUMNS[column]) for column, name in runs)
    results = dict(zip(runs, flown, strict=True))
    for (column, name), value in results.items():
        row = Row(f"RotorPy, {column}", f"position RMSE, cm: {name}", value)
        best = min(results[column, peer] for peer in peers.CONTROLLERS if not peer.startswith(OURS))
        yield row.against("<", results[column, "RAPTOR"] if column == "delay" else best / 2) if name == OURS else row


def random_airframes(settings: BenchSettings) -> Iterator[Row]:
    groups = range(2 if settings.quick else 1000 // airframes.GROUP)
    for output in _OUTPUTS:
        flown = Parallel()(delayed(airframes.fly_group)(output, (*_seed(settings), group)) for group in groups)
        tilts, ringings = np.concatenate(flown, axis=1)
        for measure, values, limit in (
            ("largest tilt, deg", tilts, airframes.FLIP_DEG),
            ("body rate once still, deg/s rms", ringings, airframes.RINGING_DEG_S),
        ):
            yield Row(f"{len(values)} airframes, {output}", measure, values.max(), span(values)).against("<", limit)


def stability_margins(settings: BenchSettings) -> Iterator[Row]:
    seed = _seed(settings)
    for output in _OUTPUTS:
        gains, case = _gains(settings.retrain)[output][OURS], f"margins, {output}"
        fixed = gains | {"effectiveness_learning_per_s": 0.0}
        for label, each in (("", gains), (", effectiveness not learned", fixed)):
            yield Row(case, f"gain may rise by{label}", margins.gain_margin(each, output, seed, stronger=True))
            yield Row(case, f"gain may fall by{label}", margins.gain_margin(each, output, seed, stronger=False))
        for label, told in (("12 ms", False), ("the truth", True)):
            yield Row(case, f"longest delay, ms, told {label}", margins.longest_delay_ms(gains, output, seed, told))


def run(settings: BenchSettings) -> list[Row]:
    parts = {
        "errors": errors,
        "px4": against_px4,
        "classical": against_classical,
        "rotorpy": on_rotorpy,
        "ablations": ablations,
        "airframes": random_airframes,
        "margins": stability_margins,
    }
    return run_parts(parts, settings)
