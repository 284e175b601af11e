"""PX4 1.17's default position and attitude loops. Its rate loop is in sim/dynamics.py."""

import numpy as np

from uav_rl_control.geometry.arrays import GRAVITY_M_S2, LEVEL, UP, Array, clip, limit_norm, unit
from uav_rl_control.geometry.rotations import (
    IDENTITY,
    attitude_error,
    from_yaw,
    heading_rad,
    inverse,
    multiply,
    pointing,
)
from uav_rl_control.px4.estimate import State

_POSITION_P = np.array([0.95, 0.95, 1.0])
_VELOCITY_P, _VELOCITY_I = np.array([1.8, 1.8, 4.0]), np.array([0.4, 0.4, 2.0])
_VELOCITY_D, _SLOPE_FILTER_S = np.array([0.2, 0.2, 0.0]), 0.032  # MPC_VELD_LP, 5 Hz
_YAW_WEIGHT = 0.4
_ATTITUDE_P, _MAX_RATE_RAD_S = np.array([4.0, 4.0, 2.8 / _YAW_WEIGHT]), np.radians([220.0, 220.0, 200.0])
_MIN_THRUST = 0.12


class Cascade:
    def __init__(self, hover_thrust: float) -> None:
        self._hover_thrust = hover_thrust
        self._velocity_integral = np.zeros(3)
        self._velocity: Array | None = None

    @staticmethod
    def velocity(state: State, position_m: Array) -> Array:
        wanted = _POSITION_P * (position_m - state.position_m)
        return limit_norm(wanted * LEVEL, 5.0) + UP * clip(wanted, -1.5, 3.0)

    def attitude(
        self, state: State, velocity_m_s: Array, yaw_rad: Array, dt_s: float, feed_m_s2: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """The attitude and thrust that bring this velocity about."""
        error = velocity_m_s - state.velocity_m_s
        self._velocity_integral = clip(
            self._velocity_integral + _VELOCITY_I * error * dt_s, -GRAVITY_M_S2, GRAVITY_M_S2
        )
        before = state.velocity_m_s if self._velocity is None else self._velocity
        slope = (state.velocity_m_s - before) / (dt_s + _SLOPE_FILTER_S)
        self._velocity = before + slope * dt_s
        acceleration = feed_m_s2 + _VELOCITY_P * error + self._velocity_integral - _VELOCITY_D * slope
        up = unit(limit_norm(acceleration * LEVEL, GRAVITY_M_S2) + GRAVITY_M_S2 * UP)
        thrust = self._hover_thrust * (1 + acceleration[..., 2] / GRAVITY_M_S2) / up[..., 2]
        return pointing(up, yaw_rad), clip(thrust, _MIN_THRUST, 1.0)

    @staticmethod
    def rate(attitude: Array, setpoint: Array) -> Array:
        """Tilt comes first: only a share of the yaw error is turned through, at a gain raised to match."""
        wanted = multiply(inverse(attitude), setpoint)
        error = attitude_error(IDENTITY, multiply(wanted, from_yaw((_YAW_WEIGHT - 1) * heading_rad(wanted))))
        return clip(_ATTITUDE_P * error, -_MAX_RATE_RAD_S, _MAX_RATE_RAD_S)
