"""The leader: circles until its followers are in position, then flies its script or random roll commands."""

import bisect
import math

import numpy as np

from uav_rl_control.flight import radio
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.plane import AT_HEIGHT_M, CIRCLING_ROLL_RAD, PlanePilot
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.formation.episodes import random_roll_rad
from uav_rl_control.formation.state import DECISION_S
from uav_rl_control.px4.clock import Tick
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State

_GATHER_TIMEOUT_S = 240.0
_UNDER_WAY_M = 10.0


class LeaderPilot(PlanePilot):
    """An external leader is flown by PX4 or a pilot: this then only broadcasts it, and commands nothing."""

    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing)
        self._script = self.scenario.leader.roll_deg
        self._external = self._script == "external"
        self._rng = np.random.default_rng([self.scenario.seed, 1])
        self._decided_s = -math.inf

    def _obey(self, request: str) -> None:
        if self._external:
            self.enter(Phase.GATHERING, "waiting for PX4 to fly the leader")
        else:
            super()._obey(request)

    def _stand_by(self) -> None:
        if not self._external:
            super()._stand_by()
        elif self.phase is Phase.READY:
            self._obey("start")

    def _fly(self, state: State, tick: Tick) -> None:
        if self._external and self.phase is Phase.MISSION and not self.autopilot.armed:
            self.enter(Phase.DONE, "the leader has landed")
        super()._fly(state, tick)

    def _guide(self, state: State) -> None:
        if self.phase is Phase.GATHERING:
            self._gather(state)
        if self.phase is Phase.MISSION and self.phase_s > self.scenario.duration_s and not self.briefing.mission_only:
            if self._external:
                self.enter(Phase.DONE, "mission over")
            else:
                self.hand_over(Mode.HOLD, Status(Phase.DONE, "mission over"))
        elif self.clock.time_s - self._decided_s >= DECISION_S:
            self._decided_s = max(self._decided_s + DECISION_S, self.clock.time_s - 0.1)
            self.decision += 1
            if self.phase is Phase.MISSION and self._script == "random":
                self.roll_command_rad = float(random_roll_rad(self._rng, np.array(self.roll_command_rad)))
        if self.phase is Phase.MISSION and not isinstance(self._script, str):
            begun = bisect.bisect_right(self._script, (self.phase_s, math.inf))
            self.roll_command_rad = math.radians(self._script[begun - 1][1]) if begun else 0.0

    def _gather(self, state: State) -> None:
        self.roll_command_rad = CIRCLING_ROLL_RAD
        needed = radio.ENGAGED if self.briefing.mission_only else radio.IN_POSITION
        placed = sum(other.said.stage >= needed for other in self.neighbours.values())
        height = state.position_m[2]
        at_height = height > _UNDER_WAY_M if self._external else abs(height - self.height_command_m) < AT_HEIGHT_M
        if at_height and placed == self.scenario.followers:
            self.roll_command_rad, self._decided_s = 0.0, -math.inf
            self.enter(Phase.MISSION, "formed up")
        elif self.in_control and self.phase_s > _GATHER_TIMEOUT_S + 10 * self.scenario.followers:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "the followers did not form up"))
        elif at_height:
            self.enter(Phase.GATHERING, f"{placed} of {self.scenario.followers} followers in position")
