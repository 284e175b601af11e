"""Tunes the classical law by the cross-entropy method, on the same episodes and reward that a network learns from."""

from functools import partial

import numpy as np

from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.classical import Gains, guide
from uav_rl_control.formation.paper import PaperScheme
from uav_rl_control.formation.state import Situation
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.sim.flock import EPISODE_STEPS
from uav_rl_control.training.formation_env import TUNING, Band, Policy, training_episodes

_CANDIDATES, _ELITE, _EPISODES = 40, 8, 500
_FIRST_SPREAD, _SMOOTHING = 0.5, 0.6


def classical_policy(controller: str, plane: Plane, band_m: Band, gains: Gains) -> Policy:
    """The law with that controller's freedom: for the paper's, it is rounded to the three actions."""
    law, scheme = partial(guide, band_m=band_m, plane=plane, gains=gains), PaperScheme(plane, band_m)

    def rounded(seen: Situation) -> Command:
        return scheme.command(scheme.nearest(law(seen), seen), seen)

    return rounded if controller == "paper" else law


def tune(controller: str, plane: Plane, band_m: Band, first: Gains, generations: int = 30) -> Gains:
    """Each generation meets fresh episodes, the same for all of its candidates. Gains are searched by their logs."""

    def earned(logs: np.ndarray, generation: int) -> float:
        policy = classical_policy(controller, plane, band_m, Gains(*np.exp(logs)))
        episodes = training_episodes(
            controller, plane, band_m, np.random.default_rng([generation, TUNING]), 1, _EPISODES
        )
        return sum(float(episodes.step(policy(episodes.observe()))[0].mean()) for _ in range(EPISODE_STEPS))

    rng, mean, spread = np.random.default_rng(0), np.log(first), np.full(len(first), _FIRST_SPREAD)
    for generation in range(generations):
        candidates = rng.normal(mean, spread, (_CANDIDATES, len(mean)))
        elite = candidates[np.argsort([earned(logs, generation) for logs in candidates])[-_ELITE:]]
        # Measured from the old mean, so that the search stays wide for as long as it is travelling.
        spread += _SMOOTHING * (np.sqrt(np.mean((elite - mean) ** 2, axis=0)) - spread)
        mean += _SMOOTHING * (elite.mean(axis=0) - mean)
    return Gains(*np.exp(mean).round(3).tolist())
