"""Paths that are flown to the clock, and the position law that tracks them."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from uav_rl_control.geometry.arrays import Array, limit_norm
from uav_rl_control.settings.scenario import LOBES, FigureEight

MAX_ACCELERATION_M_S2 = 4.0
_POSITION_PER_S, _VELOCITY_PER_S = np.array([2.0, 2.0, 3.0]), np.array([5.0, 5.0, 7.0])
_TUNED_RESPONSE_S = 0.13

Share = TypeVar("Share", float, Array)


class Target(NamedTuple):
    position_m: Array
    velocity_m_s: Array
    acceleration_m_s2: Array


def eased(share: Share) -> Share:
    """From 0 to 1, with no speed or acceleration at either end."""
    return share**3 * (10 - 15 * share + 6 * share**2)


def figure_eight(shape: FigureEight, centre_m: Array, time_s: float) -> Target:
    """It grows from its centre without a jolt."""
    share, span_s = min(max(time_s / shape.ease_in_s, 0.0), 1.0), shape.ease_in_s
    ease = eased(share)
    growth, curve = 30 * (share * (1 - share)) ** 2 / span_s, 60 * share * (1 - share) * (1 - 2 * share) / span_s**2
    axes = []
    for size_m, lobes in zip(shape.size_m, LOBES, strict=True):
        rate = lobes * math.tau / shape.period_s
        offset, slope = size_m * math.sin(rate * time_s), size_m * rate * math.cos(rate * time_s)
        axes.append(
            (ease * offset, growth * offset + ease * slope, (curve - ease * rate**2) * offset + 2 * growth * slope)
        )
    offset_m, velocity, acceleration = np.array(axes).T
    return Target(centre_m + offset_m, velocity, acceleration)


def track(target: Target, position_m: Array, velocity_m_s: Array, response_s: float, speed_m_s: float) -> Array:
    """The acceleration that follows the target, for a vehicle whose tilt answers in response_s."""
    pace = min(1.0, _TUNED_RESPONSE_S / response_s)
    wanted = limit_norm(target.velocity_m_s + pace * _POSITION_PER_S * (target.position_m - position_m), speed_m_s)
    return limit_norm(
        target.acceleration_m_s2 + pace * _VELOCITY_PER_S * (wanted - velocity_m_s), MAX_ACCELERATION_M_S2
    )
