"""Obstacles as arrays, and where a vehicle stands relative to their surfaces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import UP, Array, clip, dot, norm, unit
from uav_rl_control.settings.obstacles import Obstacle

SHAPES = ("sphere", "cylinder", "cone")
SPHERE, CYLINDER, CONE = range(3)
SENSING_RANGE_M = 5.0  # from the hull to a surface
_EAST = np.array([1.0, 0.0, 0.0])


class Obstacles(NamedTuple):
    """K obstacles on the last batch axis. position_m is a sphere's centre, or the base of the others."""

    shape: Array
    position_m: Array
    velocity_m_s: Array
    radius_m: Array
    height_m: Array

    def surface(self, point_m: Array) -> tuple[Array, Array]:
        """Signed distance from the point to each surface, and the outward normal there."""
        offset = point_m[..., None, :] - self.position_m
        level = offset * (1 - UP)
        outward = unit(level + 1e-9 * _EAST)
        # A cylinder or cone is its outline turned about the axis, so the nearest point is on one of three edges.
        across, along, radius, height = norm(level), offset[..., 2], self.radius_m, np.maximum(self.height_m, 1e-6)
        top = radius * (self.shape == CYLINDER)
        lean = top - radius
        share = clip(((across - radius) * lean + along * height) / (lean**2 + height**2), 0.0, 1.0)
        out = across - np.array([np.minimum(across, radius), radius + share * lean, np.minimum(across, top)])
        rise = np.array([along, along - share * height, along - height])
        nearest = np.argmin(np.hypot(out, rise), axis=0)[None]
        away = np.take_along_axis(out, nearest, 0)[0, ..., None] * outward
        away += np.take_along_axis(rise, nearest, 0)[0, ..., None] * UP
        side = np.where((along > 0) & (along < height) & (across < radius + lean * along / height), -1.0, 1.0)

        sphere = self.shape == SPHERE
        distance = np.where(sphere, norm(offset) - radius, side * norm(away))
        return distance, unit(np.where(sphere[..., None], offset, side[..., None] * away))


class Field:
    """A scenario's obstacles as a function of mission time."""

    def __init__(self, obstacles: Sequence[Obstacle]) -> None:
        def vectors(values: list[object]) -> Array:
            return np.array(values, dtype=float).reshape(-1, 3)

        self.still = Obstacles(
            np.array([SHAPES.index(each.shape) for each in obstacles], dtype=float),
            vectors([each.center_m or each.base_m for each in obstacles]),
            vectors([each.velocity_m_s for each in obstacles]),
            np.array([each.radius_m for each in obstacles]),
            np.array([each.height_m or 0.0 for each in obstacles]),
        )
        self.moving = np.flatnonzero([each.moves for each in obstacles])
        self._amplitude = vectors([each.sway.amplitude_m for each in obstacles])
        self._rate = vectors([each.sway.rate_rad_s for each in obstacles])
        self._phase = vectors([each.sway.phase_rad for each in obstacles])

    def at(self, time_s: float) -> Obstacles:
        """Before the mission, at negative times, they wait where they start."""
        angle = self._rate * max(time_s, 0.0) + self._phase
        position = self.still.position_m + self.still.velocity_m_s * max(time_s, 0.0) + self._amplitude * np.sin(angle)
        velocity = (self.still.velocity_m_s + self._amplitude * self._rate * np.cos(angle)) * (time_s >= 0)
        return self.still._replace(position_m=position, velocity_m_s=velocity)


class Encounter(NamedTuple):
    """How the vehicle moves relative to each obstacle: the critic's and the barrier's input."""

    clearance_m: Array  # d, hull to surface
    closing_m_s: Array  # vc
    passing_m_s: Array  # vt
    normal: Array
    tangent: Array
    curvature_per_m: Array  # how fast passing turns into receding; only a sphere guarantees any


def encounter(obstacles: Obstacles, position_m: Array, velocity_m_s: Array, hull_radius_m: float) -> Encounter:
    distance, normal = obstacles.surface(position_m)
    relative = velocity_m_s[..., None, :] - obstacles.velocity_m_s
    closing = -dot(relative, normal)
    passing = relative + closing[..., None] * normal
    curvature = (obstacles.shape == SPHERE) / np.maximum(distance + obstacles.radius_m, 0.1)
    # Head-on there is no side to pass on, so lean to the right and over.
    tie_break = 0.02 * (normal[..., [1, 0, 2]] * np.array([-1.0, 1.0, 0.0]) + UP - normal * normal[..., 2:])
    return Encounter(distance - hull_radius_m, closing, norm(passing), normal, unit(passing + tie_break), curvature)
