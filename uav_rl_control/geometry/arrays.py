"""Array types, and small operations along the last axis that cost less than numpy's general ones.

A node has one vehicle, where all the cost is in the number of calls, so a lone vector takes a shorter way.
In a batch, numpy is quickest when each component's values lie together in memory. It keeps the order that it is given,
so arrays that start from columns(), scaled() or stack() stay that way. No result depends on it.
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
    products = np.ascontiguousarray(a.T)[:, None] * np.ascontiguousarray(b.T)
    sums = table.reshape(-1, table.shape[-1]).T @ products.reshape(a.shape[-1] * b.shape[-1], -1)
    return sums.reshape(len(sums), *products.shape[2:]).T


def columns(batch: tuple[int, ...]) -> Array:
    """A vector of zeros for each of the batch."""
    return np.zeros((*batch, 3), order="F")


def scaled(vector: Array, sizes: Array) -> Array:
    """One vector, times each size of a batch."""
    return np.multiply(vector, sizes[..., None], order="F")


def flip(stacked: Array, axes: int = 1) -> Array:
    """Reverses all but the first axes."""
    return stacked.transpose(*range(axes), *range(stacked.ndim - 1, axes - 1, -1))


def stack(*vectors: Array) -> Array:
    """On a new first axis."""
    return np.array(vectors) if vectors[0].ndim == 1 else flip(np.array([each.T for each in vectors]))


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


def either_way(*limits: float) -> tuple[Array, Array]:
    """The bounds for clip()."""
    return -np.array(limits), np.array(limits)


def limit_norm(vector: Array, limit: Array | float) -> Array:
    if vector.ndim == 1 and not getattr(limit, "ndim", 0) and math.sqrt(vector.dot(vector)) <= limit:
        return vector
    return vector * np.minimum(1.0, limit / np.maximum(norm(vector), 1e-12))[..., None]


def wrap(angle_rad: Array | float) -> Array:
    return np.mod(angle_rad + np.pi, 2 * np.pi) - np.pi
