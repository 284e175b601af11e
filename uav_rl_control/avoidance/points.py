"""Lidar returns as obstacles: thinned to the nearest in each direction, and remembered for a moment."""

import numpy as np

from uav_rl_control.avoidance.encounter import first_in_each_direction
from uav_rl_control.avoidance.obstacles import CYLINDER, SPHERE, Obstacles
from uav_rl_control.geometry.arrays import UP, Array, norm

MEMORY_S = 2.0
SECTORS = 36
_STEP_RAD = {True: np.radians(4.0), False: np.radians(10.0)}
_STALER_M_S = 0.2  # a remembered point gives way to a new one that is this little further off
_RADIUS_M, _COLUMN_M = 0.03, 200.0


def thinned(offset_m: Array, planar: bool) -> Array:
    return offset_m[first_in_each_direction(offset_m, norm(offset_m), _STEP_RAD[planar])]


def sectors(direction: Array) -> int:
    """One bit for each of the SECTORS of azimuth that any of these directions lies in."""
    index = np.rint(np.arctan2(direction[..., 1], direction[..., 0]) * (SECTORS / 2 / np.pi)).astype(int) % SECTORS
    return int(np.bitwise_or.reduce(np.left_shift(1, index.ravel(), dtype=np.int64)))


class PointMemory:
    """A planar scan says nothing of what is above or below a return, so each stands for an endless column."""

    def __init__(self, planar: bool) -> None:
        self._planar = planar
        self._points_m, self._seen_s = np.zeros((0, 3)), np.zeros(0)

    def add(self, points_m: Array, seen_s: float, vehicle_m: Array) -> None:
        recent = self._seen_s > seen_s - MEMORY_S
        points = np.concatenate([points_m, self._points_m[recent]])
        times = np.concatenate([np.full(len(points_m), seen_s), self._seen_s[recent]])
        offset = (points - vehicle_m) * (1 - UP * self._planar)
        kept = first_in_each_direction(offset, norm(offset) + _STALER_M_S * (seen_s - times), _STEP_RAD[self._planar])
        self._points_m, self._seen_s = points[kept], times[kept]

    def at(self, time_s: float) -> Obstacles:
        height_m = _COLUMN_M * self._planar
        points = Obstacles.round(
            CYLINDER if self._planar else SPHERE, self._points_m - height_m / 2 * UP, _RADIUS_M, height_m
        )
        return points._replace(age_s=np.minimum(time_s - self._seen_s, MEMORY_S))
