"""PX4's state estimate in ENU and FLU."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import Array, norm
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu, swap_ned_enu
from uav_rl_control.px4.layouts import Message


class State(NamedTuple):
    position_m: Array
    velocity_m_s: Array
    attitude: Array
    rate_rad_s: Array


def state_of(odometry: Message) -> State | None:
    """None where PX4 marks a part as invalid, which it does with NaN."""
    numbers = np.concatenate([odometry[key] for key in ("position", "velocity", "q", "angular_velocity")], dtype=float)
    if not np.isfinite(numbers).all() or abs((length := norm(numbers[6:10])) - 1) > 0.1:
        return None
    return State(
        swap_ned_enu(numbers[:3]),
        swap_ned_enu(numbers[3:6]),
        swap_attitude(numbers[6:10] / length),
        swap_frd_flu(numbers[10:]),
    )
