"""Delays and lags for signals that are sampled at uneven times."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from uav_rl_control.geometry.arrays import Array


class DelayLine:
    """Gives a signal back delay_s later, interpolated between its samples."""

    def __init__(self, delay_s: float, initial: Array) -> None:
        self._delay_s = delay_s
        self._time_s = 0.0
        self._samples = deque([(-delay_s - 1e-9, initial), (0.0, initial)])

    def advance(self, dt_s: float, value: Array) -> Array:
        self._time_s += dt_s
        self._samples.append((self._time_s, value))
        wanted_s = self._time_s - self._delay_s
        while self._samples[1][0] < wanted_s:
            self._samples.popleft()
        (early_s, early), (late_s, late) = self._samples[0], self._samples[1]
        return early + (late - early) * ((wanted_s - early_s) / (late_s - early_s))

    def transform(self, change: Callable[[Array], Array]) -> None:
        self._samples = deque((time_s, change(value)) for time_s, value in self._samples)


class Lag:
    """A first-order lag."""

    def __init__(self, lag_s: float, initial: Array) -> None:
        self._lag_s, self.output = lag_s, initial

    def advance(self, held: Array, dt_s: float) -> Array:
        """Returns the mean output over dt_s."""
        gap, decay = self.output - held, math.exp(-dt_s / self._lag_s)
        self.output = held + gap * decay
        return held + gap * (self._lag_s / dt_s * (1 - decay))


class ActuatorModel(Lag):
    """What held commands have done by now, after a dead time and a first-order lag."""

    def __init__(self, delay_s: float, lag_s: float, initial: Array) -> None:
        super().__init__(lag_s, initial)
        self._initial = self.command = initial
        self.undelayed = Lag(lag_s, initial)
        # Delaying the command's integral gives its exact mean over any interval.
        self._integral = self._delayed_integral = np.zeros_like(initial)
        self._line = DelayLine(delay_s, self._integral)

    def hold(self, dt_s: float) -> Array:
        """Hold the current command for dt_s. Returns the mean output over that time."""
        self.undelayed.advance(self.command, dt_s)
        self._integral = self._integral + (self.command - self._initial) * dt_s
        earlier, self._delayed_integral = self._delayed_integral, self._line.advance(dt_s, self._integral)
        return self.advance(self._initial + (self._delayed_integral - earlier) / dt_s, dt_s)
