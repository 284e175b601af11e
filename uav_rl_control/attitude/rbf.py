"""The radial basis functions that the critic, both actors and the position loop share.

Features and weights have their nodes on the first axis, which keeps numpy's inner loops long in a batch.
"""

import math

import numpy as np

from uav_rl_control.geometry.arrays import Array, flip, stack

_WIDTH = 0.6
_SIDE = math.exp(-0.5 / _WIDTH**2)
FEATURES = 9


def features(*points: tuple[Array, Array]) -> Array:
    """Φ(x, y) at each point: a 3×3 grid of Gaussians that sum to one."""
    # Over the middle Gaussian, those at -1 and 1 are each one exponential.
    lean = np.exp(np.array([(x.T, y.T) for x, y in points]).clip(-1.5, 1.5) * _WIDTH**-2)
    below, above = _SIDE / lean, _SIDE * lean
    middle = 1 / (below + above + 1)
    bumps = np.array([below * middle, middle, above * middle])
    grid = (bumps[:, None, :, 0] * bumps[:, :, 1]).reshape(FEATURES, len(points), *lean.shape[2:])
    return (grid if grid.ndim <= 3 else flip(grid, 2)).swapaxes(0, 1)


def output(weights: Array, basis: Array) -> Array:
    """WᵀΦ."""
    return np.einsum("n...,n...->...", weights, basis)


def adjusted(weights: Array, step: Array, basis: Array, limit: float) -> Array:
    """W + step Φ, within ±limit."""
    moved = step * basis
    moved += weights
    return moved.clip(-limit, limit, out=moved)


def blank(axes: Array) -> Array:
    """The weights of a network for each of these axes."""
    return stack(*[np.zeros_like(axes)] * FEATURES)
