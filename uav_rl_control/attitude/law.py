"""What every attitude controller shares: its errors, its feed-forward and the way its command is sent."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from uav_rl_control.attitude.drive import make_drive
from uav_rl_control.attitude.pace import GYRO_LAG_S, SAMPLE_S, Output, attitude_pace
from uav_rl_control.attitude.reference import Reference
from uav_rl_control.geometry.arrays import Array, Mask, columns
from uav_rl_control.geometry.rotations import relative, tilt_first_error
from uav_rl_control.settings.airframe import Quadrotor

AXIS_WEIGHT = np.array([1.0, 1.0, 0.2])  # s: yaw has a tenth of the authority
MAX_DISTURBANCE_RAD_S2 = 60.0
WEIGHT_LIMITS = {"critic": 3.0, "rate_actor": 0.5, "acceleration_actor": MAX_DISTURBANCE_RAD_S2}
_LONGEST_LEARNING_STEP_S = 0.02
_CLASSICAL_PACE = 0.5


class AttitudeLaw(ABC):
    """One law for any leading batch shape. Each gain is a number, or an array that broadcasts against an error."""

    Gains: ClassVar[type]

    def __init__(
        self, airframe: Quadrotor, output: Output, gains: Any, batch: tuple[int, ...] = (), sample_s: float = SAMPLE_S
    ) -> None:
        self.gains, self.pace = gains, attitude_pace(airframe, sample_s)
        self.drive = make_drive(airframe, output, batch)
        self._sample_s = sample_s
        self._last_rate_rad_s: Array | None = None
        self.frozen = self.classical = False  # frozen stops the networks; integrators run on
        zeros = columns(batch)
        self.attitude_error_rad = self.rate_error_rad_s = self.utility = self.rate_actor_rad_s = self.trusted_s = zeros
        self.disturbance_rad_s2, self.effectiveness = zeros, zeros + 1
        self.too_near = np.zeros(batch, dtype=bool)  # to an obstacle: only the paper's own utility reads it
        self._start(airframe, zeros)

    def advance(
        self, attitude: Array, rate_rad_s: Array, reference: Reference, authority: Array, dt_s: float, learn: Mask
    ) -> Array:
        """PX4's unitless torque, or body rates, in FLU. authority is the torque scale now over the scale in hover."""
        difference = relative(reference.attitude, attitude)
        self.attitude_error_rad = tilt_first_error(difference)  # e1
        reference = reference.seen_from(difference)
        self.rate_error_rad_s = rate_rad_s + GYRO_LAG_S * reference.acceleration_rad_s2 - reference.rate_rad_s
        self.drive.advance(rate_rad_s, dt_s)
        last, self._last_rate_rad_s = self._last_rate_rad_s, rate_rad_s
        slope = (rate_rad_s - (rate_rad_s if last is None else last)) / dt_s
        learning_s = 0.0 if last is None else min(dt_s, _LONGEST_LEARNING_STEP_S) * self.pace
        self.trusted_s = np.where(learn[..., None], learning_s, 0.0)
        step_s = self.drive.unsaturated * self.trusted_s
        acceleration, rate_error = self._steer(attitude, rate_rad_s, slope, reference, dt_s, step_s)
        ahead = reference.preview_rate_rad_s + 0.5 * self._sample_s * reference.preview_acceleration_rad_s2
        return self.drive.send(acceleration, ahead + rate_error, authority)

    @property
    def _networks(self) -> tuple[Array, ...]:
        return ()

    @property
    def weights(self) -> dict[str, Array]:
        """Each network's, by name, with its nodes on the last axis."""
        return {name: np.moveaxis(each, 0, -1) for name, each in zip(WEIGHT_LIMITS, self._networks, strict=False)}

    @property
    def weight_norms(self) -> tuple[float, float, float]:
        critic, first, second = [math.sqrt(np.vdot(each, each)) for each in self._networks] or [0.0] * 3
        return critic, first, second

    def restore(self, weights: Mapping[str, Array]) -> None:  # noqa: B027
        """A law without networks has nothing to restore."""

    def become_classical(self) -> None:
        """Lower gains, and no networks."""
        if not self.classical:
            self.classical, self.pace = True, _CLASSICAL_PACE * self.pace

    def expected_rate_change(self, dt_s: float) -> Array:
        driven = 0.5 * (self.drive.present_rad_s2 + self.drive.coming_rad_s2)
        return dt_s * (self.effectiveness * driven + self.disturbance_rad_s2)

    @abstractmethod
    def _start(self, airframe: Quadrotor, zeros: Array) -> None: ...

    @abstractmethod
    def _steer(
        self, attitude: Array, rate_rad_s: Array, slope_rad_s2: Array, reference: Reference, dt_s: float, step_s: Array
    ) -> tuple[Array, Array]:
        """The acceleration to drive, and the rate error expected when it acts.

        slope_rad_s2 is the gyro's change over the last sample. step_s is the time to learn over, which is zero on an
        axis that may not learn.
        """
