"""The radial basis functions that the critic, both actors and the position loop share.

Features and weights have their nodes on the first axis, which keeps numpy's inner loops long in a batch.
"""

import math

import numpy as np

from uav_rl_control.geometry.arrays import Array, clip

_WIDTH = 0.6
_SIDE = math.exp(-0.5 / _WIDTH**2)
FEATURES = 9


def features(inputs: Array) -> Array:
    """Φ(x, y), for inputs that hold x and y on their first axis: a 3×3 grid of Gaussians that sum to one."""
    # Over the middle Gaussian, those at -1 and 1 are each one exponential.
    lean = np.exp(clip(inputs, -1.5, 1.5) * _WIDTH**-2)
    below, above = _SIDE / lean, _SIDE * lean
    middle = 1 / (below + above + 1)
    bumps = np.array([below * middle, middle, above * middle])
    return (bumps[:, None, 0] * bumps[:, 1]).reshape(FEATURES, *inputs.shape[1:])


def output(weights: Array, basis: Array) -> Array:
    """WᵀΦ."""
    return np.einsum("n...,n...->...", weights, basis)


def blank(axes: Array) -> Array:
    """The weights of a network for each of these axes."""
    return np.zeros((FEATURES, *axes.shape))
