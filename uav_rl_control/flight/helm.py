"""A quadrotor's control loops over one spell of control: their set-up, their health, and flying on through a gap."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from uav_rl_control.attitude.actor_critic import lasting
from uav_rl_control.attitude.pace import Output
from uav_rl_control.flight.briefing import Briefing, Weights
from uav_rl_control.flight.envelope import Fallback, OscillationMeter, Reading
from uav_rl_control.flight.lookout import Lookout
from uav_rl_control.flight.pilot import Signal
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.flight.steering import Steering
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import tilt_rad
from uav_rl_control.px4.estimate import State

_SLOWER_LINK_S = 0.006  # less than this is within what a round trip is measured to
_SHORTEST_STEP_S, _LONGEST_COAST_STEP_S = 0.004, 0.03


class Helm:
    def __init__(
        self,
        briefing: Briefing,
        lookout: Lookout,
        state: State,
        airborne: bool,
        weights: Weights | None,
        sample_s: float,
        round_trip_s: float,
    ) -> None:
        mission, self._settings, self._lookout = briefing.mission, briefing.settings, lookout
        airframe = mission.airframe
        if round_trip_s > airframe.delay_s + _SLOWER_LINK_S:  # the gains would ring on it
            airframe = dataclasses.replace(airframe, delay_s=round_trip_s)
        self.control = control = QuadrotorControl(
            airframe, cast(Output, briefing.output), state, airborne, mission.controller, sample_s
        )
        if weights:
            control.attitude.restore({name: np.array(each) for name, each in weights.items()})
        self.restrain(Fallback.NONE)
        guidance = lookout.guidance(state, control.pace, control.response_s)
        self.steering = Steering(control, guidance, lookout.safe_speed_m_s(math.inf), mission.scenario.speed_m_s)
        self._oscillation = OscillationMeter()
        self.coasted: tuple[float, State] | None = None  # for how long, and to where

    @property
    def weights(self) -> Weights:
        return {name: each.tolist() for name, each in lasting(self.control.attitude.weights).items()}

    def restrain(self, step: Fallback) -> None:
        frozen = step >= Fallback.FROZEN or self._settings.weights == "frozen"
        self.control.restrain(frozen, step >= Fallback.CLASSICAL)

    def coast(self, last: State, blind_s: float) -> tuple[State, float] | None:
        """The model's next state, and its step. None once the state has timed out."""
        if blind_s >= self._settings.state_timeout_s + 2 * _LONGEST_COAST_STEP_S:
            return None
        coasted_s, state = self.coasted or (0.0, last)
        dt_s = min(max(blind_s - coasted_s, _SHORTEST_STEP_S), _LONGEST_COAST_STEP_S)
        self.coasted = coasted_s + dt_s, self.control.predict(state, dt_s)
        return self.coasted[1], dt_s

    def resume(self, dt_s: float) -> float:
        """The part of a sample's step that was not coasted."""
        coasted_s, self.coasted = self.coasted[0] if self.coasted else 0.0, None
        return max(dt_s - coasted_s, _SHORTEST_STEP_S)

    def readings(self, state: State, dt_s: float) -> Iterator[Reading]:
        settings = self._settings
        yield Reading("tilt", math.degrees(tilt_rad(state.attitude)), settings.max_tilt_deg, "°")
        yield Reading("rate", math.degrees(norm(state.rate_rad_s)), settings.max_rate_deg_s, "°/s")
        if not settings.shadow:
            oscillation = self._oscillation.advance(self.control.attitude.rate_error_rad_s, dt_s)
            yield Reading("oscillation", math.degrees(oscillation), settings.max_oscillation_deg_s, "°/s")

    def signals(self, state: State) -> Sequence[Signal]:
        """In the order of QUADROTOR_SIGNALS."""
        law = self.control.attitude
        return (
            state.position_m - self.steering.target_m,
            law.attitude_error_rad,
            law.utility,
            law.rate_actor_rad_s,
            law.disturbance_rad_s2,
            law.weight_norms,
            self.control.thrust_loop.disturbance_m_s2,
            law.effectiveness,
            *self._lookout.signals(self.steering.guidance),
        )
