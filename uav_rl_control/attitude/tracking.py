"""Paths that are flown to the clock, and the position law that tracks them."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import Array, clip, limit_norm
from uav_rl_control.settings.scenario import FigureEight

MAX_ACCELERATION_M_S2 = 4.0
_POSITION_PER_S, _VELOCITY_PER_S = np.array([2.0, 2.0, 3.0]), np.array([5.0, 5.0, 7.0])
_TUNED_RESPONSE_S = 0.13
_LOBES = np.array([1.0, 2.0, 2.0])
_NUDGES_S = np.array([-1e-3, 0.0, 1e-3])[:, None]


class Target(NamedTuple):
    position_m: Array
    velocity_m_s: Array
    acceleration_m_s2: Array


def figure_eight(shape: FigureEight, centre_m: Array, time_s: float) -> Target:
    """It grows from its centre without a jolt."""
    share = clip((time_s + _NUDGES_S) / shape.ease_in_s, 0.0, 1.0)
    ease = share**3 * (10 - 15 * share + 6 * share**2)
    before, now, after = (
        ease * np.array(shape.size_m) * np.sin(2 * np.pi / shape.period_s * _LOBES * (time_s + _NUDGES_S))
    )
    nudge_s = _NUDGES_S[2]
    return Target(centre_m + now, (after - before) / (2 * nudge_s), (after - 2 * now + before) / nudge_s**2)


def track(target: Target, position_m: Array, velocity_m_s: Array, response_s: float, speed_m_s: float) -> Array:
    """The acceleration that follows the target, for a vehicle whose tilt answers in response_s."""
    pace = min(1.0, _TUNED_RESPONSE_S / response_s)
    wanted = limit_norm(target.velocity_m_s + pace * _POSITION_PER_S * (target.position_m - position_m), speed_m_s)
    return limit_norm(
        target.acceleration_m_s2 + pace * _VELOCITY_PER_S * (wanted - velocity_m_s), MAX_ACCELERATION_M_S2
    )
