"""The radial basis functions that the critic and both actors share."""

import numpy as np

from uav_rl_control.geometry.arrays import Array, clip, outer

_CENTRES = np.array([-1.0, 0.0, 1.0])
_WIDTH = 0.6
FEATURES = len(_CENTRES) ** 2


def features(x: Array, y: Array) -> Array:
    """Φ(x, y): a 3×3 grid of Gaussians that sum to one, on a new last axis."""
    offsets = clip(np.array([x, y]), -1.5, 1.5)[..., None] - _CENTRES
    bumps = np.exp(offsets * offsets * (-0.5 / _WIDTH**2))
    bumps /= np.add.reduce(bumps, axis=-1, keepdims=True)
    return outer(bumps[0], bumps[1])
