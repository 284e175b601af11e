"""How a vehicle moves relative to each obstacle: what the critic and the barrier are given."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.obstacles import BOX, CYLINDER, SPHERE, Obstacles
from uav_rl_control.geometry.arrays import UP, Array, Indices, Mask, dot, norm

_TIE_BREAK_M_S = 0.02
_TO_THE_RIGHT, _OVER = _TIE_BREAK_M_S * np.cross(UP, np.eye(3)), _TIE_BREAK_M_S * UP  # for one who faces the surface
_SHORTLIST_RAD = np.radians(20.0)
_SAME_SURFACE = np.cos(np.radians(30.0))
_FEW = 12
_PRESSING_S = 0.7


class Encounter(NamedTuple):
    clearance_m: Array  # d, hull to surface
    closing_m_s: Array  # vc
    passing_m_s: Array  # vt
    normal: Array
    tangent: Array
    curvature_per_m: Array  # how fast passing is sure to turn into receding
    moving: Array
    age_s: Array
    beside: Mask  # a pole's or a wall's side

    def moved(self, change_m_s: Array) -> "Encounter":
        """As it would be if the vehicle's velocity were changed by this."""
        relative = self.passing_m_s[..., None] * self.tangent - self.closing_m_s[..., None] * self.normal
        closing, passing, tangent = _split(relative + change_m_s[..., None, :], self.normal, self.beside)
        return Encounter(self.clearance_m, closing, passing, self.normal, tangent, *self[5:])


def _split(relative_m_s: Array, normal: Array, beside: Mask) -> tuple[Array, Array, Array]:
    closing = -dot(relative_m_s, normal)
    passing = relative_m_s + closing[..., None] * normal
    passing[..., 2] *= ~beside  # climbing along it does not get past it
    speed = np.maximum(norm(passing), 1e-12)
    return closing, speed, passing / speed[..., None]


def encounter(obstacles: Obstacles, position_m: Array, velocity_m_s: Array, hull_radius_m: float) -> Encounter:
    distance, normal = obstacles.surface(position_m)
    beside = ((obstacles.shape == CYLINDER) | (obstacles.shape == BOX)) & (normal[..., 2] == 0)
    # Head-on there is no side to pass on, so lean to the right and over.
    tie_break = normal @ _TO_THE_RIGHT + _OVER
    closing, passing, tangent = _split(velocity_m_s[..., None, :] - obstacles.velocity_m_s + tie_break, normal, beside)
    rounded = (obstacles.shape == SPHERE) | (beside & (obstacles.shape == CYLINDER))
    curvature = rounded / np.maximum(distance + obstacles.radius_m, 0.1)
    clearance = distance - hull_radius_m
    return Encounter(clearance, closing, passing, normal, tangent, curvature, obstacles.moving, obstacles.age_s, beside)


def foremost(met: Encounter) -> Mask:
    """False for a still surface with a nearer one in about the same direction: a wall of points counts once."""
    alike = met.normal @ met.normal.swapaxes(-1, -2) > _SAME_SURFACE
    order = np.where(met.moving > 0.5, np.nan, met.clearance_m)
    return ~(alike & (order[..., None, :] < order[..., None])).any(axis=-1)


def first_in_each_direction(direction: Array, rank: Array, step_rad: float, group: Mask | bool = False) -> Indices:
    """Of the items in each cell of azimuth and elevation, and in each of two groups, the one with the lowest rank."""
    x, y, z = direction.T
    around = round(2 * np.pi / step_rad)
    azimuth = np.rint(np.arctan2(y, x) / step_rad).astype(int) % around
    elevation = np.rint(np.arctan2(z, np.hypot(x, y)) / step_rad).astype(int)
    order = np.argsort(rank, kind="stable")
    _, first = np.unique(((elevation * around + azimuth) * 2 + group)[order].astype(np.int16), return_index=True)
    return order[first]


def shortlist(obstacles: Obstacles, position_m: Array, velocity_m_s: Array, range_m: float) -> Obstacles:
    """For one vehicle: the nearest still obstacle and the most pressing moving one in each direction."""
    if len(obstacles.shape) <= _FEW:
        return obstacles
    distance, normal = obstacles.surface(position_m)
    moving = obstacles.moving > 0.5
    soon = distance + moving * _PRESSING_S * np.minimum(dot(velocity_m_s - obstacles.velocity_m_s, normal), 0.0)
    chosen = first_in_each_direction(normal, soon, _SHORTLIST_RAD, moving)
    return obstacles.pick(chosen[soon[chosen] < range_m])
