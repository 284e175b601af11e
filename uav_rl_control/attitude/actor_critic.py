"""Discrete-time backstepping with an RBF critic and two RBF actors, learning on every sample.

docs/methods.md says where and why this departs from the paper's equations.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uav_rl_control.attitude.delay import ActuatorModel
from uav_rl_control.attitude.pace import GYRO_LAG_S, Output, pace
from uav_rl_control.attitude.rbf import FEATURES, features
from uav_rl_control.attitude.reference import Reference
from uav_rl_control.geometry.arrays import Array, Mask, clip, cross, dot
from uav_rl_control.geometry.rotations import attitude_error
from uav_rl_control.settings.airframe import Quadrotor

WEIGHT_LIMITS = {"critic": 3.0, "rate_actor": 0.5, "acceleration_actor": 60.0}
MAX_TORQUE = np.array([0.5, 0.5, 0.3])  # beyond this PX4's allocator no longer delivers what is asked
MAX_RATE_RAD_S = np.array([3.5, 3.5, 1.5])
_AXIS_WEIGHT = np.array([1.0, 1.0, 0.2])  # s: yaw has a tenth of the authority
_LONGEST_LEARNING_STEP_S = 0.02
_ATTITUDE_SCALE_RAD, _RATE_ERROR_SCALE_RAD_S = 0.01, 0.1
_ACCELERATION_SCALE_RAD_S2, _RATE_SCALE_RAD_S = 10.0, 2.0
_CLASSICAL_PACE = 0.6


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


def _lag_s(airframe: Quadrotor, output: Output) -> float:
    return airframe.motor_lag_s if output == "torque" else airframe.rate_lag_s


class ActorCritic:
    """One law for any leading batch shape. Roll, pitch and yaw each have their own three networks.

    With body rates, PX4's rate loop stands in for the second step, so the second actor is not used.
    """

    def __init__(
        self, airframe: Quadrotor, output: Output, batch: tuple[int, ...] = (), gains: Gains = Gains()
    ) -> None:
        self._gains, self._output, self._pace = gains, output, pace(airframe, output)
        self._inertia = np.array(airframe.inertia_kg_m2)
        self._torque_scale = np.array(airframe.torque_scale_rad_s2)
        zeros = np.zeros((*batch, 3))
        self._lag_s = _lag_s(airframe, output)
        self._actuator = ActuatorModel(airframe.delay_s + GYRO_LAG_S, self._lag_s, zeros)
        self._last: tuple[Array, Array] | None = None  # the rate and the critic's features one sample ago
        self._unsaturated = np.ones((*batch, 3), dtype=bool)
        self._classical = False

        self.frozen = False  # stops the networks; the bias is the classical law's integrator, and runs on
        self.weights = {name: np.zeros((*batch, 3, FEATURES)) for name in WEIGHT_LIMITS}
        self.bias_rad_s2 = self.attitude_error_rad = self.rate_error_rad_s = self.utility = zeros
        self.rate_actor_rad_s = self.acceleration_actor_rad_s2 = zeros

    def lasting_weights(self) -> dict[str, Array]:
        """The weights less what they give in hover, which belongs to this flight's payload and wind."""
        hover = features(np.zeros(()), np.zeros(()))
        return {
            name: clip(weights - dot(weights, hover)[..., None], -WEIGHT_LIMITS[name], WEIGHT_LIMITS[name])
            for name, weights in self.weights.items()
        }

    def restore(self, weights: Mapping[str, ArrayLike]) -> None:
        self.weights = {
            name: np.zeros_like(mine) + np.asarray(weights[name], float) for name, mine in self.weights.items()
        }

    def become_classical(self) -> None:
        """Plain backstepping at lower gains. The bias takes over what the networks were giving, so nothing jumps."""
        if not self._classical:
            self._classical, self._pace = True, _CLASSICAL_PACE * self._pace
            self.bias_rad_s2 = self.acceleration_actor_rad_s2
            self.restore(dict.fromkeys(WEIGHT_LIMITS, 0.0))

    def expected_rate_change(self, dt_s: float) -> Array:
        if self._output == "rates":
            return (self._actuator.command - self._actuator.output) * -math.expm1(-dt_s / self._lag_s)
        return dt_s * (self._actuator.output + self.acceleration_actor_rad_s2)

    def advance(
        self, attitude: Array, rate_rad_s: Array, reference: Reference, authority: Array, dt_s: float, learn: Mask
    ) -> Array:
        """PX4's unitless torque, or body rates, in FLU. authority is the torque scale now over the scale in hover."""
        self.attitude_error_rad = attitude_error(reference.attitude, attitude)  # e1
        self.rate_error_rad_s = rate_error = rate_rad_s - reference.rate_rad_s
        demand = reference.acceleration_rad_s2 / _ACCELERATION_SCALE_RAD_S2
        preview_demand = reference.preview_acceleration_rad_s2 / _ACCELERATION_SCALE_RAD_S2
        # The change of rate is learned against the mean rate: gyro noise in either end would correlate with it,
        # and the weights would drift.
        mean_rate = 0.5 * (rate_rad_s + (self._last[0] if self._last else rate_rad_s))
        critic_rate = rate_error * (_RATE_SCALE_RAD_S / _RATE_ERROR_SCALE_RAD_S)
        rates = np.array([critic_rate, reference.rate_rad_s, mean_rate, rate_error + reference.preview_rate_rad_s])
        for_critic, for_rate, for_acceleration, for_preview = features(
            np.array([self.attitude_error_rad / _ATTITUDE_SCALE_RAD, demand, demand, preview_demand]),
            rates / _RATE_SCALE_RAD_S,
        )

        expected = self._actuator.advance(dt_s)
        if self._last is not None:
            learning_s = min(dt_s, _LONGEST_LEARNING_STEP_S) * self._pace
            step_s = np.where(learn[..., None] & self._unsaturated, learning_s, 0.0)
            network_step_s = step_s * (not (self.frozen or self._classical))
            self._learn_utility(self._last[1], for_critic, dt_s, network_step_s)
            self._learn_rate(for_rate, network_step_s)
            if self._output == "torque":
                unexplained = (rate_rad_s - self._last[0]) / dt_s - expected
                self._learn_acceleration(for_acceleration, unexplained, step_s, network_step_s)
        self._last = rate_rad_s, for_critic
        self.rate_actor_rad_s = dot(self.weights["rate_actor"], for_rate)

        attitude_gain = self._pace * self._gains.attitude_per_s * _AXIS_WEIGHT
        predicted_error = self.attitude_error_rad + self._gains.prediction_s * rate_error
        correction = self.rate_actor_rad_s - attitude_gain * predicted_error  # the virtual control, less the reference
        if self._output == "rates":
            command = clip(reference.preview_rate_rad_s + correction, -MAX_RATE_RAD_S, MAX_RATE_RAD_S)
            self._unsaturated, self._actuator.command = np.abs(command) < MAX_RATE_RAD_S, command
            return command
        self.acceleration_actor_rad_s2 = dot(self.weights["acceleration_actor"], for_acceleration) + self.bias_rad_s2
        acceleration_error = self._actuator.output + self.acceleration_actor_rad_s2 - reference.acceleration_rad_s2
        predicted_rate_error = rate_error + self._gains.prediction_s * acceleration_error
        wanted = (
            reference.preview_acceleration_rad_s2
            - attitude_gain * predicted_rate_error
            - self._pace * self._gains.rate_per_s * _AXIS_WEIGHT * (predicted_rate_error - correction)  # e2
            - dot(self.weights["acceleration_actor"], for_preview)
            - self.bias_rad_s2
        )
        return self._torque(wanted, rate_rad_s, authority)

    def _torque(self, acceleration_rad_s2: Array, rate_rad_s: Array, authority: Array) -> Array:
        gyroscopic = cross(rate_rad_s, self._inertia * rate_rad_s) / self._inertia
        scale = self._torque_scale * authority[..., None]
        torque = clip((acceleration_rad_s2 + gyroscopic) / scale, -MAX_TORQUE, MAX_TORQUE)
        self._unsaturated, self._actuator.command = np.abs(torque) < MAX_TORQUE, torque * scale - gyroscopic
        return torque

    def _adjust(self, name: str, change: Array) -> None:
        self.weights[name] = clip(self.weights[name] + change, -WEIGHT_LIMITS[name], WEIGHT_LIMITS[name])

    def _learn_utility(self, earlier: Array, present: Array, dt_s: float, step_s: Array) -> None:
        """Eq. 10–14: a temporal-difference estimate of the long-term signed utility L."""
        gains, error = self._gains, self.attitude_error_rad
        discount = math.exp(-dt_s / gains.utility_horizon_s)
        utility = np.sign(error) * (np.abs(error) > gains.utility_threshold_rad)
        surprise = (1 - discount) * utility + dot(self.weights["critic"], discount * present - earlier)
        self._adjust("critic", (gains.critic_learning_per_s * step_s * surprise)[..., None] * earlier)
        self.utility = clip(dot(self.weights["critic"], present), -1.0, 1.0)

    def _learn_rate(self, basis: Array, step_s: Array) -> None:
        """Eq. 25, driven by the critic."""
        gains = self._gains
        pull = gains.rate_actor_leak_per_s * dot(self.weights["rate_actor"], basis)
        pull += gains.rate_actor_critic_rad_s2 * self._pace * _AXIS_WEIGHT * self.utility
        self._adjust("rate_actor", -(step_s * pull)[..., None] * basis)

    def _learn_acceleration(
        self, basis: Array, unexplained_rad_s2: Array, step_s: Array, network_step_s: Array
    ) -> None:
        """Eq. 33, driven by the critic and by the acceleration that the model does not explain."""
        gains, weights, limit = self._gains, self.weights["acceleration_actor"], WEIGHT_LIMITS["acceleration_actor"]
        residual = unexplained_rad_s2 - dot(weights, basis)
        drive = residual + gains.acceleration_actor_critic_rad_s2 * self._pace**2 * _AXIS_WEIGHT * self.utility
        change = (gains.acceleration_actor_learning_per_s * drive)[..., None] * basis
        self._adjust(
            "acceleration_actor", network_step_s[..., None] * (change - gains.acceleration_actor_leak_per_s * weights)
        )
        blend = -np.expm1(-gains.bias_learning_per_s * step_s)
        self.bias_rad_s2 = clip(self.bias_rad_s2 + blend * (residual - self.bias_rad_s2), -limit, limit)
