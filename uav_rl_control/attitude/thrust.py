"""From a wanted acceleration to a thrust and an attitude, learning what the model leaves out."""

import math

import numpy as np

from uav_rl_control.attitude.delay import ActuatorModel
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, UP, Array, Mask, clip, dot, limit_norm, unit
from uav_rl_control.settings.airframe import Quadrotor

MAX_TILT_RAD = np.radians(35.0)
MIN_THRUST, MAX_THRUST = 0.1, 0.95  # room for the motors to differ
_LEARNING_PER_S = 2.5
_FIRST_ESTIMATE_S = 0.06
_MAX_DISTURBANCE_M_S2 = 7.0
_MIN_LIFT_M_S2 = 3.0


class ThrustCurve:
    """PX4's thrust command is linear in rotor speed, not in force."""

    def __init__(self, airframe: Quadrotor) -> None:
        self._idle, self._exponent = airframe.motor_idle, airframe.thrust_exponent
        self._hover_speed = self._idle + (1 - self._idle) * airframe.hover_thrust
        # Force per unit of command in hover, as a share of the hover force.
        self.slope = self._exponent * (1 - self._idle) / self._hover_speed

    def speed(self, thrust: Array) -> Array:
        """Rotor speed as a share of that in hover."""
        return (self._idle + (1 - self._idle) * thrust) / self._hover_speed

    def lift_m_s2(self, thrust: Array) -> Array:
        return GRAVITY_M_S2 * self.speed(thrust) ** self._exponent

    def thrust(self, lift_m_s2: Array) -> Array:
        speed = self._hover_speed * (lift_m_s2 / GRAVITY_M_S2) ** (1 / self._exponent)
        return (speed - self._idle) / (1 - self._idle)

    def authority(self, thrust: Array) -> Array:
        """The torque that a unit of command gives at this thrust, over what it gives in hover."""
        return np.maximum(self.speed(thrust) ** (self._exponent - 1), 0.5)


class ThrustLoop:
    """Wind, payload and a wrong hover thrust all appear as one learned disturbance."""

    def __init__(self, airframe: Quadrotor, pace: float, velocity_m_s: Array, flying_up: Array | None) -> None:
        """flying_up is the body's z axis when taking over in the air, and None on the ground."""
        self.curve = ThrustCurve(airframe)
        self._learning_per_s = _LEARNING_PER_S * pace
        self._drag_per_s = np.array(airframe.drags_per_s)
        self._velocity = velocity_m_s
        batch = velocity_m_s.shape[:-1]
        self._lift = ActuatorModel(airframe.delay_s, airframe.motor_lag_s, np.full(batch, GRAVITY_M_S2))
        self.disturbance_m_s2 = self.expected_m_s2 = np.zeros_like(velocity_m_s)
        self.saturated = np.zeros(batch, dtype=bool)
        self._flown_s = math.inf
        if flying_up is not None:
            # Whatever tilt it has is taken to be what the wind asks for.
            leaning = GRAVITY_M_S2 * flying_up / np.maximum(flying_up[..., 2:], 0.7)
            self.disturbance_m_s2, self._flown_s = (self._drag_per_s * velocity_m_s - leaning) * (1 - UP), 0.0

    def advance(
        self, acceleration_m_s2: Array, velocity_m_s: Array, up: Array, dt_s: float, learn: Mask
    ) -> tuple[Array, Array]:
        """Returns the thrust to command and the direction to tilt to. up is the body's z axis; learn is per axis."""
        passive = self.disturbance_m_s2 - GRAVITY_M_S2 * UP - self._drag_per_s * velocity_m_s
        # What is missing vertically is mostly a wrong mass or hover thrust, which weakens a tilt's pull by as much.
        strength = UP + (1 - UP) * GRAVITY_M_S2 / (GRAVITY_M_S2 - self.disturbance_m_s2[..., 2:])
        self.expected_m_s2 = self._lift.advance(dt_s)[..., None] * up * strength + passive
        surprise = velocity_m_s - self._velocity - self.expected_m_s2 * dt_s
        self._velocity = velocity_m_s
        # PX4 does not export its hover thrust, so on taking over it is measured: the gain starts high, and falls.
        self._flown_s += dt_s
        gain_per_s = np.maximum(self._learning_per_s, 2 * UP / (self._flown_s + _FIRST_ESTIMATE_S))
        self.disturbance_m_s2 = limit_norm(self.disturbance_m_s2 + gain_per_s * surprise * learn, _MAX_DISTURBANCE_M_S2)

        force = (acceleration_m_s2 - passive) / strength
        vertical = np.maximum(force[..., 2], _MIN_LIFT_M_S2)
        horizontal = limit_norm(force * (1 - UP), vertical * np.tan(MAX_TILT_RAD))
        # Height comes first: thrust makes up for the tilt the vehicle has, not the tilt it is asked for.
        thrust = clip(self.curve.thrust(vertical / np.maximum(dot(up, UP), 0.7)), MIN_THRUST, MAX_THRUST)
        self.saturated = (thrust <= MIN_THRUST) | (thrust >= MAX_THRUST)
        self._lift.command = self.curve.lift_m_s2(thrust)
        return thrust, unit(horizontal + vertical[..., None] * UP)
