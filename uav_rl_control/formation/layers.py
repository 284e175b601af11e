"""Each follower's own height above the leader."""

import math

import numpy as np

from uav_rl_control.geometry.arrays import Array, clip

MIN_SEPARATION_M = 10.0
SIGMAS = 2.0  # a reported error is a standard deviation; margins allow for this many of each aircraft's
_HOLDING_M = 2.0  # two aircraft's errors in holding their heights


def layers_m(height_error_m: Array, layer_m: float, room_m: float = math.inf) -> Array:
    """From the errors that the leader and each follower report, in order. Widening stops where the room ends."""
    needed = MIN_SEPARATION_M + _HOLDING_M + SIGMAS * (height_error_m[:-1] + height_error_m[1:])
    extra = np.maximum(needed - layer_m, 0.0)
    share = clip((room_m - len(extra) * layer_m) / np.maximum(extra.sum(axis=0), 1e-6), 0.0, 1.0)
    return np.cumsum(layer_m + share * extra, axis=0)
