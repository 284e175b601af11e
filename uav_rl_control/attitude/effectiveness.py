"""Learns how much more acceleration a command gives than the airframe file says: the paper's g2 over its nominal."""

import numpy as np

from uav_rl_control.attitude.law import AXIS_WEIGHT
from uav_rl_control.geometry.arrays import Array, clip, stack

LIMITS = (0.4, 3.0)
_SMOOTH_S, _SLOW_S, _POWER_S = 0.015, 0.12, 0.25
_QUIET_RAD2_S4 = 0.3  # with less excitation than this, learning slows down
_COHERENCE = 0.25
_OWN_MOTION = 5.0  # times the power that was asked for
_RINGING_RAD2_S4, _RINGING_SHARE, _BACK_OFF_PER_S = 0.3, 0.1, 8.0


class Effectiveness:
    """Feedback opposes every disturbance, which makes a command look weaker than it is, and would raise the gain.

    So the estimate follows only what the reference asked for. A loop that rings by itself shows that its command is
    stronger than was thought, and that may raise the estimate but never lower it.
    """

    def __init__(self, zeros: Array, pace: float) -> None:
        self.ratio, self._pace, self._quiet = zeros + 1, pace, _QUIET_RAD2_S4 * pace**3
        self._still = _RINGING_RAD2_S4 * pace**2 * AXIS_WEIGHT**2  # a slower loop rings more softly
        self._smooth = self._slow = stack(*[zeros] * 3)
        self._powers = stack(*[zeros] * 4)
        self._following = self._ringing = zeros

    def observe(self, measured: Array, commanded: Array, asked: Array, dt_s: float) -> None:
        """Three angular accelerations over the last sample."""
        step_s = min(dt_s * self._pace, _SLOW_S / 4)
        self._smooth = self._smooth + step_s / (step_s + _SMOOTH_S) * (stack(measured, commanded, asked) - self._smooth)
        band = self._smooth - self._slow
        self._slow = self._slow + step_s / _SLOW_S * band
        measured, commanded, asked = band
        expected = self.ratio * commanded
        excess, demand = measured - expected, asked * asked
        self._powers = self._powers + step_s / _POWER_S * (
            stack(demand, expected * expected, excess * expected, excess * excess) - self._powers
        )
        mean_demand, activity, surplus, unexplained = self._powers
        scale = self._quiet + np.maximum(mean_demand, 0.5 * demand)
        # When most of the motion is the loop's own, what little was asked for tells nothing.
        self._following = clip(excess * asked / scale, -1.0, 1.0) / (1 + (activity / (_OWN_MOTION * scale)) ** 2)
        ringing = clip((surplus - self._still) / (activity + self._still) - _RINGING_SHARE, 0.0, 1.0)
        # A noisy gyro leaves an excess too, but one that has little to do with the command.
        self._ringing = ringing * (surplus * surplus > _COHERENCE * activity * unexplained)

    def learn(self, following_step: Array, ringing_s: Array) -> None:
        change = following_step * self._following + _BACK_OFF_PER_S * ringing_s * self._ringing
        self.ratio = clip(self.ratio * (1 + change), *LIMITS)
