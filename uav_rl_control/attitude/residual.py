"""The RBF learner of what a model leaves out: torque in the second actor, and force in the position loop."""

import numpy as np

from uav_rl_control.attitude.rbf import adjusted, blank, output
from uav_rl_control.geometry.arrays import Array, clip

_LEAK = 2e-4  # of the learning rate


class ResidualLearner:
    """On each of three axes, a network and a bias. The bias covers what the network has not learned yet."""

    def __init__(self, zeros: Array, limit: float) -> None:
        self.weights, self.bias, self._limit = blank(zeros), zeros, limit

    def __call__(self, basis: Array) -> Array:
        return output(self.weights, basis) + self.bias

    def learn(
        self, basis: Array, unexplained: Array, network_step: Array, bias_step: Array, push: Array | float = 0.0
    ) -> None:
        """Each step is a learning rate times a time. push is the critic's part of Eq. 33."""
        residual, limit = unexplained - output(self.weights, basis), self._limit
        kept = self.weights * (1 - _LEAK * network_step)
        self.weights = adjusted(kept, network_step * (residual + push), basis, limit)
        self.bias = clip(self.bias - np.expm1(-bias_step) * (residual - self.bias), -limit, limit)

    def absorb(self) -> None:
        """Move the bias into the network, whose features sum to one. Left to learn it, the network would overshoot."""
        self.weights, self.bias = self.weights + self.bias, np.zeros_like(self.bias)
