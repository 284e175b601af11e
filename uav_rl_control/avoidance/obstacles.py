"""Obstacles as arrays, and the distance from a point to their surfaces."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import LEVEL, UP, Array, clip, norm, unit
from uav_rl_control.settings.environment import ZERO
from uav_rl_control.settings.obstacles import Obstacle

SHAPES = ("sphere", "cylinder", "cone", "box")
SPHERE, CYLINDER, CONE, BOX = range(4)
SENSING_RANGE_M = 5.0  # from the hull to a surface
_STILL_M_S = 0.35  # a track's noise stays below this
_OFF_CENTRE = np.array([1e-9, 0.0, 0.0])  # so that even a centre has a way out


class Obstacles(NamedTuple):
    """K obstacles on the last batch axis. position_m is a sphere's centre, or the middle of the others' base."""

    age_s: Array  # since it was measured
    shape: Array
    position_m: Array
    velocity_m_s: Array
    radius_m: Array  # of a box, half its length
    height_m: Array
    half_width_m: Array  # only a box has these two
    yaw_rad: Array

    @classmethod
    def from_rows(cls, rows: Array) -> "Obstacles":
        """From the fields side by side on the last axis."""
        return cls(
            rows[..., 0], rows[..., 1], rows[..., 2:5], rows[..., 5:8], *(rows[..., each] for each in range(8, 12))
        )

    @classmethod
    def round(cls, shape: Any, position_m: Array, radius_m: Any, height_m: Any = 0.0) -> "Obstacles":
        """Spheres, cylinders or cones, at rest and just measured."""
        zeros = np.zeros(position_m.shape[:-1])
        return cls(zeros, zeros + shape, position_m, 0 * position_m, zeros + radius_m, zeros + height_m, zeros, zeros)

    @classmethod
    def joined(cls, groups: Iterable["Obstacles"]) -> "Obstacles":
        first, *others = [each for each in groups if each.shape.size] or [NOTHING]
        return cls(*map(np.concatenate, zip(first, *others, strict=True))) if others else first

    def rows(self) -> Array:
        return np.concatenate([each if each.ndim > self.shape.ndim else each[..., None] for each in self], axis=-1)

    def pick(self, index: Any) -> "Obstacles":
        return Obstacles(*(each[index] for each in self))

    def later(self, time_s: Array | float) -> "Obstacles":
        """Carried forward at their velocities."""
        moved = self.position_m + self.velocity_m_s * np.asarray(time_s)[..., None]
        return Obstacles(self.age_s + time_s, self.shape, moved, *self[3:])

    @property
    def moving(self) -> Array:
        """From 0, for what may be standing still, to 1."""
        return clip(norm(self.velocity_m_s) * (3 / _STILL_M_S) - 3, 0.0, 1.0)

    def surface(self, point_m: Array) -> tuple[Array, Array]:
        """Signed distance from the point to each surface, and the outward normal there."""
        away = point_m[..., None, :] - self.position_m + _OFF_CENTRE
        distance = norm(away) - self.radius_m
        for shape in _NEAREST.keys() & np.flatnonzero(np.bincount(self.shape.astype(int).ravel())).tolist():
            shapes, *sizes = self[1], *self[4:]
            if shapes.shape != distance.shape:
                shapes, *sizes = np.broadcast_arrays(shapes, *sizes, distance)[:-1]
            these = np.nonzero(shapes == shape)
            distance[these], away[these] = _NEAREST[shape](away[these], *(each[these] for each in sizes))
        return distance, unit(away)


NOTHING = Obstacles.round(SPHERE, np.zeros((0, 3)), 0.0)


def turned(vector: Array, yaw_rad: Array) -> Array:
    cos, sin, (x, y, z) = np.cos(yaw_rad), np.sin(yaw_rad), np.moveaxis(vector, -1, 0)
    return np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, z), axis=-1)


def _beyond(excess: Array) -> tuple[Array, Array]:
    """The distance and direction out of a corner, from how far the point lies beyond each of its faces."""
    most, outside = excess.max(axis=-1, keepdims=True), np.maximum(excess, 0.0)
    return norm(outside) + np.minimum(most[:, 0], 0.0), np.where(most > 0, outside, excess == most)


def _cylinder(offset: Array, radius: Array, height: Array, *_: Array) -> tuple[Array, Array]:
    across, rise = np.hypot(offset[:, 0], offset[:, 1]), offset[:, 2] - height / 2
    distance, out = _beyond(np.array([across - radius, np.abs(rise) - height / 2]).T)
    away = offset * (out[:, 0] / np.maximum(across, 1e-12))[:, None]
    away[:, 2] = np.copysign(out[:, 1], rise)
    return distance, away


def _cone(offset: Array, radius: Array, height: Array, *_: Array) -> tuple[Array, Array]:
    """A cone is a triangle turned about its axis, so the nearest point is on its base or on its slope."""
    across, along = np.hypot(offset[:, 0], offset[:, 1]), offset[:, 2]
    share = clip(((radius - across) * radius + along * height) / (radius**2 + height**2), 0.0, 1.0)
    from_base = np.array([np.maximum(across - radius, 0.0), along])
    from_slope = np.array([across - radius * (1 - share), along - share * height])
    out, rise = np.where(np.hypot(*from_base) < np.hypot(*from_slope), from_base, from_slope)
    side = np.where((along > 0) & (across * height < radius * (height - along)), -1.0, 1.0)
    away = unit(offset * LEVEL) * out[:, None] + rise[:, None] * UP
    return side * np.hypot(out, rise), side[:, None] * away


def _box(offset: Array, half_length: Array, height: Array, half_width: Array, yaw: Array) -> tuple[Array, Array]:
    local = turned(offset, -yaw) - height[:, None] / 2 * UP
    distance, out = _beyond(np.abs(local) - np.array([half_length, half_width, height / 2]).T)
    return distance, turned(np.copysign(out, local), yaw)


_NEAREST: dict[int, Callable[..., tuple[Array, Array]]] = {CYLINDER: _cylinder, CONE: _cone, BOX: _box}


def _row(obstacle: Obstacle) -> list[float]:
    length, width, height = obstacle.size_m or (2 * (obstacle.radius_m or 0.0), 0.0, obstacle.height_m or 0.0)
    east, north, up = obstacle.center_m or obstacle.base_m or ZERO
    base = east, north, up - (height / 2 if obstacle.center_m else 0.0)
    sizes = length / 2, height, width / 2, math.radians(obstacle.yaw_deg)
    return [0.0, SHAPES.index(obstacle.shape), *base, *obstacle.velocity_m_s, *sizes]


class Drift(NamedTuple):
    """Obstacles that drift and sway, as a function of mission time."""

    still: Obstacles
    amplitude_m: Array
    rate_rad_s: Array
    phase_rad: Array

    def at(self, time_s: float) -> Obstacles:
        """Before the mission, at negative times, they wait where they start."""
        still, elapsed_s = self.still, max(time_s, 0.0)
        angle = self.rate_rad_s * elapsed_s + self.phase_rad
        position = still.position_m + still.velocity_m_s * elapsed_s + self.amplitude_m * np.sin(angle)
        velocity = (still.velocity_m_s + self.amplitude_m * self.rate_rad_s * np.cos(angle)) * (time_s >= 0)
        return still._replace(position_m=position, velocity_m_s=velocity)


class Field:
    """A scenario's obstacles. moving holds the indices of those that move."""

    def __init__(self, obstacles: Sequence[Obstacle]) -> None:
        still = Obstacles.from_rows(np.array([_row(each) for each in obstacles])) if obstacles else NOTHING
        sways = [(each.sway.amplitude_m, each.sway.rate_rad_s, each.sway.phase_rad) for each in obstacles]
        self.at = Drift(still, *np.array(sways, dtype=float).reshape(-1, 3, 3).transpose(1, 0, 2)).at
        self.moving = np.flatnonzero([each.moves for each in obstacles])
