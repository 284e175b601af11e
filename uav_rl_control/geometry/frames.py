"""Every conversion between PX4's NED/FRD and the project's ENU/FLU. Each is its own inverse."""

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.rotations import multiply

_WORLD = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])
_BODY = np.array([1.0, -1.0, -1.0])
_WORLD_TURN = np.array([0.0, np.sqrt(0.5), np.sqrt(0.5), 0.0])
_BODY_TURN = np.array([0.0, -1.0, 0.0, 0.0])
_ATTITUDE = multiply(multiply(_WORLD_TURN, np.eye(4)), _BODY_TURN)


def swap_ned_enu(vector: Array) -> Array:
    return vector @ _WORLD


def swap_frd_flu(vector: Array) -> Array:
    return vector * _BODY


def swap_attitude(q: Array) -> Array:
    """FRD-to-NED becomes FLU-to-ENU, and back."""
    return q @ _ATTITUDE
