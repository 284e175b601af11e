"""The classical baselines. They get the same reference, preview and gyroscopic term as the actor-critic."""

from dataclasses import dataclass

import numpy as np

from uav_rl_control.attitude.law import AXIS_WEIGHT, MAX_DISTURBANCE_RAD_S2, AttitudeLaw
from uav_rl_control.attitude.reference import Reference
from uav_rl_control.geometry.arrays import Array, clip
from uav_rl_control.settings.airframe import Quadrotor


class Pid(AttitudeLaw):
    """A proportional attitude loop around a PID rate loop."""

    @dataclass(frozen=True)
    class Gains:
        attitude_per_s: float = 10.0
        rate_per_s: float = 18.0
        integral_per_s2: float = 80.0
        derivative_share: float = 0.2
        filter_per_s: float = 100.0

    def _start(self, airframe: Quadrotor, zeros: Array) -> None:
        self._slope_error = zeros

    def _steer(
        self, attitude: Array, rate_rad_s: Array, slope_rad_s2: Array, reference: Reference, dt_s: float, step_s: Array
    ) -> tuple[Array, Array]:
        gains, speed, limit = self.gains, self.pace * AXIS_WEIGHT, MAX_DISTURBANCE_RAD_S2
        blend = -np.expm1(-gains.filter_per_s * step_s)
        self._slope_error = self._slope_error + blend * (
            slope_rad_s2 - reference.acceleration_rad_s2 - self._slope_error
        )
        error = self.rate_error_rad_s + speed * gains.attitude_per_s * self.attitude_error_rad
        growth = gains.integral_per_s2 * speed * AXIS_WEIGHT * step_s * error
        self.disturbance_rad_s2 = clip(self.disturbance_rad_s2 + growth, -limit, limit)
        feedback = speed * gains.rate_per_s * error + gains.derivative_share * AXIS_WEIGHT * self._slope_error
        return reference.preview_acceleration_rad_s2 - feedback - self.disturbance_rad_s2, self.rate_error_rad_s


class Indi(AttitudeLaw):
    """Incremental nonlinear dynamic inversion: the measured acceleration and the actuators' pass one filter."""

    @dataclass(frozen=True)
    class Gains:
        attitude_per_s: float = 7.0
        rate_per_s: float = 18.0
        filter_per_s: float = 30.0
        second_filter_per_s: float = 150.0
        acceleration_share: float = 0.2

    def _start(self, airframe: Quadrotor, zeros: Array) -> None:
        self._filtered = zeros

    def _steer(
        self, attitude: Array, rate_rad_s: Array, slope_rad_s2: Array, reference: Reference, dt_s: float, step_s: Array
    ) -> tuple[Array, Array]:
        gains, speed, limit = self.gains, self.pace * AXIS_WEIGHT, MAX_DISTURBANCE_RAD_S2
        # The filter is linear, so filtering the difference is filtering each.
        unexplained = slope_rad_s2 - self.drive.mean_rad_s2
        self._filtered = self._filtered - np.expm1(-gains.second_filter_per_s * step_s) * (unexplained - self._filtered)
        growth = -np.expm1(-gains.filter_per_s * step_s) * (self._filtered - self.disturbance_rad_s2)
        self.disturbance_rad_s2 = clip(self.disturbance_rad_s2 + growth, -limit, limit)
        error = self.rate_error_rad_s + speed * gains.attitude_per_s * self.attitude_error_rad
        slope_error = self.drive.present_rad_s2 + self.disturbance_rad_s2 - reference.acceleration_rad_s2
        feedback = speed * gains.rate_per_s * error + gains.acceleration_share * AXIS_WEIGHT * slope_error
        return reference.preview_acceleration_rad_s2 - feedback - self.disturbance_rad_s2, self.rate_error_rad_s


class OnBoard(AttitudeLaw):
    """PX4's own loops fly the setpoint. This only measures them against the reference that the others follow."""

    @dataclass(frozen=True)
    class Gains:
        pass

    def _start(self, airframe: Quadrotor, zeros: Array) -> None:
        self._zeros = zeros

    def _steer(
        self, attitude: Array, rate_rad_s: Array, slope_rad_s2: Array, reference: Reference, dt_s: float, step_s: Array
    ) -> tuple[Array, Array]:
        rate_error, self.rate_error_rad_s = self.rate_error_rad_s, self._zeros  # its lag is no oscillation
        return self._zeros, rate_error
