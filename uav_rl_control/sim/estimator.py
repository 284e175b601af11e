"""The stand-in's estimate and stamps, with the faults that PX4's have: an origin of its own, resets, and jumps."""

import math

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.rotations import from_yaw, multiply
from uav_rl_control.px4.estimate import State

_RESET_PERIOD_S = (15.0, 35.0)
_POSITION_JUMP_M, _HEADING_JUMP_RAD = 0.3, math.radians(2.0)
_JUMP_PERIOD_S, _JUMP_S = (20.0, 50.0), 0.6
_BOOT_US, _EPOCH_US = 5_000_000, 1_800_000_000_000_000


class Estimator:
    def __init__(self, origin_m: Array, rng: np.random.Generator) -> None:
        self.origin_m, self._rng = origin_m, rng
        self._error_m, self._heading_error_rad = np.zeros(3), 0.0
        self._turn = from_yaw(np.zeros(()))
        self.resets = 0
        self.reported_m = _POSITION_JUMP_M, _POSITION_JUMP_M  # its horizontal and vertical error, as it believes
        self.last_jump: tuple[Array, float] = np.zeros(3), 0.0
        self._next_reset_s = rng.uniform(3.0, 12.0)  # PX4 realigns its heading soon after take-off

    def reset(self, jump_m: Array, turn_rad: float) -> None:
        self._error_m, self._heading_error_rad = self._error_m + jump_m, self._heading_error_rad + turn_rad
        self._turn = from_yaw(np.array(self._heading_error_rad))
        self.resets, self.last_jump = (self.resets + 1) % 256, (jump_m, turn_rad)

    def estimate(self, truth: State, now_s: float) -> State:
        if now_s >= self._next_reset_s:
            self._next_reset_s = now_s + self._rng.uniform(*_RESET_PERIOD_S)
            error, heading_error = self._rng.normal(0, _POSITION_JUMP_M, 3), self._rng.normal(0, _HEADING_JUMP_RAD)
            self.reset(error - self._error_m, heading_error - self._heading_error_rad)
        return truth._replace(
            position_m=truth.position_m - self.origin_m + self._error_m, attitude=multiply(self._turn, truth.attitude)
        )


class Stamper:
    """When PX4's time sync resets, one message carries boot time, and then the offset has stepped."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self.offset_us = rng, _EPOCH_US
        self._next_jump_s = rng.uniform(*_JUMP_PERIOD_S) / 2

    def stamp_us(self, now_s: float) -> int:
        boot_us = _BOOT_US + round(now_s * 1e6)
        if now_s < self._next_jump_s:
            return boot_us + self.offset_us
        self._next_jump_s = now_s + self._rng.uniform(*_JUMP_PERIOD_S)
        self.offset_us += round(self._rng.choice([-1, 1]) * _JUMP_S * 1e6)
        return boot_us

    def age_s(self, stamp_us: int, now_s: float) -> float:
        """How old PX4 takes an incoming message to be. Zero means now."""
        return now_s - (stamp_us - self.offset_us - _BOOT_US) * 1e-6 if stamp_us else 0.0
