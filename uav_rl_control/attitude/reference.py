"""Turns a raw attitude setpoint into a smooth reference with rates, accelerations and a preview."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uav_rl_control.attitude.delay import DelayLine
from uav_rl_control.geometry.arrays import Array, clip, columns, either_way, limit_norm, stack, unit
from uav_rl_control.geometry.rotations import attitude_error, integrate, tilt_first_error, to_matrix

_FREQUENCY_RAD_S = np.array([22.0, 22.0, 3.0])
_DAMPING = 0.8
_ACCELERATIONS_RAD_S2 = either_way(25.0, 25.0, 2.0)
_RATES_RAD_S = either_way(2.5, 2.5, 1.0)
_LONGEST_STEP_S = 0.025  # beyond this the explicit step would ring
# COM_OF_LOSS_T, then PX4's next health check, then the time that it needs to brake.
_HELD_S, _HELD_TILT_RAD = 0.2 + 0.1 + 0.1, np.radians(50.0)
_TILT_ONLY = np.array([1.0, 1.0, 0.0])


class Reference(NamedTuple):
    """y_d and its derivatives. The preview is the paper's y_d(k+2): where the reference is when a command acts."""

    attitude: Array
    rate_rad_s: Array
    acceleration_rad_s2: Array
    preview_rate_rad_s: Array
    preview_acceleration_rad_s2: Array

    def seen_from(self, difference: Array) -> "Reference":
        """In the axes of a body whose attitude is this one's times difference."""
        return Reference(self.attitude, *np.einsum("k...i,...ij->k...j", stack(*self[1:]), to_matrix(difference)))


class CommandFilter:
    """A second-order filter whose present is the preview, and whose past is the reference."""

    def __init__(self, attitude: Array, preview_s: float, pace: float = 1.0, unguarded: bool = False) -> None:
        """unguarded says that no loop on board would stop the turn if the commands stopped."""
        frequency, self._unguarded = _FREQUENCY_RAD_S * pace, unguarded
        self._attitude_per_s, self._rate_per_s = -frequency / (2 * _DAMPING), 2 * _DAMPING * frequency
        self.response_s = float(2 * _DAMPING / frequency[0]) + preview_s
        self._attitude = attitude
        self._rate = self._acceleration = columns(attitude.shape[:-1])
        self._line = DelayLine(preview_s, np.concatenate([attitude, self._rate, self._rate], axis=-1))

    def advance(self, setpoint: Array, dt_s: float) -> Reference:
        step_s = min(dt_s, _LONGEST_STEP_S)
        error = attitude_error(setpoint, self._attitude)
        wanted_rate = clip(self._attitude_per_s * error, *_RATES_RAD_S)
        acceleration = clip(self._rate_per_s * (wanted_rate - self._rate), *_ACCELERATIONS_RAD_S2)
        if self._unguarded:
            acceleration = self._safe_to_hold(acceleration)
        # The acceleration is held for a step, so at this instant it is between the last and the next.
        now = np.concatenate([self._attitude, self._rate, 0.5 * (self._acceleration + acceleration)], axis=-1)
        self._acceleration = acceleration
        past = self._line.advance(dt_s, now)
        self._attitude = integrate(self._attitude, self._rate + 0.5 * step_s * acceleration, step_s)
        self._rate = self._rate + step_s * acceleration
        return Reference(unit(past[..., :4]), past[..., 4:7], past[..., 7:], now[..., 4:7], acceleration)

    def _safe_to_hold(self, acceleration_rad_s2: Array) -> Array:
        """No more than leaves the vehicle upright if the link is cut now, and PX4 holds this torque."""
        turn = _HELD_S * (self._rate + 0.5 * _HELD_S * acceleration_rad_s2)
        held = (tilt_first_error(self._attitude) + turn) * _TILT_ONLY
        safe = acceleration_rad_s2 + (limit_norm(held, _HELD_TILT_RAD) - held) / (0.5 * _HELD_S**2)
        return clip(safe, *_ACCELERATIONS_RAD_S2)

    def transform(self, change: Callable[[Array], Array]) -> None:
        """Apply a change of world frame to every attitude held. Body rates stay as they are."""
        self._attitude = change(self._attitude)
        self._line.transform(lambda past: np.concatenate([change(past[..., :4]), past[..., 4:]], axis=-1))
