"""Array types, and small operations along the last axis that cost less than numpy's general ones."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

GRAVITY_M_S2 = 9.81
UP = np.array([0.0, 0.0, 1.0])
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)


def outer(a: Array, b: Array) -> Array:
    """Every product of a component of a with one of b, flattened: bilinear maps become one matrix product."""
    products = a[..., :, None] * b[..., None, :]
    return products.reshape(*products.shape[:-2], a.shape[-1] * b.shape[-1])


def cross(a: Array, b: Array) -> Array:
    return outer(a, b) @ _LEVI_CIVITA


def dot(a: Array, b: Array) -> Array:
    return np.add.reduce(a * b, axis=-1)


def norm(vector: Array) -> Array:
    return np.sqrt(dot(vector, vector))


def unit(vector: Array) -> Array:
    """The direction of a vector; zero for a zero vector."""
    return vector / np.maximum(norm(vector), 1e-12)[..., None]


def clip(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> Array:
    return np.minimum(np.maximum(value, low), high)


def limit_norm(vector: Array, limit: Array | float) -> Array:
    return vector * np.minimum(1.0, limit / np.maximum(norm(vector), 1e-12))[..., None]


def wrap(angle_rad: Array | float) -> Array:
    return np.mod(angle_rad + np.pi, 2 * np.pi) - np.pi
