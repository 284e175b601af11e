"""One vehicle's way out of a dead end: a grid of what it has seen since, flooded from the goal.

What has not been seen counts as free. The work is cut into pieces of about a millisecond, one for each sample.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from uav_rl_control.avoidance.limits import Airspace
from uav_rl_control.avoidance.obstacles import BOX, NOTHING, SPHERE, Obstacles
from uav_rl_control.geometry.arrays import LEVEL, UP, Array, Indices, norm, unit

CELL_M = 0.4
_CELLS = np.array([81, 81, 33])
_STRIDES = np.array([_CELLS[1] * _CELLS[2], _CELLS[2], 1])
_SLACK_M = 0.05  # the barrier's margin grows a little with a track's age
_CHARTED_M = np.array([6.0, 6.0, np.inf])  # around the vehicle, on each pass
_PAIRS, _LAYERS = 2000, 6  # in one piece of work
_PIECE_S, _REST_S = 0.01, 0.4
_STUCK_M, _STUCK_S = 0.5, 3.0
_RETRY_S = 30.0  # after finding no way, since a door may have opened
_AROUND = np.array(list(itertools.product(range(-2, 3), repeat=3)))
_NEXT_TO = _AROUND[np.abs(_AROUND).max(axis=-1) <= 1]


class Detour:
    def __init__(self, position_m: Array, goal_m: Array, airspace: Airspace, room_m: float) -> None:
        self._corner_m, self._goal_m, self._room_m = position_m - CELL_M * (_CELLS // 2), goal_m, room_m + _SLACK_M
        east, north, up = (
            start + CELL_M * np.arange(count) for start, count in zip(self._corner_m, _CELLS, strict=True)
        )
        floor_m = airspace.floor_m if np.isfinite(airspace.floor_m) else min(position_m[2], goal_m[2]) - CELL_M / 2
        allowed = (
            (np.hypot(east[:, None], north) < airspace.fence_m)[..., None] & (up > floor_m) & (up < airspace.ceiling_m)
        )
        # The rim stays blocked, so that a step along the flat array never wraps round.
        self._free = np.pad(allowed[1:-1, 1:-1, 1:-1], 1).ravel()
        self._levels: Indices | None = None  # 0 where the flood has not come, and higher towards the goal
        self._obstacles, self._position_m = NOTHING, position_m
        self._heading, self._stuck = np.zeros(3), (position_m, 0.0)
        self._time_s, self._lost_s = 0.0, np.inf
        self._work = self._plan()

    @property
    def lost(self) -> bool:
        return self._time_s >= self._lost_s

    @property
    def expired(self) -> bool:
        return self._time_s > self._lost_s + _RETRY_S

    def advance(self, obstacles: Obstacles, position_m: Array, dt_s: float) -> Array:
        """The direction to fly in; zero until the first route is found, and if there is none."""
        self._obstacles, self._position_m, self._time_s = obstacles, position_m, self._time_s + dt_s
        if self.lost:
            return np.zeros(3)
        for _ in range(min(max(round(dt_s / _PIECE_S), 1), 4)):
            next(self._work, None)
        if norm(position_m - self._stuck[0]) > _STUCK_M or self._levels is None:
            self._stuck = position_m, self._time_s
        elif self._time_s - self._stuck[1] > _STUCK_S:
            # The grid found a gap that the barrier will not pass.
            self._free[self._near(position_m + 2 * CELL_M * self._heading, _NEXT_TO) @ _STRIDES] = False
            self._stuck = position_m, self._time_s
        if self._levels is not None:
            cells = self._near(position_m, _AROUND)
            places, levels = self._corner_m + CELL_M * cells, self._levels[cells @ _STRIDES]
            if levels.any():
                cost = 0.3 * norm(places - position_m) + 0.3 * norm(self._goal_m - places) - CELL_M * levels
                self._heading = unit(places[np.where(levels > 0, cost, np.inf).argmin()] - position_m)
        return self._heading

    def _cell(self, point_m: Array) -> Indices:
        return np.rint((point_m - self._corner_m) / CELL_M).astype(int)

    def _near(self, point_m: Array, steps: Indices) -> Indices:
        return np.minimum(np.maximum(self._cell(point_m), 2), _CELLS - 3) + steps

    def _plan(self) -> Iterator[None]:
        while not self.lost:
            yield from self._chart(self._obstacles.pick(self._obstacles.moving < 0.5))
            yield from self._flood()
            rested_s = self._time_s + _REST_S
            while self._time_s < rested_s:
                yield

    def _chart(self, still: Obstacles) -> Iterator[None]:
        """Tests each obstacle against the cells of its own bounding box only."""
        wide = np.hypot(still.radius_m, still.half_width_m * (still.shape == BOX))[:, None] * LEVEL + self._room_m
        round_m = (still.radius_m * (still.shape == SPHERE))[:, None] * UP
        low = np.maximum(still.position_m - wide - round_m, self._position_m - _CHARTED_M)
        high = np.minimum(
            still.position_m + wide + round_m + still.height_m[:, None] * UP, self._position_m + _CHARTED_M
        )
        first = np.maximum(self._cell(low), 0)
        spans = np.maximum(np.minimum(self._cell(high) + 1, _CELLS) - first, 0)
        ends = np.cumsum(spans.prod(axis=-1))
        for start in range(0, int(ends.max(initial=0)), _PAIRS):
            pairs = np.arange(start, min(start + _PAIRS, ends[-1]))
            owner = np.searchsorted(ends, pairs, side="right")
            rest, up = np.divmod(ends[owner] - 1 - pairs, spans[owner, 2])
            cells = first[owner] + np.stack([*np.divmod(rest, spans[owner, 1]), up], axis=-1)
            unknown = self._free[cells @ _STRIDES]
            cells = cells[unknown]
            distance, _ = still.pick(owner[unknown, None]).surface(self._corner_m + CELL_M * cells)
            self._free[cells[distance[:, 0] < self._room_m] @ _STRIDES] = False
            yield

    def _flood(self) -> Iterator[None]:
        """Steps to faces and to corners take turns, which makes the front nearly round."""
        reached, levels = np.zeros_like(self._free), np.zeros(self._free.shape, dtype=np.int16)
        reached[self._near(self._goal_m, _NEXT_TO) @ _STRIDES] = True
        reached &= self._free
        here, count, beyond = self._near(self._position_m, _AROUND) @ _STRIDES, 0, 0
        for layer in itertools.count(1):
            source = reached.copy()
            for stride in _STRIDES.tolist():
                reached[stride:] |= source[:-stride]
                reached[:-stride] |= source[stride:]
                if layer % 2:
                    source = reached.copy()
            reached &= self._free
            levels += reached
            if layer % _LAYERS == 0:
                before, count = count, int(np.count_nonzero(reached))
                beyond += bool(reached[here].any())
                if beyond == 2 or count == before:  # on past the vehicle, which moves meanwhile
                    break
                yield
        if beyond:
            self._levels = levels  # type: ignore[assignment]
        else:
            self._lost_s = self._time_s
