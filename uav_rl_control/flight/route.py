"""The points that a quadrotor has yet to reach, and how it is getting on with the first."""

import math
from collections.abc import Sequence

from uav_rl_control.geometry.arrays import Array, norm

_SETTLE_S, _STALL_S, _PROGRESS_M = 1.0, 8.0, 0.1


class Route:
    def __init__(self, points_m: Sequence[Array], now_s: float) -> None:
        self.goal_m, *self.later_m = points_m
        self.distance_m = self._nearest_m = self._arrived_s = math.inf
        self.near, self._now_s, self._nearer_s = False, now_s, now_s

    def observe(self, position_m: Array, radius_m: float, now_s: float) -> None:
        self.distance_m, self._now_s = float(norm(self.goal_m - position_m)), now_s
        if self.distance_m < self._nearest_m - _PROGRESS_M:
            self._nearest_m, self._nearer_s = self.distance_m, now_s
        self.near = self.distance_m < radius_m
        if self.near:
            self._arrived_s = min(self._arrived_s, now_s)

    @property
    def arrived(self) -> bool:
        return self._arrived_s < math.inf

    @property
    def settled(self) -> bool:
        return self._now_s - self._arrived_s > _SETTLE_S

    @property
    def stalled(self) -> bool:
        return not self.arrived and self._now_s - self._nearer_s > _STALL_S
