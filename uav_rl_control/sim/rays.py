"""How far rays from one point travel before they meet an obstacle or the ground."""

import numpy as np

from uav_rl_control.avoidance.obstacles import BOX, CONE, CYLINDER, SPHERE, Obstacles, turned
from uav_rl_control.geometry.arrays import UP, Array, dot

_PAIRS = 100_000  # at once


def _roots(a: Array, half_b: Array, c: Array) -> Array:
    return (np.multiply.outer([-1.0, 1.0], np.sqrt(half_b**2 - a * c)) - half_b) / a


def _sphere(solids: Obstacles, start: Array, rays: Array) -> Array:
    return _roots(np.ones(()), start @ rays.T, (dot(start, start) - solids.radius_m**2)[:, None])


def _turned_outline(solids: Obstacles, start: Array, rays: Array) -> Array:
    """A cylinder or a cone: its radius changes with height, by its taper."""
    radius, height, rise = solids.radius_m[:, None], solids.height_m[:, None], start[:, 2:]
    taper = (solids.shape == CONE)[:, None] * radius / height
    level, here, shrinking = rays[:, :2], radius - taper * rise, taper * rays[:, 2]
    a, half_b = dot(level, level) - shrinking**2, start[:, :2] @ level.T + here * shrinking
    c = dot(start[:, :2], start[:, :2])[:, None] - here**2
    side, ends = _roots(a, half_b, c), np.array([-rise, height - rise]) / rays[:, 2]
    on_side = np.abs(rise + side * rays[:, 2] - height / 2) <= height / 2
    on_ends = (a * ends + 2 * half_b) * ends + c <= 0
    return np.concatenate([np.where(on_side, side, np.nan), np.where(on_ends, ends, np.nan)])


def _box(solids: Obstacles, start: Array, rays: Array) -> Array:
    half = np.array([solids.radius_m, solids.half_width_m, solids.height_m / 2]).T[:, None]
    local = turned(start, -solids.yaw_rad)[:, None] - half * UP
    along = turned(rays, -solids.yaw_rad[:, None])
    low, high = (-half - local) / along, (half - local) / along
    enters, leaves = np.minimum(low, high).max(axis=-1), np.maximum(low, high).min(axis=-1)
    return np.where(enters <= leaves, [enters, leaves], np.nan)


def cast(obstacles: Obstacles, origin_m: Array, rays: Array) -> Array:
    """rays are unit vectors. One that meets nothing travels infinitely far."""
    with np.errstate(divide="ignore", invalid="ignore"):
        nearest = np.where(rays[:, 2] < 0, -origin_m[2] / rays[:, 2], np.inf)
        for shapes, crossings in (((SPHERE,), _sphere), ((CYLINDER, CONE), _turned_outline), ((BOX,), _box)):
            these, count = np.flatnonzero(np.isin(obstacles.shape, shapes)), max(_PAIRS // len(rays), 1)
            for first in range(0, len(these), count):
                solids = obstacles.pick(these[first : first + count])
                hits = crossings(solids, origin_m - solids.position_m, rays)
                nearest = np.minimum(nearest, np.where(hits > 0, hits, np.inf).min(axis=(0, 1)))
    return nearest
