"""Discrete-time backstepping with an RBF critic and two RBF actors, learning on every sample.

docs/attitude.md says where and why this departs from the paper's equations.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from uav_rl_control.attitude.effectiveness import Effectiveness
from uav_rl_control.attitude.law import AXIS_WEIGHT, MAX_DISTURBANCE_RAD_S2, WEIGHT_LIMITS, AttitudeLaw
from uav_rl_control.attitude.rbf import FEATURES, adjusted, blank, features, output
from uav_rl_control.attitude.reference import Reference
from uav_rl_control.attitude.residual import ResidualLearner
from uav_rl_control.geometry.arrays import Array, clip
from uav_rl_control.settings.airframe import Quadrotor

_AXIS_URGE = AXIS_WEIGHT**2


def lasting(weights: Mapping[str, Array]) -> dict[str, Array]:
    """The weights less what they give in hover, which belongs to this flight's payload and wind."""
    hover = features((np.zeros(()), np.zeros(())))[0]
    return {
        name: clip(weights[name] - (weights[name] @ hover)[..., None], -limit, limit)
        for name, limit in WEIGHT_LIMITS.items()
    }


@dataclass(frozen=True)
class BacksteppingGains:
    """The defaults are where tuning starts; gains.json has where it ended."""

    attitude_per_s: float = 12.0
    rate_per_s: float = 12.0
    acceleration_share: float = 0.2
    prediction_share: float = 1.0  # of the loop's delay
    bias_learning_per_s: float = 28.0
    effectiveness_learning_per_s: float = 3.0
    utility_threshold_rad: float = 0.001  # ε of Eq. 10
    utility_horizon_s: float = 0.3
    critic_learning_per_s: float = 60.0
    # The spacing of each network's Gaussians.
    critic_attitude_rad: float = 0.005
    critic_rate_rad_s: float = 0.1
    first_acceleration_rad_s2: float = 4.0
    first_jerk_rad_s3: float = 25.0
    second_acceleration_rad_s2: float = 10.0
    second_rate_rad_s: float = 2.0


class Backstepping(AttitudeLaw):
    """The two steps and the critic. Roll, pitch and yaw each learn for themselves; subclasses add the actors."""

    def _start(self, airframe: Quadrotor, zeros: Array) -> None:
        self._critic, self._residual = (
            blank(zeros),
            ResidualLearner(zeros, MAX_DISTURBANCE_RAD_S2),
        )
        self._effectiveness, self._critic_basis, self._asked = Effectiveness(zeros, self.pace), self._critic, zeros
        self._value = zeros

    def _steer(
        self, attitude: Array, rate_rad_s: Array, slope_rad_s2: Array, reference: Reference, dt_s: float, step_s: Array
    ) -> tuple[Array, Array]:
        gains, drive, learning = self.gains, self.drive, not (self.frozen or self.classical)
        error, rate_error, demand = self.attitude_error_rad, self.rate_error_rad_s, reference.acceleration_rad_s2
        preview = reference.preview_acceleration_rad_s2
        # The change of rate is learned against the mean rate: gyro noise in either end would correlate with it,
        # and the weights would drift.
        mean_rate = rate_rad_s - 0.5 * dt_s * slope_rad_s2
        judged = AXIS_WEIGHT * error  # yaw is held less tightly
        jerk, coming_rate = (preview - demand) / drive.preview_s, rate_error + reference.preview_rate_rad_s
        for_critic, for_rate, for_acceleration, for_preview = features(
            (judged / gains.critic_attitude_rad, rate_error / gains.critic_rate_rad_s),
            (preview / gains.first_acceleration_rad_s2, jerk / gains.first_jerk_rad_s3),
            (demand / gains.second_acceleration_rad_s2, mean_rate / gains.second_rate_rad_s),
            (preview / gains.second_acceleration_rad_s2, coming_rate / gains.second_rate_rad_s),
        )

        network_step_s = step_s * learning
        self._learn_utility(judged, for_critic, dt_s, network_step_s)
        self._effectiveness.observe(slope_rad_s2, drive.mean_rad_s2, self._asked, dt_s)
        # Backing off from ringing only lowers the gain, so it goes on when frozen or saturated.
        following_per_s = gains.effectiveness_learning_per_s
        self._effectiveness.learn(following_per_s * network_step_s, (following_per_s > 0) * self.trusted_s)
        self._asked, self.effectiveness = demand, self._effectiveness.ratio
        unexplained = slope_rad_s2 - self.effectiveness * drive.mean_rad_s2
        self._learn_actors(for_rate, for_acceleration, unexplained, step_s, network_step_s)
        self.disturbance_rad_s2, coming_disturbance = self._residual(for_acceleration), self._residual(for_preview)

        # Eq. 17–21 need the state when this command acts, so the commands on their way are played forward.
        ahead_s = 0.5 * gains.prediction_share * drive.delay_s
        present = self.effectiveness * drive.present_rad_s2 + self.disturbance_rad_s2 - demand
        coming_demand = demand + (preview - demand) * drive.delayed_share
        coming = self.effectiveness * drive.coming_rad_s2 + coming_disturbance - coming_demand
        coming_rate_error = rate_error + ahead_s * (present + coming)
        coming_error = error + ahead_s * (rate_error + coming_rate_error)

        speed = self.pace * AXIS_WEIGHT
        self.rate_actor_rad_s = self._first_actor(for_rate, coming_error)
        second_error = coming_rate_error + speed * gains.attitude_per_s * coming_error - self.rate_actor_rad_s  # e2
        feedback = gains.attitude_per_s * coming_rate_error + self._second_gain(for_acceleration) * second_error
        wanted = preview - speed * feedback - gains.acceleration_share * AXIS_WEIGHT * coming - coming_disturbance
        return wanted / self.effectiveness, coming_rate_error

    def _learn_utility(self, error: Array, basis: Array, dt_s: float, step_s: Array) -> None:
        """Eq. 10–14: a temporal-difference estimate of the long-term signed utility L."""
        gains, earlier = self.gains, self._critic_basis
        discount = np.exp(-dt_s * self.pace / gains.utility_horizon_s)
        utility = np.sign(error) * (np.abs(error) > gains.utility_threshold_rad)
        surprise = (1 - discount) * utility + discount * output(self._critic, basis) - self._value
        step, limit = gains.critic_learning_per_s * step_s * surprise, WEIGHT_LIMITS["critic"]
        self._critic, self._critic_basis = adjusted(self._critic, step, earlier, limit), basis
        self._value = output(self._critic, basis)
        self.utility = clip(self._value, -1.0, 1.0)

    def become_classical(self) -> None:
        """The bias takes over what the networks were giving, so nothing jumps."""
        if not self.classical:
            self.restore(dict.fromkeys(self.weights, np.zeros(FEATURES)))
            self._residual.bias = self.disturbance_rad_s2
        super().become_classical()

    @abstractmethod
    def _learn_actors(
        self, for_rate: Array, for_acceleration: Array, unexplained: Array, step_s: Array, network_step_s: Array
    ) -> None: ...

    @abstractmethod
    def _first_actor(self, basis: Array, error_rad: Array) -> Array:
        """Its part of the virtual control, Eq. 21."""

    def _second_gain(self, basis: Array) -> Array:
        return self.gains.rate_per_s


class ActorCritic(Backstepping):
    @dataclass(frozen=True)
    class Gains(BacksteppingGains):
        rate_actor_leak_per_s: float = 0.3
        rate_actor_critic_rad_s2: float = 0.3
        acceleration_actor_learning_per_s: float = 33.0
        acceleration_actor_critic_rad_s2: float = 2.0

    def _start(self, airframe: Quadrotor, zeros: Array) -> None:
        super()._start(airframe, zeros)
        self._rate_actor = self._critic

    @property
    def _networks(self) -> tuple[Array, ...]:
        return self._critic, self._rate_actor, self._residual.weights

    def restore(self, weights: Mapping[str, Array]) -> None:
        shape = (*self.utility.shape, FEATURES)
        given = (np.moveaxis(np.broadcast_to(weights[name], shape), -1, 0) for name in WEIGHT_LIMITS)
        self._critic, self._rate_actor, self._residual.weights = given
        self._value = output(self._critic, self._critic_basis)

    def _learn_actors(
        self, for_rate: Array, for_acceleration: Array, unexplained: Array, step_s: Array, network_step_s: Array
    ) -> None:
        """Eq. 25 and 33: the critic drives both, and the second also learns what the model does not explain."""
        gains, urge, limit = self.gains, self.pace * _AXIS_URGE * self.utility, WEIGHT_LIMITS["rate_actor"]
        pull = gains.rate_actor_leak_per_s * self.rate_actor_rad_s + gains.rate_actor_critic_rad_s2 * urge
        self._rate_actor = adjusted(self._rate_actor, -network_step_s * pull, for_rate, limit)
        self._residual.learn(
            for_acceleration,
            unexplained,
            gains.acceleration_actor_learning_per_s * network_step_s,
            gains.bias_learning_per_s * step_s,
            gains.acceleration_actor_critic_rad_s2 * self.pace * urge,
        )

    def _first_actor(self, basis: Array, error_rad: Array) -> Array:
        return output(self._rate_actor, basis)
