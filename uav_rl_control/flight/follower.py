"""A follower: once a second the Q-network picks the roll and airspeed that are streamed to PX4."""

import math
from collections.abc import Sequence

import numpy as np

from uav_rl_control.flight import radio
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.envelope import Fallback
from uav_rl_control.flight.pilot import Signal
from uav_rl_control.flight.plane import AT_HEIGHT_M, CIRCLING_ROLL_RAD, PlanePilot
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import FOLLOWER_SIGNALS
from uav_rl_control.formation.classical import guide
from uav_rl_control.formation.q_network import REACH_M, QNetwork
from uav_rl_control.formation.state import DECISION_S, Aircraft, Relative, outside_band_m, relative, reward
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State

_SETTLED_S = 5.0
_LEADER_UNDER_WAY_M = 15.0
_PATIENCE_S = 0.3  # how long a decision waits for the leader's, which it should answer at once


class FollowerPilot(PlanePilot):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, FOLLOWER_SIGNALS)
        mission = briefing.mission
        self._network = (
            QNetwork(mission.model, self.plane, self.scenario.band_m) if mission.controller == "dqn" else None
        )
        self._relative: Relative | None = None
        self._answered, self._decided_s, self._astray_s = math.nan, -math.inf, 0.0

    def rehearse(self) -> None:
        super().rehearse()
        if self._network:
            self._network.decide(Relative(*np.ones(len(Relative._fields))))

    def _guide(self, state: State) -> None:
        now_s, leader = self.clock.time_s, self.neighbours.get(radio.LEADER)
        flying = leader and leader.said.stage >= radio.AIRBORNE and leader.position_m[2] > _LEADER_UNDER_WAY_M
        if leader and now_s - leader.heard_s > self.settings.leader_timeout_s:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "the leader went silent"))
        elif leader and (leader.said.stage == radio.FINISHED or (self.phase is Phase.MISSION and not flying)):
            self.hand_over(Mode.HOLD, Status(Phase.DONE, "mission over"))
        elif leader and flying:
            self._follow(state, leader)
        else:
            self.roll_command_rad = CIRCLING_ROLL_RAD
            self.enter(Phase.GATHERING, "circling until the leader flies")

    def _follow(self, state: State, leader: radio.Neighbour) -> None:
        now_s, scenario = self.clock.time_s, self.scenario
        # The scenario's height is a floor: followers climb with the leader, but never dive after it.
        self.height_command_m = max(scenario.height_m, leader.position_m[2]) + self.number * scenario.layer_m
        if leader.said.decision != self._answered or now_s - self._decided_s > DECISION_S + _PATIENCE_S:
            self._answered, self._decided_s = leader.said.decision, now_s
            self._relative = seen = self._see(state, leader)
            if (
                self._network
                and self.envelope.step < Fallback.CLASSICAL
                and seen.distance_m < scenario.band_m[1] + REACH_M
            ):
                command = self._network.decide(seen)
            else:
                command = guide(seen, scenario.band_m, self.plane)
            self.roll_command_rad, self.airspeed_command_m_s = map(float, command)
            if (
                outside_band_m(seen.distance_m, scenario.band_m)
                or abs(state.position_m[2] - self.height_command_m) > AT_HEIGHT_M
            ):
                self._astray_s = now_s
            self.in_position = now_s - self._astray_s > _SETTLED_S
        if leader.said.stage == radio.ON_MISSION:
            self.enter(Phase.MISSION, "following")
        elif self.phase is Phase.GATHERING:
            self.enter(Phase.GATHERING, "in position" if self.in_position else "joining the leader")

    def _see(self, state: State, leader: radio.Neighbour) -> Relative:
        """The leader's motion through the air is its ground velocity less this aircraft's own wind.

        Compass and airspeed errors then cancel out of the relative velocity.
        """
        airspeed = self.airspeed_m_s
        own_air = airspeed * np.array([math.cos(self.yaw_rad), math.sin(self.yaw_rad)])
        east, north = leader.velocity_m_s[:2] - state.velocity_m_s[:2] + own_air
        position = leader.position_at(self.clock.time_s)
        ahead = [position[0], position[1], math.atan2(north, east), leader.said.roll_rad, math.hypot(east, north)]
        own = [state.position_m[0], state.position_m[1], self.yaw_rad, self.roll_rad, airspeed]
        return relative(Aircraft(*np.array(ahead)), Aircraft(*np.array(own)), np.array(leader.said.roll_command_rad))

    def _signals(self, state: State) -> Sequence[Signal]:
        seen = self._relative
        signal = [seen.distance_m, seen.heading_rad, reward(seen, self.scenario.band_m)] if seen else [math.nan] * 3
        return [*super()._signals(state), np.array(signal)]
