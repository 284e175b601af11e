"""Makes PX4's local estimate continuous and consistent, in the map frame."""

import numpy as np

from uav_rl_control.geometry.arrays import Array, limit_norm, wrap
from uav_rl_control.geometry.rotations import integrate, to_euler
from uav_rl_control.px4.clock import Tick
from uav_rl_control.px4.estimate import State

_BIAS_LEARNING_PER_S = 1.0
_MAX_BIAS_M_S = 1.5


class MapFrame:
    """The estimate may jump, but the vehicle does not, so the frame takes up each jump.

    PX4's velocity can also disagree with the slope of its position by 0.5 m/s for many seconds, which a position
    loop would turn into an offset. That disagreement is learned and removed.
    """

    def __init__(self) -> None:
        self._offset_m, self._velocity_bias_m_s = np.zeros(3), np.zeros(3)
        self._last: State | None = None
        self._resets = 0
        self.heading_jump_rad: Array | None = None  # set on the sample that follows a reset

    def locate(self, local: State, resets: int, tick: Tick, pinned_m: Array | None) -> State:
        """While pinned_m is given, that is where the vehicle is taken to be."""
        last, self.heading_jump_rad = self._last, None
        if last:
            velocity = 0.5 * (last.velocity_m_s + local.velocity_m_s + self._velocity_bias_m_s)
            surprise_m = local.position_m + self._offset_m - last.position_m - velocity * tick.dt_s
            if resets != self._resets:
                self._offset_m = self._offset_m - surprise_m
                expected = integrate(last.attitude, last.rate_rad_s, tick.dt_s)
                self.heading_jump_rad = wrap(to_euler(local.attitude)[2] - to_euler(expected)[2])
            elif tick.smooth:
                bias = self._velocity_bias_m_s + _BIAS_LEARNING_PER_S * surprise_m
                self._velocity_bias_m_s = limit_norm(bias, _MAX_BIAS_M_S)
        if pinned_m is not None:
            self._offset_m = pinned_m - local.position_m
        self._resets = resets
        self._last = State(local.position_m + self._offset_m, local.velocity_m_s + self._velocity_bias_m_s, *local[2:])
        return self._last
