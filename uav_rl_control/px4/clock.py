"""Vehicle time from PX4's stamps, which drift, step by seconds, and at times fall to boot time."""

from typing import NamedTuple

_LONGEST_STEP_S = 0.1  # PX4 steps its offset only when it is off by more than this


class Tick(NamedTuple):
    dt_s: float
    smooth: bool  # False after a gap or a jump: nothing may be differentiated across it
    jumped: bool = False


class VehicleClock:
    """Follows the stamps, so it is right at any real-time factor, and checks long steps against arrival times."""

    def __init__(self) -> None:
        self.time_s = 0.0
        self.period_s = self._arrival_period_s = 0.01
        self._last: tuple[int, float] | None = None

    @property
    def rate(self) -> float:
        """Vehicle seconds for each second of arrival time."""
        return self.period_s / max(self._arrival_period_s, 1e-6)

    @property
    def overdue_s(self) -> float:
        """After this much arrival time, a sample has been missed."""
        return 1.9 * self._arrival_period_s

    def advance(self, stamp_us: int, arrival_s: float) -> Tick | None:
        """None for a sample that is repeated or out of order."""
        if self._last is None:
            self._last = stamp_us, arrival_s
            return Tick(self.period_s, False)
        dt_s, waited_s = (stamp_us - self._last[0]) * 1e-6, arrival_s - self._last[1]
        if -_LONGEST_STEP_S < dt_s <= 0:
            return None
        self._last = stamp_us, arrival_s
        smooth = jumped = False
        if 0 < dt_s <= _LONGEST_STEP_S:
            smooth = dt_s < 4 * self.period_s
            self.period_s += 0.05 * (dt_s - self.period_s)
            self._arrival_period_s += 0.05 * (waited_s - self._arrival_period_s)
        elif jumped := not 0.5 < dt_s / max(waited_s * self.rate, 1e-9) < 2:
            dt_s = max(waited_s * self.rate, self.period_s)
        self.time_s += dt_s
        return Tick(dt_s, smooth, jumped)
