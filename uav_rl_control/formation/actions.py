"""What a follower may command."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import Array, clip
from uav_rl_control.settings.airframe import Plane

MAX_ROLL_RAD = np.radians(30.0)  # more than the leader's, so that a follower can close on it in a turn
AIRSPEED_SLEW_M_S2 = 1.0  # PX4 moves its airspeed setpoint no faster
_USUAL_CHANGE_M_S = 3.0


class Command(NamedTuple):
    roll_rad: Array
    airspeed_m_s: Array


def response_s(airspeed_lag_s: Array | float, slewed: Array | float) -> Array | float:
    """The one time constant that stands for the lag and, where the setpoint is slewed, its slew."""
    return airspeed_lag_s + slewed * _USUAL_CHANGE_M_S / AIRSPEED_SLEW_M_S2


def slewed_m_s(setpoint_m_s: Array | float, command_m_s: Array | float, dt_s: float) -> Array:
    return setpoint_m_s + clip(command_m_s - setpoint_m_s, -AIRSPEED_SLEW_M_S2 * dt_s, AIRSPEED_SLEW_M_S2 * dt_s)


def airspeed_range_m_s(plane: Plane) -> tuple[float, float]:
    return plane.min_airspeed_m_s + 1, plane.max_airspeed_m_s


def limited(roll_rad: Array, airspeed_m_s: Array, roll_limit_rad: Array, plane: Plane) -> Command:
    return Command(clip(roll_rad, -roll_limit_rad, roll_limit_rad), clip(airspeed_m_s, *airspeed_range_m_s(plane)))
