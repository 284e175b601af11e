"""From a wanted acceleration to a thrust and an attitude, learning what the model leaves out."""

import math

import numpy as np

from uav_rl_control.attitude.delay import ActuatorModel
from uav_rl_control.attitude.rbf import features
from uav_rl_control.attitude.residual import ResidualLearner
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, LEVEL, UP, Array, Mask, clip, limit_norm, scaled, stack, unit
from uav_rl_control.settings.airframe import Quadrotor

MAX_TILT_RAD = np.radians(35.0)
MIN_THRUST, MAX_THRUST = 0.1, 0.95  # room for the motors to differ
_NETWORK_LEARNING_PER_S, _BIAS_LEARNING_PER_S = 5.0, 4.0
_ACCELERATION_SCALE_M_S2, _VELOCITY_SCALE_M_S = 4.0, 2.0
_FIRST_ESTIMATE_S, _MEASURING_S, _LONGEST_LEARNING_STEP_S = 0.06, 1.0, 0.05
_MAX_DISTURBANCE_M_S2 = 7.0
_MIN_LIFT_M_S2, _MAX_LEAN, _WEIGHT = 3.0, math.tan(MAX_TILT_RAD), GRAVITY_M_S2 * UP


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
    """Wind, drag, payload and a wrong hover thrust are one force, learned over acceleration and velocity."""

    def __init__(
        self, airframe: Quadrotor, pace: float, response_s: float, velocity_m_s: Array, up: Array, airborne: bool
    ) -> None:
        """up is the body's z axis."""
        self.curve, self.lag_s = ThrustCurve(airframe), airframe.delay_s + airframe.motor_lag_s
        self._pace, self._ahead_s = pace, np.array([response_s, response_s, self.lag_s])
        self._drag_per_s = np.array(airframe.drags_per_s)
        self._velocity, self._up = velocity_m_s, up
        batch = velocity_m_s.shape[:-1]
        self._lift = ActuatorModel(airframe.delay_s, airframe.motor_lag_s, np.full(batch, GRAVITY_M_S2))
        self.disturbance_m_s2 = self.expected_m_s2 = np.zeros_like(velocity_m_s)
        self.saturated, self.frozen = np.zeros(batch, dtype=bool), False
        self._flown_s = math.inf
        if airborne:
            # Whatever tilt it has is taken to be what the wind asks for.
            self.disturbance_m_s2, self._flown_s = -self.leaning(up, velocity_m_s), 0.0
        self._learner = ResidualLearner(np.zeros_like(velocity_m_s), _MAX_DISTURBANCE_M_S2)
        self._learner.bias = self.disturbance_m_s2
        self._learner.absorb()

    def leaning(self, up: Array, velocity_m_s: Array) -> Array:
        """The sideways acceleration for which advance() tilts to this direction."""
        passive = self.disturbance_m_s2 - self._drag_per_s * velocity_m_s
        return (passive + GRAVITY_M_S2 * up / np.maximum(up[..., 2:], 0.7)) * LEVEL

    def advance(
        self,
        acceleration_m_s2: Array,
        change_m_s2: Array | float,
        velocity_m_s: Array,
        up: Array,
        dt_s: float,
        learn: Mask,
    ) -> tuple[Array, Array]:
        """Returns the thrust to command and the direction to tilt to. up is the body's z axis; learn is per axis.

        A tilt acts later than a thrust, and change_m_s2 is how the wanted acceleration will differ by then.
        """
        # What is missing vertically is mostly a wrong mass or hover thrust, which weakens a tilt's pull by as much.
        strength = UP + scaled(LEVEL, GRAVITY_M_S2 / (GRAVITY_M_S2 - self.disturbance_m_s2[..., 2]))
        mean_velocity = 0.5 * (velocity_m_s + self._velocity)
        coming_velocity = velocity_m_s + self._ahead_s * self.expected_m_s2
        pull = (0.5 * self._lift.hold(dt_s))[..., None] * (up + self._up)
        modelled = pull * strength - _WEIGHT - self._drag_per_s * mean_velocity
        present, coming = features(
            ((modelled + self.disturbance_m_s2) / _ACCELERATION_SCALE_M_S2, mean_velocity / _VELOCITY_SCALE_M_S),
            (acceleration_m_s2 / _ACCELERATION_SCALE_M_S2, coming_velocity / _VELOCITY_SCALE_M_S),
        )
        # PX4 does not export its hover thrust, so on taking over it is measured: the gain starts high, and falls.
        self._flown_s += dt_s
        bias_per_s = np.maximum(_BIAS_LEARNING_PER_S * self._pace, 2 * UP / (self._flown_s + _FIRST_ESTIMATE_S))
        step_s = learn * min(dt_s, _LONGEST_LEARNING_STEP_S)
        network_step = step_s * (_NETWORK_LEARNING_PER_S * self._pace * (not self.frozen))
        self._learner.learn(
            present, (velocity_m_s - self._velocity) / dt_s - modelled, network_step, bias_per_s * step_s
        )
        if self._flown_s < _MEASURING_S:
            self._learner.absorb()
        self._velocity, self._up = velocity_m_s, up
        self.disturbance_m_s2, coming_disturbance = limit_norm(
            stack(self._learner(present), self._learner(coming)), _MAX_DISTURBANCE_M_S2
        )
        self.expected_m_s2 = modelled + self.disturbance_m_s2

        force = acceleration_m_s2 + _WEIGHT + self._drag_per_s * coming_velocity - coming_disturbance
        coming_force = (force + change_m_s2) / strength
        vertical = np.maximum(coming_force[..., 2], _MIN_LIFT_M_S2)
        horizontal = limit_norm(coming_force * LEVEL, vertical * _MAX_LEAN)
        # Height comes first: thrust makes up for the tilt the vehicle has, not the tilt it is asked for.
        lift = np.maximum(force[..., 2], _MIN_LIFT_M_S2) / np.maximum(up[..., 2], 0.7)
        thrust = clip(self.curve.thrust(lift), MIN_THRUST, MAX_THRUST)
        self.saturated = (thrust <= MIN_THRUST) | (thrust >= MAX_THRUST)
        self._lift.command = self.curve.lift_m_s2(thrust)
        return thrust, unit(horizontal + scaled(UP, vertical))
