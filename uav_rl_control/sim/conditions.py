"""The air, the aircraft and the radio of a batch of formation episodes."""

from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from uav_rl_control.formation.actions import MAX_ROLL_RAD
from uav_rl_control.formation.paper import ROLL_LIMIT_RAD
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.airframe import Plane

Each = Array | float  # one value for all the episodes, or one for each
_OF_THE_AIRCRAFT = ("cruise_m_s", "airspeed_lag_s", "airspeed_lag_factor", "airspeed_bias")


class Conditions(NamedTuple):
    """The defaults are the paper's model (Eq. 1), with the settings that its text leaves out."""

    cruise_m_s: Each = 15.0
    roll_frequency_rad_s: Each = 5.0
    roll_damping: Each = 1.0
    roll_delay_s: Each = 0.0
    roll_limit_rad: Each = ROLL_LIMIT_RAD
    airspeed_lag_s: Each = 5.0  # as the follower is told it
    airspeed_lag_factor: Each = 1.0  # how much longer it really is
    slewed: Each = 0.0  # 1 where the airspeed setpoint is slewed, as it is in flight
    airspeed_bias: Each = 0.0  # each sensor's error is within this share, and its command is missed by as much again
    wind_m_s: Each = 0.0
    gust_m_s: Each = 1.0  # each aircraft has its own, held for a second
    gust_memory: Each = 0.0  # the share that outlasts its second; with none, the gust is not seen in the velocity
    noise: Each = 1.0  # of 1°/s in heading and 0.5 m/s in airspeed
    restlessness: Each = 1.0  # the chance each second that the leader takes one of the paper's actions
    abruptness: Each = 0.0  # the chance that it goes to any bank at all, and likewise to another speed
    shares_command: Each = 1.0
    link_delay_s: Each = 0.0
    link_loss: Each = 0.0
    gps_time: Each = 1.0  # without it, the link's delay goes unnoticed


def paper_model(plane: Plane) -> Conditions:
    return Conditions(cruise_m_s=plane.trim_airspeed_m_s)


def airframe_model(plane: Plane) -> Conditions:
    """With gusts of 1 m/s that last about a second. What all aircraft meet alike cancels; half is each one's own."""
    frequency, damping, delay = astuple(plane.roll_by_lateral)
    return Conditions(
        plane.trim_airspeed_m_s,
        frequency,
        damping,
        delay,
        MAX_ROLL_RAD,
        plane.airspeed_lag_s,
        slewed=1.0,
        gust_m_s=0.5,
        gust_memory=np.exp(-1.0),
    )


def training_ranges(plane: Plane) -> dict[str, tuple[float, float]]:
    frequency, damping, delay = zip(astuple(plane.roll_by_lateral), astuple(plane.roll_by_attitude), strict=True)
    return {
        "cruise_m_s": (plane.min_airspeed_m_s + 2, plane.max_airspeed_m_s - 2),
        "roll_frequency_rad_s": (0.7 * min(frequency), 1.3 * max(frequency)),
        "roll_damping": (0.7 * min(damping), 1.2 * max(damping)),
        "roll_delay_s": (0.0, max(delay) + 0.1),
        "airspeed_lag_s": (0.6 * plane.airspeed_lag_s, 2 * plane.airspeed_lag_s),
        "airspeed_lag_factor": (0.7, 1.4),
        "airspeed_bias": (0.0, 0.07),
        "wind_m_s": (0.0, 0.5 * plane.trim_airspeed_m_s),
        "gust_m_s": (0.0, 1.4),
        "noise": (0.2, 1.2),
        "link_delay_s": (0.0, 0.5),
        "link_loss": (0.0, 0.4),
    }


def varied(plane: Plane, rng: np.random.Generator, episodes: int) -> Conditions:
    """One episode in eight is on the paper's model. The rest are drawn from the training ranges."""
    nominal = airframe_model(plane)

    def sometimes(chance: float) -> Array:
        return (rng.random(episodes) < chance).astype(float)

    def draw(name: str, low: float, high: float) -> Array:
        """The aircraft is most likely as its file says. The weather and the link may be anything."""
        if name in _OF_THE_AIRCRAFT:
            return rng.triangular(low, min(max(getattr(nominal, name), low), high), high, episodes)
        return rng.uniform(low, high, episodes)

    drawn = nominal._replace(
        **{name: draw(name, *ends) for name, ends in training_ranges(plane).items()},
        slewed=sometimes(0.75),
        restlessness=np.minimum(rng.uniform(0.2, 1.8, episodes) ** 3, 1.0),
        abruptness=0.04 * sometimes(0.4),
        shares_command=sometimes(0.4),
        gps_time=sometimes(0.8),
    )
    as_in_paper = rng.random(episodes) < 1 / 8
    return Conditions(*(np.where(as_in_paper, *pair) for pair in zip(paper_model(plane), drawn, strict=True)))
