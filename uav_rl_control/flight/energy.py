"""Height and airspeed hold with stall protection, for a plane flown by attitude setpoints, where PX4 holds neither."""

import math
from typing import NamedTuple

from uav_rl_control.formation.actions import slewed_m_s
from uav_rl_control.geometry.arrays import GRAVITY_M_S2
from uav_rl_control.settings.airframe import Plane

_HEIGHT_GAIN_PER_S = 0.4
_CLIMB_GAIN, _CLIMB_INTEGRAL_PER_S = 0.6, 0.3
_SPEED_GAIN_PER_S, _SPEED_INTEGRAL_PER_S2 = 0.6, 0.08
_MAX_PITCH_RAD, _MAX_PITCH_TRIM_RAD = math.radians(20.0), math.radians(8.0)
_STALL_MARGIN = 1.15


def _between(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def climb_rate_m_s(height_error_m: float, plane: Plane) -> float:
    return _between(_HEIGHT_GAIN_PER_S * height_error_m, -plane.sink_rate_m_s, plane.climb_rate_m_s)


def level_pitch_rad(plane: Plane, airspeed_m_s: float, roll_rad: float) -> float:
    """The nose-up pitch at which the wing carries the weight with no climb."""
    lift_needed = (plane.trim_airspeed_m_s / max(airspeed_m_s, plane.stall_airspeed_m_s)) ** 2 / math.cos(roll_rad)
    return math.radians(plane.trim_pitch_deg + plane.lift_angle_deg * (lift_needed - 1))


def drag_m_s2(plane: Plane, airspeed_m_s: float, roll_rad: float) -> float:
    share = plane.parasitic_drag_share
    relative = share * (airspeed_m_s / plane.trim_airspeed_m_s) ** 2 + (1 - share) / math.cos(roll_rad)
    return plane.max_thrust_m_s2 * plane.trim_throttle**2 * relative


class Attitude(NamedTuple):
    roll_rad: float
    nose_up_rad: float
    throttle: float


class EnergyHold:
    """Pitch holds the climb rate and throttle the airspeed. Near the stall, airspeed outranks height and turning.

    The airspeed setpoint is slewed as PX4's is, so a motor stronger than the airframe file says cannot make it surge.
    """

    def __init__(self, plane: Plane, airspeed_m_s: float) -> None:
        self._plane, self._setpoint_m_s = plane, airspeed_m_s
        self._pitch_trim_rad = self._thrust_trim_m_s2 = 0.0

    def advance(
        self, roll_rad: float, wanted: tuple[float, float], measured: tuple[float, float], dt_s: float
    ) -> Attitude:
        """wanted and measured are each a climb rate and an airspeed."""
        plane, (wanted_climb, wanted_airspeed), (climb, airspeed) = self._plane, wanted, measured
        floor = _STALL_MARGIN * plane.stall_airspeed_m_s
        speed = max(airspeed, floor)
        bank_limit = max(math.acos((floor / speed) ** 2), math.radians(5.0))
        roll_rad = _between(roll_rad, -bank_limit, bank_limit)
        # The climb allowed shrinks to nothing at the minimum airspeed, and turns into a dive below it.
        in_hand = (airspeed - plane.min_airspeed_m_s) / (plane.min_airspeed_m_s - plane.stall_airspeed_m_s)
        climb_target = min(wanted_climb, 2 * plane.climb_rate_m_s * in_hand)

        slope_error = (climb_target - climb) / speed
        pitch = level_pitch_rad(plane, airspeed, roll_rad) + climb_target / speed + _CLIMB_GAIN * slope_error
        trim = self._pitch_trim_rad + _CLIMB_INTEGRAL_PER_S * slope_error * dt_s
        self._pitch_trim_rad = _between(trim, -_MAX_PITCH_TRIM_RAD, _MAX_PITCH_TRIM_RAD)

        self._setpoint_m_s = float(slewed_m_s(self._setpoint_m_s, wanted_airspeed, dt_s))
        speed_error = self._setpoint_m_s - airspeed
        thrust = drag_m_s2(plane, speed, roll_rad) + GRAVITY_M_S2 * wanted_climb / speed
        thrust += _SPEED_GAIN_PER_S * speed_error + self._thrust_trim_m_s2
        if 0 < thrust < plane.max_thrust_m_s2:
            self._thrust_trim_m_s2 += _SPEED_INTEGRAL_PER_S2 * speed_error * dt_s
        throttle = 1.0 if in_hand < 0 else math.sqrt(_between(thrust / plane.max_thrust_m_s2, 0.0, 1.0))
        return Attitude(roll_rad, _between(pitch + self._pitch_trim_rad, -_MAX_PITCH_RAD, _MAX_PITCH_RAD), throttle)
