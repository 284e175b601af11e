"""The papers' three missions in the built-in simulator, over seeds, as `uav-rl simulate` flies them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.analysis.metrics import Summary, summarise
from uav_rl_control.analysis.record import read_flight
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span
from uav_rl_control.flight.briefing import Weights
from uav_rl_control.formation.layers import MIN_SEPARATION_M
from uav_rl_control.settings.mission import AnyMission, load_mission
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.sim.lockstep import AUTOSTART
from uav_rl_control.sim.simulate import simulate

_SEEDS = 20


def summary_of(mission: AnyMission, settings: PilotSettings = AUTOSTART, weights: Weights | None = None) -> Summary:
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "bag")
        simulate(mission, bag, settings, weights)
        return summarise(read_flight(bag))


def fly(scenario: str, controller: str, seed: int) -> Summary:
    return summary_of(load_mission(scenario, controller, seed=seed))


def _row(case: str, flights: list[Summary], key: str, above: float | None = None, worst: bool = False) -> Row:
    values = np.array([flight[key] for flight in flights], dtype=float)
    value, kind = (values.min(), "worst") if worst else (values.mean(), "mean")
    row = Row(case, f"{key}, {kind}", float(value), span(values))
    return row if above is None else row.against(">", above)


def _flights(scenario: str, controller: str, settings: BenchSettings) -> list[Summary]:
    seeds = np.random.default_rng(settings.seed).integers(2**32, size=2 if settings.quick else _SEEDS).tolist()
    return Parallel()(delayed(fly)(scenario, controller, seed) for seed in seeds)


def _quadrotor(settings: BenchSettings) -> Iterator[Row]:
    for scenario in ("paper_static", "paper_dynamic"):
        flights = _flights(scenario, "", settings)
        yield _row(scenario, flights, "reached_goal", 0, worst=True)
        yield _row(scenario, flights, "least_clearance_m", 0.3, worst=True)
        yield from (_row(scenario, flights, key) for key in ("time_to_goal_s", "estimated_tilt_rmse_deg"))


def _formation(settings: BenchSettings) -> Iterator[Row]:
    for controller, target in (("dqn", 0.7), ("classical", None)):
        flights, case = _flights("paper_formation", controller, settings), f"paper_formation, {controller}"
        yield _row(case, flights, "in_band_last_30_s", target)
        yield _row(case, flights, "mean_reward")
        yield _row(case, flights, "least_separation_m", MIN_SEPARATION_M, worst=True)


def run(settings: BenchSettings) -> list[Row]:
    return run_parts({"quadrotor": _quadrotor, "formation": _formation}, settings)
