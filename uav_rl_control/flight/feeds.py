"""The streams that tell a pilot of obstacles. Positions come relative to the vehicle, so its estimator's errors cancel.

A message that cannot be used counts as silence, so the vehicle stops instead of flying blind.
"""

import math
from collections import deque

import numpy as np

from uav_rl_control.avoidance.obstacles import NOTHING, SHAPES, Obstacles
from uav_rl_control.avoidance.points import PointMemory, sectors
from uav_rl_control.flight.messages import unpack_table
from uav_rl_control.flight.topics import TRACK_COLUMNS
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.rotations import to_matrix
from uav_rl_control.px4.estimate import State

MAX_TRACKS = 2000
_LIMIT = 1e6
_LEAST = np.array([0, 0, *[-_LIMIT] * 6, 1e-9, 0, 0, -_LIMIT])  # of each column
_LONGEST_GUESS_S = 1.0


class Trail:
    """Where the vehicle has just been, to place what was measured a moment ago."""

    def __init__(self) -> None:
        self._states: deque[tuple[float, State]] = deque(maxlen=128)

    def note(self, state: State, time_s: float) -> None:
        self._states.append((time_s, state))

    @property
    def latest(self) -> tuple[float, State] | None:
        return self._states[-1] if self._states else None

    def at(self, time_s: float) -> State:
        then_s, state = min(self._states, key=lambda each: abs(each[0] - time_s))
        return state._replace(position_m=state.position_m + state.velocity_m_s * (time_s - then_s))


class Tracks:
    """The latest tracks, carried forward to the present."""

    def __init__(self, label: str) -> None:
        self.label, self.complaint = label, ""
        self.heard_s: float | None = None  # vehicle time
        self.range_m = math.inf
        self._tracks = NOTHING

    def receive(self, payload: bytes, state: State, time_s: float) -> None:
        try:
            rows = unpack_table(payload, len(TRACK_COLUMNS))
        except ValueError:
            self.complaint = f"their data is not rows of {len(TRACK_COLUMNS)} numbers"
            return
        seen = Obstacles.from_rows(rows)
        if len(rows) > MAX_TRACKS:
            self.complaint = f"there are more than the limit of {MAX_TRACKS}"
        elif not np.abs(rows).max(initial=0) < _LIMIT:
            self.complaint = "they hold a number that is not finite, or is over a million"
        elif not set(seen.shape.tolist()) <= set(range(len(SHAPES))):
            self.complaint = f"a shape is not one of 0 to {len(SHAPES) - 1}"
        elif (rows < _LEAST).any():
            self.complaint = "a radius is zero, or a size or an age is negative"
        else:
            ahead = (seen.velocity_m_s - state.velocity_m_s) * np.minimum(seen.age_s, _LONGEST_GUESS_S)[:, None]
            self._tracks = seen._replace(position_m=state.position_m + seen.position_m + ahead)
            self.heard_s, self.complaint = time_s, ""

    def at(self, time_s: float) -> Obstacles:
        tracks = self._tracks.later(min(time_s - (self.heard_s or 0.0), _LONGEST_GUESS_S))
        return Obstacles(np.minimum(tracks.age_s, _LONGEST_GUESS_S), *tracks[1:])

    def covers(self, direction: Array, state: State) -> bool:
        return self.heard_s is not None


class Returns:
    """A lidar's thinned returns. The first row is their age, its range and its view; the rest are in the body frame."""

    def __init__(self, label: str, planar: bool, trail: Trail) -> None:
        self.label, self.complaint = label, ""
        self.heard_s: float | None = None
        self.range_m, self.ground_m = math.inf, -math.inf
        self._trail, self._view = trail, 0
        self._memory = PointMemory(planar)
        self.at = self._memory.at

    def receive(self, payload: bytes, state: State, time_s: float) -> None:
        try:
            rows = unpack_table(payload, 3)
        except ValueError:
            return
        if len(rows) and np.isfinite(rows).all():
            age_s, self.range_m, view = rows[0].tolist()
            self.heard_s, self._view = time_s - age_s, int(view)
            then = self._trail.at(self.heard_s)
            points = then.position_m + rows[1:] @ to_matrix(then.attitude).T
            self._memory.add(points[points[:, 2] > self.ground_m], self.heard_s, state.position_m)

    def covers(self, direction: Array, state: State) -> bool:
        x, y, _ = to_matrix(state.attitude)[:, 0]
        return bool(
            self._view & sectors(np.array([x * direction[0] + y * direction[1], x * direction[1] - y * direction[0]]))
        )
