"""A steady wind with first-order gusts."""

import math

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.environment import Wind

_CORRELATION_S = 1.0


class Gusts:
    """First-order noise on three axes, rising from nothing."""

    def __init__(
        self, rms: Array | float, correlation_s: float, rng: np.random.Generator, batch: tuple[int, ...]
    ) -> None:
        self._rms, self._correlation_s, self._rng = rms, correlation_s, rng
        self._blowing, self._value = bool(np.any(rms)), np.zeros((*batch, 3))

    def advance(self, dt_s: float) -> Array:
        if self._blowing:
            kept = math.exp(-dt_s / self._correlation_s)
            fresh = self._rng.normal(size=self._value.shape)
            self._value = kept * self._value + self._rms * math.sqrt(1 - kept**2) * fresh
        return self._value


class Air:
    def __init__(
        self, wind: Wind, rng: np.random.Generator, batch: tuple[int, ...] = (), exposure: Array | float = 1.0
    ) -> None:
        """exposure scales each vehicle's gusts."""
        self._mean, self._gusts = np.array(wind.mean_m_s), Gusts(wind.gust_m_s * exposure, _CORRELATION_S, rng, batch)

    def advance(self, dt_s: float) -> Array:
        return self._mean + self._gusts.advance(dt_s)
