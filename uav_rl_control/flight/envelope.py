"""Limits on the vehicle's state, and the steps of fallback as it nears them."""

import math
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from uav_rl_control.geometry.arrays import Array, dot


class Fallback(IntEnum):
    NONE = 0
    FROZEN = 1
    CLASSICAL = 2
    HAND_OVER = 3


STEP_NAMES = ("learning again", "learning frozen", "flying the classical law", "handing to PX4")
_SHARES = ((1.0, Fallback.HAND_OVER), (0.85, Fallback.CLASSICAL), (0.7, Fallback.FROZEN))
_THAW_S = 2.0
_OSCILLATION_WINDOW_S = 1.0


class Reading(NamedTuple):
    name: str
    value: float
    limit: float
    unit: str
    graded: bool = True  # False where being near the limit says nothing about the controller, as with a fence
    lower: bool = False

    @property
    def step(self) -> Fallback:
        if not self.graded:
            inside = self.value >= self.limit if self.lower else self.value <= self.limit
            return Fallback.NONE if inside else Fallback.HAND_OVER
        for share, step in _SHARES:
            if not self.value <= share * self.limit:
                return step
        return Fallback.NONE

    def __str__(self) -> str:
        return f"{self.name} {self.value:.1f} {self.unit}, against a limit of {self.limit:g}"


class Envelope:
    """Frozen learning thaws after a calm spell. The later steps hold until control is taken anew."""

    def __init__(self) -> None:
        self.step = Fallback.NONE
        self._alarmed_s, self._calm_s = -math.inf, math.inf

    def check(self, readings: Iterable[Reading], time_s: float) -> str | None:
        """Says so, with the cause, when the step changes."""
        worst = max(readings, key=lambda reading: reading.step)
        step = worst.step
        if step:
            self._alarmed_s = time_s
        else:
            self._calm_s = time_s
        if step is Fallback.FROZEN and time_s - self._calm_s > _THAW_S:  # freezing has not helped
            step = Fallback.CLASSICAL
        if step > self.step:
            self.step = step
            return f"{STEP_NAMES[self.step]}: {worst}"
        if self.step is Fallback.FROZEN and time_s - self._alarmed_s > _THAW_S:
            self.step = Fallback.NONE
            return STEP_NAMES[self.step]
        return None


class OscillationMeter:
    """The rms of the roll and pitch rate error over about a second."""

    def __init__(self) -> None:
        self._mean_square = 0.0

    def advance(self, rate_error_rad_s: Array, dt_s: float) -> float:
        square = float(dot(rate_error_rad_s[:2], rate_error_rad_s[:2]))
        self._mean_square += (square - self._mean_square) * min(dt_s / _OSCILLATION_WINDOW_S, 0.05)
        return math.sqrt(self._mean_square)
