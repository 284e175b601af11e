"""Obstacle tracks on the wire. Positions are relative to the vehicle, so its estimator's errors cancel."""

import numpy as np

from uav_rl_control.avoidance.obstacles import SHAPES, Obstacles
from uav_rl_control.flight.messages import pack_table, unpack_table
from uav_rl_control.flight.topics import TRACK_COLUMNS
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.px4.estimate import State

_LIMIT = 1e6


def pack_tracks(seen: Obstacles, age_s: float) -> bytes:
    return pack_table(seen._replace(age_s=seen.age_s + age_s).rows())


class Tracks:
    """The latest tracks, carried forward to the present."""

    def __init__(self) -> None:
        self.heard_s: float | None = None  # vehicle time
        self._rows: Array = np.zeros((0, len(TRACK_COLUMNS)))
        self._seen_from_m = np.zeros((0, 3))

    def receive(self, payload: bytes, state: State, time_s: float) -> None:
        """A malformed message counts as silence, so the vehicle stops instead of flying blind."""
        try:
            rows = unpack_table(payload, len(TRACK_COLUMNS))
        except ValueError:
            return
        if (np.abs(rows) < _LIMIT).all() and np.isin(rows[:, 1], range(len(SHAPES))).all() and (rows[:, 8] > 0).all():
            self._rows, self.heard_s = rows, time_s
            self._seen_from_m = state.position_m - state.velocity_m_s * rows[:, :1]

    def at(self, time_s: float) -> Obstacles:
        rows = self._rows
        age_s = rows[:, :1] + min(time_s - (self.heard_s or 0.0), 1.0)
        position = self._seen_from_m + rows[:, 2:5] + rows[:, 5:8] * age_s
        return Obstacles.from_rows(rows)._replace(position_m=position)
