"""Notices that a vehicle has stopped getting nearer to its goal, and sends it on a detour."""

import numpy as np

from uav_rl_control.avoidance.detour import Detour
from uav_rl_control.avoidance.limits import Airspace
from uav_rl_control.avoidance.obstacles import Obstacles
from uav_rl_control.geometry.arrays import Array, norm

_PROGRESS_M, _PATIENCE_S = 0.15, 2.0
_SAME_PLACE_M = 0.6
_PAST_M = 2.0  # a detour ends this much nearer to the goal than it began, so detours cannot go round in a circle


class Wayfinder:
    """lost is True for a vehicle from which no way leads to the goal."""

    def __init__(self, batch: tuple[int, ...], room_m: float) -> None:
        self._room_m = room_m
        self._goal_m = np.full((*batch, 3), np.inf)
        self._nearest_m, self._stalled_s = np.full(batch, np.inf), np.zeros(batch)
        self._detours: dict[tuple[int, ...], tuple[Detour, float]] = {}
        self.lost = np.zeros(batch, dtype=bool)

    @property
    def busy(self) -> bool:
        return bool(self._detours)

    def advance(
        self, obstacles: Obstacles, airspace: Airspace, position_m: Array, goal_m: Array, dt_s: float
    ) -> Array | None:
        """The direction of each vehicle's detour; None if no vehicle is on one."""
        distance, new = norm(goal_m - position_m), norm(goal_m - self._goal_m) > _SAME_PLACE_M
        self._goal_m = np.where(new[..., None], goal_m, self._goal_m)
        nearer = new | (distance < np.maximum(self._nearest_m - _PROGRESS_M, _SAME_PLACE_M))
        self._nearest_m = np.where(nearer, distance, self._nearest_m)
        self._stalled_s = np.where(nearer, 0.0, self._stalled_s + dt_s)
        stalled = self._stalled_s > _PATIENCE_S
        if not (self._detours or stalled.any()):
            return None

        for key in map(tuple, np.argwhere(stalled).tolist()):
            if key not in self._detours and obstacles.shape.size:
                detour = Detour(position_m[key], goal_m[key], airspace, self._room_m)
                self._detours[key] = detour, max(float(self._nearest_m[key]) - _PAST_M, _SAME_PLACE_M)
        heading = np.zeros_like(position_m)
        for key, (detour, past_m) in list(self._detours.items()):
            if new[key] or distance[key] < past_m or detour.expired:
                del self._detours[key]
                self._nearest_m[key], self._stalled_s[key], self.lost[key] = distance[key], 0.0, False
            else:
                heading[key] = detour.advance(obstacles.pick(key), position_m[key], dt_s)
                self.lost[key] = detour.lost
        return heading
