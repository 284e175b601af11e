"""PX4's state estimate in ENU and FLU."""

import math
from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu, swap_ned_enu
from uav_rl_control.px4.layouts import Message


class State(NamedTuple):
    position_m: Array
    velocity_m_s: Array
    attitude: Array
    rate_rad_s: Array


def _swapped(numbers: Array) -> Array:
    parts = swap_ned_enu(numbers[:3]), swap_attitude(numbers[3:7]), swap_ned_enu(numbers[7:10])
    return np.concatenate([*parts, swap_frd_flu(numbers[10:])])


_SWAP = np.array([_swapped(row) for row in np.eye(13)])  # every conversion is linear, so one product makes them all


def state_of(odometry: Message) -> State | None:
    """None where PX4 marks a part as invalid, which it does with NaN."""
    numbers = [each for key in ("position", "q", "velocity", "angular_velocity") for each in odometry[key].tolist()]
    length = math.hypot(*numbers[3:7])
    if not math.isfinite(sum(numbers)) or abs(length - 1) > 0.1:
        return None
    swapped = np.dot(numbers, _SWAP)
    return State(swapped[:3], swapped[7:10], swapped[3:7] / length, swapped[10:])
