"""Formations flown by the pilots themselves, each against its own stand-in for PX4."""

import numpy as np

from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.leader import LeaderPilot
from uav_rl_control.flight.status import Phase
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.px4.constants import Mode
from uav_rl_control.settings.mission import load_mission

_POOR = {
    "wind": {"mean_m_s": [3, 4, 0], "gust_m_s": 1},
    "link": {"delay_ms": 300, "loss": 0.2},
    "leader": {"shares_command": False},
}


def in_poor_conditions(controller: str, seed: int) -> tuple[float, float]:
    """The share in the band and the mean slot error, over the last 30 s of a minute."""
    trial = Trial(load_mission("paper_formation", controller, seed=seed, **_POOR)).until_phase(Phase.MISSION).wait(30)
    trial.forget()
    path, leader = np.array(trial.wait(30).path)[..., :2], trial.pilot
    assert isinstance(leader, LeaderPilot)
    offset, (inner, outer) = path[:, 1:] - path[:, :1], leader.scenario.band_m
    inside = (inner <= norm(offset)) & (norm(offset) <= outer)
    return float(inside.mean()), float(norm(offset - leader.table[:, :2]).mean())


def all_handed_back(seed: int, followers: int) -> tuple[float, int]:
    """Every controller dies at once. Returns the least separation, and how many the guardians did not get into Hold."""
    trial = Trial(load_mission("paper_formation", seed=seed, followers=followers, start="spaced"))
    trial.wait(np.random.default_rng(seed).uniform(3, 15))
    for pilot in trial.pilots:
        trial.running.remove(pilot)
    return trial.wait(40).least_separation_m, sum(
        each.commander.mode is not Mode.HOLD for each in trial.simulator.standins
    )
