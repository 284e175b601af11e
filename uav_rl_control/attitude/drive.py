"""Turns an angular acceleration into torque or body rates, and models what those commands have done since."""

from abc import ABC, abstractmethod

import numpy as np

from uav_rl_control.attitude.delay import ActuatorModel, Lag
from uav_rl_control.attitude.pace import GYRO_LAG_S, Output
from uav_rl_control.geometry.arrays import Array, clip, columns, cross, scaled
from uav_rl_control.settings.airframe import Quadrotor

MAX_TORQUE = np.array([0.5, 0.5, 0.3])  # beyond this PX4's allocator no longer delivers what is asked
MAX_RATE_RAD_S = np.array([3.5, 3.5, 1.5])
_RATE_LAG_SHARES = np.array([1.0, 1.0, 3.0])  # PX4's yaw loop is slower than the other two


class Drive(ABC):
    """The accelerations are those of the airframe as its file describes it, with nothing else acting on it."""

    def __init__(self, airframe: Quadrotor, lag_s: float, batch: tuple[int, ...]) -> None:
        self.delay_s, self.preview_s = airframe.delay_s + GYRO_LAG_S, airframe.delay_s + lag_s
        self.delayed_share = airframe.delay_s / self.preview_s
        zeros = columns(batch)
        self._actuator = ActuatorModel(self.delay_s, lag_s, zeros)
        # Over the last sample; as the gyro shows it now; and when a command sent now begins to show.
        self.mean_rad_s2 = self.present_rad_s2 = self.coming_rad_s2 = zeros
        self.unsaturated = zeros == 0

    def advance(self, rate_rad_s: Array, dt_s: float) -> None:
        self.mean_rad_s2 = self._actuator.hold(dt_s)
        self.present_rad_s2, self.coming_rad_s2 = self._actuator.output, self._actuator.undelayed.output

    @abstractmethod
    def send(self, acceleration_rad_s2: Array, rate_rad_s: Array, authority: Array) -> Array:
        """rate_rad_s is the rate expected when the command acts; authority is the torque scale over that in hover."""

    @abstractmethod
    def flown(self, command: Array, rate_rad_s: Array, authority: Array) -> None:
        """In a replay, the command that reached the vehicle in place of the one just sent."""


class TorqueDrive(Drive):
    def __init__(self, airframe: Quadrotor, batch: tuple[int, ...]) -> None:
        super().__init__(airframe, airframe.motor_lag_s, batch)
        self._inertia, self._scale = np.array(airframe.inertia_kg_m2), np.array(airframe.torque_scale_rad_s2)
        self._yaw_to_roll = np.array([airframe.yaw_to_roll_rad_s2, 0.0, 0.0])

    def send(self, acceleration_rad_s2: Array, rate_rad_s: Array, authority: Array) -> Array:
        gyroscopic = self._gyroscopic(rate_rad_s)
        wanted = (acceleration_rad_s2 + gyroscopic) / authority[..., None]
        yaw = clip(wanted[..., 2] / self._scale[..., 2], -MAX_TORQUE[2], MAX_TORQUE[2])
        torque = clip((wanted - scaled(self._yaw_to_roll, yaw)) / self._scale, -MAX_TORQUE, MAX_TORQUE)
        self.unsaturated, self._actuator.command = (
            np.abs(torque) < MAX_TORQUE,
            self._gives(torque, authority) - gyroscopic,
        )
        return torque

    def flown(self, command: Array, rate_rad_s: Array, authority: Array) -> None:
        self._actuator.command = self._gives(command, authority) - self._gyroscopic(rate_rad_s)

    def _gives(self, torque: Array, authority: Array) -> Array:
        return (torque * self._scale + scaled(self._yaw_to_roll, torque[..., 2])) * authority[..., None]

    def _gyroscopic(self, rate_rad_s: Array) -> Array:
        return cross(rate_rad_s, self._inertia * rate_rad_s) / self._inertia


class RateDrive(Drive):
    """PX4's rate loop accelerates by the rate error over its time constant, so that is the error to ask for."""

    def __init__(self, airframe: Quadrotor, batch: tuple[int, ...]) -> None:
        lag_s = airframe.motor_lag_s / 2  # the loop's derivative term hides the rest
        super().__init__(airframe, lag_s, batch)
        self._rate_lag_s = airframe.rate_lag_s * _RATE_LAG_SHARES
        self._feedback = Lag(lag_s, columns(batch))
        self._rates_rad_s: tuple[Array, Array] | None = None  # at the first sample, and at the last

    def advance(self, rate_rad_s: Array, dt_s: float) -> None:
        first, last = self._rates_rad_s or (rate_rad_s, rate_rad_s)
        self._rates_rad_s, actuator = (first, rate_rad_s), self._actuator
        mean = actuator.hold(dt_s) - self._feedback.advance(0.5 * (last + rate_rad_s) - first, dt_s)
        self.mean_rad_s2 = mean / self._rate_lag_s
        self.present_rad_s2 = (actuator.output - self._feedback.output) / self._rate_lag_s
        coming = actuator.undelayed.output - self._feedback.output - 0.5 * self.delay_s * self.present_rad_s2
        self.coming_rad_s2 = coming / (self._rate_lag_s + 0.5 * self.delay_s)

    def send(self, acceleration_rad_s2: Array, rate_rad_s: Array, authority: Array) -> Array:
        command = clip(rate_rad_s + self._rate_lag_s * acceleration_rad_s2, -MAX_RATE_RAD_S, MAX_RATE_RAD_S)
        self.unsaturated = np.abs(command) < MAX_RATE_RAD_S
        self.flown(command, rate_rad_s, authority)
        return command

    def flown(self, command: Array, rate_rad_s: Array, authority: Array) -> None:
        assert self._rates_rad_s
        self._actuator.command = command - self._rates_rad_s[0]


def make_drive(airframe: Quadrotor, output: Output, batch: tuple[int, ...]) -> Drive:
    return (TorqueDrive if output == "torque" else RateDrive)(airframe, batch)
