"""How a vehicle moves relative to each obstacle: what the critic and the barrier are given."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.obstacles import BOX, CYLINDER, SPHERE, Obstacles
from uav_rl_control.geometry.arrays import UP, Array, dot, norm, unit

_TO_THE_RIGHT = np.array([[0.0, 1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 0.0, 0.0]])  # of a vehicle that faces a surface
_TIE_BREAK_M_S = 0.02


class Encounter(NamedTuple):
    clearance_m: Array  # d, hull to surface
    closing_m_s: Array  # vc
    passing_m_s: Array  # vt
    normal: Array
    tangent: Array
    curvature_per_m: Array  # how fast passing is sure to turn into receding
    moving: Array
    age_s: Array


def encounter(obstacles: Obstacles, position_m: Array, velocity_m_s: Array, hull_radius_m: float) -> Encounter:
    distance, normal = obstacles.surface(position_m)
    relative = velocity_m_s[..., None, :] - obstacles.velocity_m_s
    closing = -dot(relative, normal)
    beside = ((obstacles.shape == CYLINDER) | (obstacles.shape == BOX)) & (normal[..., 2] == 0)
    # Head-on there is no side to pass on, so lean to the right and over.
    tie_break = _TIE_BREAK_M_S * (normal @ _TO_THE_RIGHT + UP - normal * normal[..., 2:])
    passing = relative + closing[..., None] * normal + tie_break
    passing[..., 2] *= ~beside  # climbing along a pole or a wall does not get past it
    rounded = (obstacles.shape == SPHERE) | (beside & (obstacles.shape == CYLINDER))
    curvature = rounded / np.maximum(distance + obstacles.radius_m, 0.1)
    clearance = distance - hull_radius_m
    return Encounter(clearance, closing, norm(passing), normal, unit(passing), curvature, obstacles.moving, obstacles.age_s)
