"""The paper's minimal-learning-parameter form: each actor learns one number, the norm of its weights."""

from dataclasses import dataclass

from uav_rl_control.attitude.actor_critic import Backstepping, BacksteppingGains
from uav_rl_control.attitude.law import AXIS_WEIGHT
from uav_rl_control.attitude.rbf import output
from uav_rl_control.geometry.arrays import Array, clip
from uav_rl_control.settings.airframe import Quadrotor


class MinimalLearning(Backstepping):
    """A norm has no sign, so it can only raise a gain. Steady torques are left to the bias."""

    @dataclass(frozen=True)
    class Gains(BacksteppingGains):
        norm_learning_per_s: float = 5.0
        norm_leak_per_s: float = 2.0
        first_norm_share: float = 0.5  # of its step's fixed gain, at most
        second_norm_share: float = 0.5

    def _start(self, airframe: Quadrotor, zeros: Array) -> None:
        super()._start(airframe, zeros)
        self._first = self._second = zeros

    def _learn_actors(
        self, for_rate: Array, for_acceleration: Array, unexplained: Array, step_s: Array, network_step_s: Array
    ) -> None:
        gains = self.gains

        def learned(size: Array, basis: Array) -> Array:
            growth = gains.norm_learning_per_s * output(basis, basis) * abs(self.utility) - gains.norm_leak_per_s * size
            return clip(size + network_step_s * growth, 0.0, float(not self.classical))

        self._first, self._second = learned(self._first, for_rate), learned(self._second, for_acceleration)
        self._residual.learn(for_acceleration, unexplained, 0 * step_s, gains.bias_learning_per_s * step_s)

    def _first_actor(self, basis: Array, error_rad: Array) -> Array:
        gain_per_s = self.pace * AXIS_WEIGHT * self.gains.attitude_per_s * self.gains.first_norm_share
        return -gain_per_s * self._first * output(basis, basis) * error_rad

    def _second_gain(self, basis: Array) -> Array:
        return self.gains.rate_per_s * (1 + self.gains.second_norm_share * self._second * output(basis, basis))
