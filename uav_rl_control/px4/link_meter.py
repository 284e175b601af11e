"""How good the link to PX4 has been over the last few seconds."""

import statistics
from collections import deque
from itertools import pairwise

from uav_rl_control.px4.clock import Tick

WINDOW_S = 3.0


class LinkMeter:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, float, bool]] = deque()  # vehicle time, arrival time, whether stamps jumped
        self._round_trips_s: list[float] = []

    def sample(self, tick: Tick, time_s: float, arrival_s: float) -> None:
        self._samples.append((time_s, arrival_s, tick.jumped))
        while time_s - self._samples[min(1, len(self._samples) - 1)][0] > WINDOW_S:
            self._samples.popleft()

    def round_trip(self, seconds: float) -> None:
        self._round_trips_s.append(seconds)

    @property
    def full(self) -> bool:
        return len(self._samples) > 1 and self._span_s(0) >= WINDOW_S

    def _span_s(self, column: int) -> float:
        return max(self._samples[-1][column] - self._samples[0][column], 1e-9)

    @property
    def rate_hz(self) -> float:
        return (len(self._samples) - 1) / self._span_s(0)

    @property
    def clock_rate(self) -> float:
        """Vehicle seconds for each of this computer's."""
        return self._span_s(0) / self._span_s(1)

    @property
    def longest_gap_s(self) -> float:
        samples = list(self._samples)
        return max(late[1] - early[1] for early, late in pairwise(samples)) * self.clock_rate

    @property
    def jumps(self) -> int:
        return sum(jumped for _, _, jumped in self._samples)

    @property
    def round_trip_s(self) -> float:
        return statistics.median(self._round_trips_s or [0.0])
