"""Batched unit quaternions: Hamilton, w first, body to world."""

import numpy as np
from numpy.typing import ArrayLike

from uav_rl_control.geometry.arrays import Array, bilinear, clip, norm, unit, wrap

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
_CONJUGATE = np.array([1.0, -1.0, -1.0, -1.0])
_TWIST = np.array([1.0, 0.0, 0.0, 1.0])


def _product_table() -> Array:
    table = np.zeros((4, 4, 4))
    table[0], table[:, 0] = np.eye(4), np.eye(4)
    table[1:, 1:, 0] = -np.eye(3)
    table[1:, 1:, 1:] = np.cross(np.eye(3)[:, None], np.eye(3))
    return table


_TABLE = _product_table()
# Column j of the rotation matrix is q e_j q*, which is quadratic in q.
_MATRIX = np.einsum("ajc,cbi,b->abij", _TABLE[:, 1:], _TABLE[:, :, 1:], _CONJUGATE).reshape(4, 4, 9)
_UP, _RELATIVE = _MATRIX[..., 2::3].copy(), _CONJUGATE[:, None, None] * _TABLE


def multiply(a: Array, b: Array) -> Array:
    return bilinear(a, b, _TABLE)


def inverse(q: Array) -> Array:
    return q * _CONJUGATE


def relative(reference: Array, q: Array) -> Array:
    """reference⁻¹ q."""
    return bilinear(reference, q, _RELATIVE)


def to_matrix(q: Array) -> Array:
    return bilinear(q, q, _MATRIX).reshape(*q.shape[:-1], 3, 3)


def rotate(q: Array, vector: Array) -> Array:
    return (to_matrix(q) @ vector[..., None])[..., 0]


def body_up(q: Array) -> Array:
    return bilinear(q, q, _UP)


def tilt_rad(q: Array) -> Array:
    return np.arccos(clip(body_up(q)[..., 2], -1.0, 1.0))


def from_rotation_vector(vector_rad: Array) -> Array:
    half_angle = np.maximum(0.5 * norm(vector_rad), 1e-12)[..., None]
    return np.concatenate([np.cos(half_angle), 0.5 * np.sin(half_angle) / half_angle * vector_rad], axis=-1)


def integrate(q: Array, body_rate_rad_s: Array, dt_s: float) -> Array:
    return unit(multiply(q, from_rotation_vector(body_rate_rad_s * dt_s)))


def attitude_error(reference: Array, q: Array) -> Array:
    """2 vec(reference⁻¹ q), the short way round: the rotation vector for small errors."""
    difference = relative(reference, q)
    return difference[..., 1:] * np.copysign(2.0, difference[..., :1])


def tilt_first_error(difference: Array) -> Array:
    """The same for reference⁻¹ q, but with roll and pitch righting the tilt alone, however wrong the yaw is."""
    size = np.maximum(np.hypot(difference[..., :1], difference[..., 3:]), 1e-9)
    twist = difference * _TWIST / size
    swing = relative(twist, difference)
    return 2 * (swing[..., 1:] + twist[..., 1:] * np.sign(twist[..., :1]))


def from_euler(roll_rad: ArrayLike, pitch_rad: ArrayLike, yaw_rad: ArrayLike) -> Array:
    """Yaw, then pitch, then roll."""
    half = 0.5 * np.array(np.broadcast_arrays(roll_rad, pitch_rad, yaw_rad))
    (cr, cp, cy), (sr, sp, sy) = np.cos(half), np.sin(half)
    w, x = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
    y, z = cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy
    return np.stack([w, x, y, z], axis=-1)


def to_euler(q: Array) -> tuple[Array, Array, Array]:
    """Roll, pitch and yaw. In FLU, positive roll lowers the right wing and positive pitch lowers the nose."""
    m = to_matrix(q)
    pitch = np.arcsin(clip(-m[..., 2, 0], -1.0, 1.0))
    return np.arctan2(m[..., 2, 1], m[..., 2, 2]), pitch, np.arctan2(m[..., 1, 0], m[..., 0, 0])


_TILT_AXIS = np.array([[0.0, 0.0, 1.0, 0.0], [0.0, -1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0]])


def from_yaw(yaw_rad: Array) -> Array:
    half = 0.5 * yaw_rad.T
    return np.array([np.cos(half), 0 * half, 0 * half, np.sin(half)]).T


def pointing(up: Array, yaw_rad: Array) -> Array:
    """Face yaw_rad, then tilt the shortest way until the body's z axis lies along the unit vector up."""
    return multiply(unit(IDENTITY + np.matmul(up, _TILT_AXIS, order="F")), from_yaw(yaw_rad))


def heading_rad(q: Array) -> Array:
    """The yaw from which pointing() makes this attitude."""
    return wrap(2 * np.arctan2(q[..., 3], q[..., 0]))
