"""Which way a plane moves through the air, even if PX4's heading is far out, as it can be after a reset."""

import cmath
import math

from uav_rl_control.geometry.arrays import wrap

_MOST_DOUBT_RAD = math.radians(45.0)
_WIND_LAG_S = 10.0


class Compass:
    """The heading is checked against the ground track, less a wind that is learned from the airspeed alone."""

    def __init__(self) -> None:
        self._wind_m_s = 0j

    def heading_rad(self, yaw_rad: float, velocity_m_s: complex, airspeed_m_s: float, dt_s: float) -> float:
        speed_m_s, tracked_rad = cmath.polar(velocity_m_s - self._wind_m_s)
        self._wind_m_s += cmath.rect((speed_m_s - airspeed_m_s) * dt_s / _WIND_LAG_S, tracked_rad)
        believed = abs(wrap(yaw_rad - tracked_rad)) < _MOST_DOUBT_RAD or speed_m_s < airspeed_m_s / 2
        return yaw_rad if believed else tracked_rad
