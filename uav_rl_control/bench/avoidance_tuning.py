"""Tunes each avoidance method's gains by CMA-ES: the same cost, budget and point-mass scenes for all.

python -m uav_rl_control.bench.avoidance_tuning [METHOD ...]
"""

import sys
from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.bench.avoidance_peers import METHODS
from uav_rl_control.settings.model_file import load_model
from uav_rl_control.sim.crossing import PointMass, Tracked, cross
from uav_rl_control.sim.scenes import START_M, Stream, mixed_scenes

_SCENES, _GENERATIONS, _POPULATION = 160, 10, 8
_CLEARANCE_M, _PATH_RATIO = 1.15, 1.18  # the benchmark's targets, with room for the full model's lags
_LIMIT_S, _LATE_S, _COLLISION_S = 17.0, 22.0, 60.0


def cost(name: str, gains: Sequence[float], generation: int) -> float:
    """Mean time to the goal, with charges for failing and for missing the targets. Each generation has new scenes."""
    rng = Stream.TUNING.rng(generation)
    scenes = mixed_scenes(rng, _SCENES)
    plant = PointMass(np.broadcast_to(START_M, scenes.goal_m.shape))
    guidance = METHODS[name].build(plant, CollisionCritic.from_model(load_model("avoidance")), gains)
    outcome = cross(plant, guidance, Tracked(scenes, plant.vehicle.hull_m, rng), scenes.goal_m, limit_s=_LIMIT_S)
    short_m = np.maximum(_CLEARANCE_M - np.median(outcome.clearance_m.reshape(2, -1), axis=1), 0.0)
    long = np.maximum(outcome.path_ratio.reshape(2, -1).mean(axis=1) - _PATH_RATIO, 0.0)
    time_s = np.where(outcome.collided, _COLLISION_S, np.where(outcome.arrived, outcome.time_s, _LATE_S))
    return float(time_s.mean() + 4 * short_m.sum() + 10 * long.sum())


def tune(name: str) -> list[float]:
    import cma

    start = np.array(METHODS[name].gains)
    search = cma.CMAEvolutionStrategy(np.zeros(len(start)), 0.25, {"popsize": _POPULATION, "seed": 1, "verbose": -9})
    for generation in range(_GENERATIONS):
        steps = search.ask()
        search.tell(steps, Parallel(n_jobs=-1)(delayed(cost)(name, start * np.exp(each), generation) for each in steps))
    return [float(f"{gain:.3g}") for gain in start * np.exp(search.result.xfavorite)]


if __name__ == "__main__":
    for method in sys.argv[1:] or METHODS:
        print(method, tune(method), flush=True)
