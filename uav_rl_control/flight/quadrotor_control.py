"""The quadrotor's control loop: state and wanted acceleration in; thrust, and torque, body rates or an attitude out."""

import numpy as np

from uav_rl_control.attitude.controllers import make_law
from uav_rl_control.attitude.pace import SAMPLE_S, Output, pace
from uav_rl_control.attitude.reference import CommandFilter
from uav_rl_control.attitude.thrust import ThrustLoop
from uav_rl_control.attitude.tracking import Target, figure_eight, track
from uav_rl_control.geometry.arrays import UP, Array, Mask
from uav_rl_control.geometry.rotations import body_up, from_yaw, heading_rad, integrate, multiply, pointing
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.scenario import FigureEight

POSITION_LOOP_S = 0.02  # it is ten times slower than the attitude loop, so it need not run on every sample
_ON_BOARD_RESPONSE_S = 0.27  # PX4's default attitude loop


class QuadrotorControl:
    """Takes over from the state it is given, without a bump, and keeps that heading. Any leading batch shape."""

    def __init__(
        self,
        airframe: Quadrotor,
        output: Output,
        state: State,
        airborne: bool,
        controller: str = "actor-critic",
        sample_s: float = SAMPLE_S,
    ) -> None:
        self.pace, self._on_board = pace(airframe, output), output == "attitude"
        self.attitude = make_law(controller, airframe, output, state.position_m.shape[:-1], sample_s)
        self.setpoint, self.yaw_rad = state.attitude, heading_rad(state.attitude)
        self._filter = CommandFilter(state.attitude, self.attitude.drive.preview_s, self.pace, output == "torque")
        self._period_s = max(POSITION_LOOP_S - sample_s / 2, 0.0)
        self._held_s = max(POSITION_LOOP_S - sample_s, 0.0) / 2  # how much older its output is, on average
        # How long a wanted acceleration takes to come about, sideways.
        self.response_s = self._held_s + (_ON_BOARD_RESPONSE_S if self._on_board else self._filter.response_s)
        self.thrust_loop = ThrustLoop(
            airframe, self.pace, self.response_s, state.velocity_m_s, body_up(state.attitude), airborne
        )
        self._aimed: tuple[Array, Array] | None = None  # the thrust, and the torque's authority at it
        self._unaimed_s, self._trusted = 0.0, np.array(True)

    def restrain(self, frozen: bool, classical: bool) -> None:
        self.attitude.frozen = self.thrust_loop.frozen = frozen
        if classical:
            self.attitude.become_classical()

    def turn(self, yaw_rad: Array) -> None:
        """The heading estimate jumped by this much. The vehicle did not, so the references follow."""
        self.yaw_rad, self.setpoint = self.yaw_rad + yaw_rad, multiply(from_yaw(yaw_rad), self.setpoint)
        self._filter.transform(lambda attitude: multiply(from_yaw(yaw_rad), attitude))

    def predict(self, state: State, dt_s: float) -> State:
        """Where the commands sent so far will have taken the vehicle, for when its state does not arrive."""
        velocity = state.velocity_m_s + dt_s * self.thrust_loop.expected_m_s2
        rate = state.rate_rad_s + self.attitude.expected_rate_change(dt_s)
        attitude = integrate(state.attitude, 0.5 * (state.rate_rad_s + rate), dt_s)
        return State(state.position_m + dt_s * velocity, velocity, attitude, rate)

    def follow(
        self, shape: FigureEight, centre_m: Array, time_s: float, state: State, speed_m_s: float
    ) -> tuple[Target, Array, Array]:
        """Where to be now, the acceleration to ask for, and how that will have changed by the time a tilt acts."""
        now, soon, later = (
            figure_eight(shape, centre_m, time_s + ahead_s)
            for ahead_s in (0.0, self.thrust_loop.lag_s + self._held_s, self.response_s)
        )
        target = now._replace(acceleration_m_s2=soon.acceleration_m_s2)
        acceleration = track(target, state.position_m, state.velocity_m_s, self.response_s, speed_m_s)
        return now, acceleration, later.acceleration_m_s2 - soon.acceleration_m_s2

    def due_s(self, dt_s: float) -> float:
        """The time that the position loop will cover on a sample dt_s from now, or zero if it will not run then."""
        since_s = self._unaimed_s + dt_s
        return since_s if since_s >= self._period_s or self._aimed is None else 0.0

    def advance(
        self, state: State, acceleration: Array, dt_s: float, airborne: Mask, trusted: Mask, change: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """acceleration and change are read only when due_s() says so.

        trusted is False across a gap or an estimator reset, from which nothing may be learned.
        """
        if since_s := self.due_s(dt_s):
            self._aimed = self._aim(state, acceleration, change, since_s, airborne, self._trusted & trusted)
            self._unaimed_s, self._trusted = 0.0, np.array(True)
        else:
            self._unaimed_s, self._trusted = self._unaimed_s + dt_s, self._trusted & trusted
        assert self._aimed
        (thrust, authority), learn = self._aimed, airborne & trusted & ~self.thrust_loop.saturated
        return thrust, self.point(state, self.setpoint, authority, dt_s, learn)

    def _aim(
        self, state: State, acceleration: Array, change: Array | float, dt_s: float, airborne: Mask, trusted: Mask
    ) -> tuple[Array, Array]:
        # On the ground a tilt would only tip the vehicle over, but the thrust that lifts it has to be found.
        free_axes = np.logical_or(airborne[..., None], UP, order="F")
        learn_axes, up = trusted[..., None] & free_axes, body_up(state.attitude)
        thrust, wanted_up = self.thrust_loop.advance(
            acceleration * free_axes, change, state.velocity_m_s, up, dt_s, learn_axes
        )
        self.setpoint = pointing(wanted_up, self.yaw_rad)
        return thrust, self.thrust_loop.curve.authority(thrust)

    def point(self, state: State, setpoint: Array, authority: Array, dt_s: float, learn: Mask) -> Array:
        """The attitude loop alone."""
        self.setpoint, reference = setpoint, self._filter.advance(setpoint, dt_s)
        command = self.attitude.advance(state.attitude, state.rate_rad_s, reference, authority, dt_s, learn)
        return setpoint if self._on_board else command
