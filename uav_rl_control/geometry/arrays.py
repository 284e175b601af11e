"""Array types, and small operations along the last axis that cost less than numpy's general ones.

A node has one vehicle, where all the cost is in the number of calls, so a lone vector takes a shorter way.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

GRAVITY_M_S2 = 9.81
UP = np.array([0.0, 0.0, 1.0])
LEVEL = 1 - UP
_LEVI_CIVITA = np.cross(np.eye(3)[:, None], np.eye(3))


def bilinear(a: Array, b: Array, table: Array) -> Array:
    """The sum of a[i] b[j] table[i, j, k] over i and j."""
    if a.ndim == 1 == b.ndim:
        return b.dot(a.dot(table.reshape(len(a), -1)).reshape(len(b), -1))
    if a.shape != b.shape:
        a, b = np.broadcast_arrays(a, b)
    first, second = (each.reshape(-1, each.shape[-1]).T.copy() for each in (a, b))
    products = (first[:, None] * second).reshape(a.shape[-1] * b.shape[-1], -1)
    return (products.T @ table.reshape(len(products), -1)).reshape(*a.shape[:-1], table.shape[-1])


def outer(a: Array, b: Array) -> Array:
    """Every product of a component of a with one of b, flattened."""
    products = a[..., :, None] * b[..., None, :]
    return products.reshape(*products.shape[:-2], a.shape[-1] * b.shape[-1])


def cross(a: Array, b: Array) -> Array:
    return bilinear(a, b, _LEVI_CIVITA)


def dot(a: Array, b: Array) -> Array:
    if b.ndim == 1 and a.ndim <= 2:
        return a.dot(b)
    return np.einsum("...i,...i", a, b)


def norm(vector: Array) -> Array:
    return np.sqrt(dot(vector, vector))


def rms(samples: Array) -> Array:
    """Along the first axis."""
    return np.sqrt(np.mean(np.square(samples), axis=0))


def unit(vector: Array) -> Array:
    """The direction of a vector; zero for a zero vector."""
    if vector.ndim == 1:
        return vector / max(math.sqrt(vector.dot(vector)), 1e-12)
    return vector / np.maximum(norm(vector), 1e-12)[..., None]


def clip(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> Array:
    return np.minimum(np.maximum(value, low), high)


def limit_norm(vector: Array, limit: Array | float) -> Array:
    if vector.ndim == 1 and not getattr(limit, "ndim", 0) and math.sqrt(vector.dot(vector)) <= limit:
        return vector
    return vector * np.minimum(1.0, limit / np.maximum(norm(vector), 1e-12))[..., None]


def wrap(angle_rad: Array | float) -> Array:
    return np.mod(angle_rad + np.pi, 2 * np.pi) - np.pi
