"""A steady wind with first-order gusts."""

import math

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.environment import Wind

_CORRELATION_S = 1.0


class Air:
    def __init__(self, wind: Wind, rng: np.random.Generator, batch: tuple[int, ...] = ()) -> None:
        self._mean, self._gust_m_s, self._rng = np.array(wind.mean_m_s), wind.gust_m_s, rng
        self._gust = np.zeros((*batch, 3))

    def advance(self, dt_s: float) -> Array:
        if self._gust_m_s:
            kept = math.exp(-dt_s / _CORRELATION_S)
            fresh = self._rng.normal(size=self._gust.shape)
            self._gust = kept * self._gust + self._gust_m_s * math.sqrt(1 - kept**2) * fresh
        return self._mean + self._gust
