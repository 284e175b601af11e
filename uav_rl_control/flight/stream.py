"""Pose or attitude setpoints that a user's own node streams."""

import math

import numpy as np

from uav_rl_control.attitude.tracking import Target
from uav_rl_control.geometry.arrays import Array, limit_norm, norm

TIMEOUT_S = 0.5
_SMOOTHING_S = 0.08


def is_attitude(quaternion: Array) -> bool:
    return bool(abs(norm(quaternion) - 1) < 0.1)


class Stream:
    """Exactly one of position and up steers: with up, position_m only gives the height to hold."""

    def __init__(self, position_m: Array, up: Array | None, now_s: float, speed_m_s: float) -> None:
        self.position_m, self.up, self._heard_s, self._speed_m_s = position_m, up, now_s, speed_m_s
        self._moved_m, self._over_s = np.zeros(3), _SMOOTHING_S

    def expired(self, now_s: float) -> bool:
        return now_s - self._heard_s > TIMEOUT_S

    def hear(self, position_m: Array, up: Array | None, now_s: float) -> None:
        """Messages carry no velocity, and arrive unevenly, so distance and time are each averaged."""
        waited_s, step_m = now_s - self._heard_s, position_m - self.position_m
        if norm(step_m) > 2 * self._speed_m_s * max(waited_s, _SMOOTHING_S):  # a jump, not a motion
            step_m = self._moved_m = np.zeros(3)
        kept = math.exp(-waited_s / _SMOOTHING_S)
        self._moved_m, self._over_s = kept * self._moved_m + step_m, kept * self._over_s + waited_s
        self.position_m, self.up, self._heard_s = position_m, up, now_s

    def target(self, now_s: float) -> Target:
        velocity = limit_norm(self._moved_m / self._over_s, self._speed_m_s)
        return Target(self.position_m + velocity * (now_s - self._heard_s), velocity, np.zeros(3))
