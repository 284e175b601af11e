"""Chooses a quadrotor's acceleration: to a goal, along a figure, or after a stream. The barrier has the last word."""

import numpy as np

from uav_rl_control.attitude.tracking import MAX_ACCELERATION_M_S2, track
from uav_rl_control.avoidance.critic import DANGER_M
from uav_rl_control.avoidance.guidance import Guidance
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.flight.stream import Stream
from uav_rl_control.geometry.arrays import LEVEL, UP, Array, dot, limit_norm, norm, unit
from uav_rl_control.geometry.rotations import body_up, heading_rad
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.scenario import FigureEight

_UNCHANGED_M_S2, _SPEED_LIMIT_PER_S = 1e-3, 2.0


class Steering:
    def __init__(self, control: QuadrotorControl, guidance: Guidance, safe_speed_m_s: float, speed_m_s: float) -> None:
        self.control, self.guidance = control, guidance
        self._safe_speed_m_s, self._stream_speed_m_s = safe_speed_m_s, min(speed_m_s, safe_speed_m_s)
        self.target_m = np.zeros(3)
        self._wanted: tuple[Array, Array | float] = np.zeros(3), 0.0  # the acceleration, and its coming change
        self.stream: Stream | None = None
        self._laps: tuple[FigureEight, Array, float] | None = None  # with its centre, and when it began

    def stop(self) -> None:
        """Fly to the goal again."""
        self.stream = self._laps = None

    def lap(self, shape: FigureEight, centre_m: Array, now_s: float) -> None:
        self._laps = self._laps or (shape, centre_m, now_s)

    def hear(self, state: State, position_m: Array | None, attitude: Array | None, now_s: float) -> None:
        """A streamed pose, of whose attitude only the heading counts, or a streamed attitude alone."""
        up, stream = None, self.stream
        if attitude is not None:
            self.control.yaw_rad = heading_rad(attitude)
            up = body_up(unit(attitude)) if position_m is None else None
        if stream and (stream.up is None) != (up is None):
            stream = None
        if position_m is None:
            position_m = stream.position_m if stream else state.position_m
        self.stream, self._laps = stream or Stream(position_m, up, now_s, self._stream_speed_m_s), None
        self.stream.hear(position_m, up, now_s)

    def advance(
        self, state: State, goal_m: Array, speed_m_s: float, now_s: float, dt_s: float, airborne: bool, trusted: bool
    ) -> tuple[Array, Array]:
        if since_s := self.control.due_s(dt_s):
            self._choose(state, goal_m, speed_m_s, now_s, since_s)
        acceleration, change = self._wanted
        return self.control.advance(state, acceleration, dt_s, np.array(airborne), np.array(trusted), change)

    def _choose(self, state: State, goal_m: Array, speed_m_s: float, now_s: float, dt_s: float) -> None:
        control, guidance, velocity = self.control, self.guidance, state.velocity_m_s
        control.attitude.too_near, self.target_m = guidance.clearance_m < DANGER_M, goal_m
        if self._laps:
            shape, centre_m, began_s = self._laps
            target, wanted, change = control.follow(shape, centre_m, now_s - began_s, state, self._safe_speed_m_s)
            self.target_m, self._wanted = target.position_m, (guidance.guard(wanted, velocity), change)
        elif self.stream:
            self._wanted = self._follow(self.stream, state, now_s), 0.0
        else:
            self._wanted = guidance.acceleration(goal_m - state.position_m, velocity, speed_m_s, dt_s), 0.0

    def _follow(self, stream: Stream, state: State, now_s: float) -> Array:
        control, target, velocity = self.control, stream.target(now_s), state.velocity_m_s
        if stream.up is None:
            self.target_m = target.position_m
            wanted = track(target, state.position_m, velocity, control.response_s, self._stream_speed_m_s)
            return self.guidance.guard(wanted, velocity)
        self.target_m = state.position_m * LEVEL + target.position_m * UP
        climb = track(
            target._replace(position_m=self.target_m), state.position_m, velocity * UP, control.response_s, 1.5
        )
        wanted = control.thrust_loop.leaning(stream.up, velocity) + climb
        # A tilt that is held gathers speed, and the barrier can only stop what is slow enough for its sensors.
        room = _SPEED_LIMIT_PER_S * control.pace * (self._safe_speed_m_s - norm(velocity))
        wanted = wanted - unit(velocity) * max(float(dot(wanted, unit(velocity)) - room), 0.0)
        # The barrier works within a smaller acceleration than a user may ask for in the open.
        gentle = limit_norm(wanted, MAX_ACCELERATION_M_S2)
        safe = self.guidance.guard(gentle, velocity)
        return wanted if norm(safe - gentle) < _UNCHANGED_M_S2 else safe
