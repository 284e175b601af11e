"""Discrete-time backstepping with an RBF critic and two RBF actors, learning on every sample.

docs/methods.md says where and why this departs from the paper's equations.
"""

import math
from dataclasses import dataclass

import numpy as np

from uav_rl_control.attitude.delay import ActuatorModel
from uav_rl_control.attitude.rbf import FEATURES, features
from uav_rl_control.attitude.reference import Reference
from uav_rl_control.geometry.arrays import Array, Mask, clip, cross, dot
from uav_rl_control.geometry.rotations import attitude_error
from uav_rl_control.settings.airframe import Quadrotor

GYRO_LAG_S = 0.004  # PX4's 40 Hz filter
_AXIS_WEIGHT = np.array([1.0, 1.0, 0.2])  # s: yaw has a tenth of the authority
_MAX_TORQUE = np.array([0.5, 0.5, 0.3])  # beyond this PX4's allocator no longer delivers what is asked
_LONGEST_LEARNING_STEP_S = 0.02
_ATTITUDE_SCALE_RAD, _RATE_ERROR_SCALE_RAD_S = 0.01, 0.1
_ACCELERATION_SCALE_RAD_S2, _RATE_SCALE_RAD_S = 10.0, 2.0
_MAX_CRITIC_WEIGHT, _MAX_RATE_WEIGHT_RAD_S, _MAX_ACCELERATION_WEIGHT_RAD_S2 = 3.0, 0.5, 60.0


@dataclass(frozen=True)
class Gains:
    """For a vehicle as quick as the x500; pace() slows them for one that is not."""

    attitude_per_s: float = 7.5
    rate_per_s: float = 8.5
    prediction_s: float = 0.006
    utility_threshold_rad: float = 0.0017  # ε of Eq. 10
    utility_horizon_s: float = 1.3
    critic_learning_per_s: float = 190.0
    rate_actor_leak_per_s: float = 1.5
    rate_actor_critic_rad_s2: float = 1.3
    acceleration_actor_learning_per_s: float = 47.0
    acceleration_actor_critic_rad_s2: float = 20.0
    acceleration_actor_leak_per_s: float = 0.01
    bias_learning_per_s: float = 13.0


def response_time_s(airframe: Quadrotor) -> float:
    """From a true motion to the torque that answers it."""
    return GYRO_LAG_S + airframe.delay_s + airframe.motor_lag_s


def pace(airframe: Quadrotor) -> float:
    """How fast the loops may run, as a share of the x500's, for the same phase margin."""
    return min(1.0, 0.05 / response_time_s(airframe))


class ActorCritic:
    """One law for any leading batch shape. Roll, pitch and yaw each have their own three networks."""

    def __init__(self, airframe: Quadrotor, batch: tuple[int, ...] = (), gains: Gains = Gains()) -> None:
        self._gains = gains
        self._pace = pace(airframe)
        self._inertia = np.array(airframe.inertia_kg_m2)
        self._torque_scale = np.array(airframe.torque_scale_rad_s2)
        zeros = np.zeros((*batch, 3))
        self._actuator = ActuatorModel(airframe.delay_s + GYRO_LAG_S, airframe.motor_lag_s, zeros)
        self._last: tuple[Array, Array] | None = None  # the rate and the critic's features one sample ago
        self._unsaturated = np.ones((*batch, 3), dtype=bool)

        self.critic_weights = np.zeros((*batch, 3, FEATURES))
        self.rate_weights = np.zeros((*batch, 3, FEATURES))
        self.acceleration_weights = np.zeros((*batch, 3, FEATURES))
        self.bias_rad_s2 = zeros
        self.attitude_error_rad = self.utility = self.rate_actor_rad_s = self.acceleration_actor_rad_s2 = zeros

    def torque(
        self, attitude: Array, rate_rad_s: Array, reference: Reference, authority: Array, dt_s: float, learn: Mask
    ) -> Array:
        """PX4's unitless torque, in FLU. authority is the torque scale now over the scale in hover."""
        gains = self._gains
        attitude_gain, rate_gain = (
            self._pace * gain * _AXIS_WEIGHT for gain in (gains.attitude_per_s, gains.rate_per_s)
        )
        self.attitude_error_rad = attitude_error(reference.attitude, attitude)  # e1
        rate_error = rate_rad_s - reference.rate_rad_s

        demand = reference.acceleration_rad_s2 / _ACCELERATION_SCALE_RAD_S2
        preview_demand = reference.preview_acceleration_rad_s2 / _ACCELERATION_SCALE_RAD_S2
        preview_rate = rate_error + reference.preview_rate_rad_s
        # The change of rate is learned against the mean rate: gyro noise in either end would correlate with it,
        # and the weights would drift.
        mean_rate = 0.5 * (rate_rad_s + (self._last[0] if self._last else rate_rad_s))
        critic_rate = rate_error * (_RATE_SCALE_RAD_S / _RATE_ERROR_SCALE_RAD_S)
        for_critic, for_rate, for_acceleration, for_preview = features(
            np.array([self.attitude_error_rad / _ATTITUDE_SCALE_RAD, demand, demand, preview_demand]),
            np.array([critic_rate, reference.rate_rad_s, mean_rate, preview_rate]) / _RATE_SCALE_RAD_S,
        )

        expected = self._actuator.advance(dt_s)
        if self._last is not None:
            learning_s = min(dt_s, _LONGEST_LEARNING_STEP_S) * self._pace
            step_s = np.where(learn[..., None] & self._unsaturated, learning_s, 0.0)
            self._learn_utility(self._last[1], for_critic, dt_s, step_s)
            self._learn_actors(for_rate, for_acceleration, (rate_rad_s - self._last[0]) / dt_s - expected, step_s)
        self._last = rate_rad_s, for_critic

        self.rate_actor_rad_s = dot(self.rate_weights, for_rate)
        self.acceleration_actor_rad_s2 = dot(self.acceleration_weights, for_acceleration) + self.bias_rad_s2
        acceleration = self._actuator.output + self.acceleration_actor_rad_s2
        predicted_rate_error = rate_error + gains.prediction_s * (acceleration - reference.acceleration_rad_s2)
        predicted_attitude_error = self.attitude_error_rad + gains.prediction_s * rate_error
        virtual_error = predicted_rate_error + attitude_gain * predicted_attitude_error - self.rate_actor_rad_s  # e2
        wanted = (
            reference.preview_acceleration_rad_s2
            - attitude_gain * predicted_rate_error
            - rate_gain * virtual_error
            - dot(self.acceleration_weights, for_preview)
            - self.bias_rad_s2
        )
        gyroscopic = cross(rate_rad_s, self._inertia * rate_rad_s) / self._inertia
        scale = self._torque_scale * authority[..., None]
        torque = clip((wanted + gyroscopic) / scale, -_MAX_TORQUE, _MAX_TORQUE)
        self._unsaturated = np.abs(torque) < _MAX_TORQUE
        self._actuator.command = torque * scale - gyroscopic
        return torque

    def _learn_utility(self, earlier: Array, present: Array, dt_s: float, step_s: Array) -> None:
        """Eq. 10–14: a temporal-difference estimate of the long-term signed utility L."""
        gains, error = self._gains, self.attitude_error_rad
        discount = math.exp(-dt_s / gains.utility_horizon_s)
        utility = np.sign(error) * (np.abs(error) > gains.utility_threshold_rad)
        surprise = (1 - discount) * utility + dot(self.critic_weights, discount * present - earlier)
        change = (gains.critic_learning_per_s * step_s * surprise)[..., None] * earlier
        self.critic_weights = clip(self.critic_weights + change, -_MAX_CRITIC_WEIGHT, _MAX_CRITIC_WEIGHT)
        self.utility = clip(dot(self.critic_weights, present), -1.0, 1.0)

    def _learn_actors(self, for_rate: Array, for_acceleration: Array, unexplained_rad_s2: Array, step_s: Array) -> None:
        """Eq. 25 and 33, driven by the critic and by the acceleration that the model does not explain."""
        gains = self._gains
        criticism = self._pace * _AXIS_WEIGHT * self.utility
        pull = (
            gains.rate_actor_leak_per_s * dot(self.rate_weights, for_rate) + gains.rate_actor_critic_rad_s2 * criticism
        )
        limit = _MAX_RATE_WEIGHT_RAD_S
        self.rate_weights = clip(self.rate_weights - (step_s * pull)[..., None] * for_rate, -limit, limit)

        residual = unexplained_rad_s2 - dot(self.acceleration_weights, for_acceleration)
        drive = residual + gains.acceleration_actor_critic_rad_s2 * self._pace * criticism
        change = (gains.acceleration_actor_learning_per_s * drive)[..., None] * for_acceleration
        change -= gains.acceleration_actor_leak_per_s * self.acceleration_weights
        limit = _MAX_ACCELERATION_WEIGHT_RAD_S2
        self.acceleration_weights = clip(self.acceleration_weights + step_s[..., None] * change, -limit, limit)
        blend = -np.expm1(-gains.bias_learning_per_s * step_s)
        self.bias_rad_s2 = clip(self.bias_rad_s2 + blend * (residual - self.bias_rad_s2), -limit, limit)
