"""Where a quadrotor may fly."""

import math
from collections.abc import Iterator

import numpy as np

from uav_rl_control.avoidance.limits import Airspace
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.envelope import Reading
from uav_rl_control.geometry.arrays import LEVEL, UP, Array, norm
from uav_rl_control.px4.estimate import State

_FLOOR_M = 0.7  # the barrier keeps this height, except to take off and land
_ABOVE_FLOOR_M, _INSIDE_M = 0.3, 1.0  # room that a goal must leave
_STOPPING_S = 0.5


def over(point_m: Array, height_m: float) -> Array:
    return point_m * LEVEL + height_m * UP


class Fence:
    """In simulation it leaves room for the scenario."""

    def __init__(self, briefing: Briefing) -> None:
        settings = briefing.settings
        points = np.array(briefing.mission.scenario.extremes_m) * settings.simulation
        self._radius_m = settings.geofence_m + float(norm(points[:, :2]).max())
        self._ceiling_m, self.floor_m = settings.max_height_m + float(points[:, 2].max()), _FLOOR_M

    def begin(self, state: State, airborne: bool) -> None:
        """A floor above where the vehicle is handed over would throw it upwards."""
        self.floor_m = min(_FLOOR_M, state.position_m[2] - _ABOVE_FLOOR_M) if airborne else _FLOOR_M

    @property
    def lowest_goal_m(self) -> float:
        return self.floor_m + _ABOVE_FLOOR_M

    def allows(self, goal_m: Array) -> bool:
        east, north, up = goal_m.tolist()
        return math.hypot(east, north) < self._radius_m - _INSIDE_M and abs(up) < self._ceiling_m - _INSIDE_M

    def stopping_point(self, state: State) -> Array:
        point = state.position_m + _STOPPING_S * state.velocity_m_s
        return over(point, max(point[2], self.lowest_goal_m))

    def airspace(self, near_ground: bool) -> Airspace:
        floor_m = -math.inf if near_ground else self.floor_m
        return Airspace(floor_m, self._ceiling_m - _INSIDE_M, self._radius_m - _INSIDE_M)

    def readings(self, state: State) -> Iterator[Reading]:
        east, north, up = state.position_m.tolist()
        yield Reading("height", up, self._ceiling_m, "m", graded=False)
        yield Reading("distance", math.hypot(east, north), self._radius_m, "m", graded=False)
