"""The papers' three missions in the built-in simulator, over seeds, as `uav-rl simulate` flies them."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from uav_rl_control.analysis.metrics import MIN_SEPARATION_M, Summary, summarise
from uav_rl_control.analysis.record import read_flight
from uav_rl_control.bench.table import BenchSettings, Row
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.simulate import simulate

_SEEDS = 20


def fly(scenario: str, controller: str, seed: int) -> Summary:
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "bag")
        simulate(load_mission(scenario, controller, seed=seed), bag)
        return summarise(read_flight(bag))


def _row(case: str, flights: list[Summary], key: str, above: float | None = None, worst: bool = False) -> Row:
    values = np.array([flight[key] for flight in flights], dtype=float)
    value = float(values.min() if worst else values.mean())
    target = () if above is None else (f"> {above:g}", value > above)
    return Row(
        case, f"{key}, {'worst' if worst else 'mean'}", value, f"{values.min():.3g} to {values.max():.3g}", *target
    )


def run(settings: BenchSettings) -> list[Row]:
    seeds = np.random.default_rng(settings.seed).integers(2**32, size=_SEEDS).tolist()
    rows = []
    with ProcessPoolExecutor() as pool:
        for scenario in ("paper_static", "paper_dynamic"):
            flights = list(pool.map(partial(fly, scenario, ""), seeds))
            rows += [
                _row(scenario, flights, "reached_goal", 0, worst=True),
                _row(scenario, flights, "least_clearance_m", 0.3, worst=True),
            ]
            rows += [_row(scenario, flights, key) for key in ("time_to_goal_s", "estimated_tilt_rmse_deg")]
        for controller, target in (("dqn", 0.7), ("classical", None)):
            flights, case = (
                list(pool.map(partial(fly, "paper_formation", controller), seeds)),
                f"paper_formation, {controller}",
            )
            rows += [_row(case, flights, "in_band_last_30_s", target), _row(case, flights, "mean_reward")]
            rows.append(_row(case, flights, "least_separation_m", MIN_SEPARATION_M, worst=True))
    return rows
