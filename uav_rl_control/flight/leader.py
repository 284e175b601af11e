"""The leader: circles until its followers are in position, then flies its script or random roll commands."""

from uav_rl_control.flight import radio
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.lead import Lead
from uav_rl_control.flight.limits import AT_HEIGHT_M
from uav_rl_control.flight.pilot import Pilot
from uav_rl_control.flight.plane import PlanePilot
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.px4.clock import Tick
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.formation import SHAPES

_GATHER_TIMEOUT_S = 240.0
_UNDER_WAY_M = 10.0


class LeaderPilot(PlanePilot):
    """An external leader is flown by PX4 or a pilot: this then only broadcasts it, and commands nothing."""

    requests = (*Pilot.requests, *SHAPES)

    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing)
        self._external = self.scenario.leader.roll_deg == "external"
        self.lead = self._fresh_lead()
        self._landed = False

    def _fresh_lead(self) -> Lead:
        return Lead(self.scenario, self.radio, self.fence_m, self.top_m - self.scenario.height_m)

    def refusal(self, request: str) -> str | None:
        return None if request in SHAPES else super().refusal(request)

    def _obey(self, request: str) -> None:
        if request in SHAPES:
            self.lead.roster.shape = request
        elif self._external:
            self.enter(Phase.GATHERING, "waiting for PX4 to fly the leader")
        else:
            super()._obey(request)

    def _on_selected(self) -> None:
        self.lead = self._fresh_lead()
        super()._on_selected()

    def _stand_by(self) -> None:
        if not self._external:
            super()._stand_by()
        elif self.phase is Phase.READY or (self._landed and self.autopilot.armed):
            self._landed = False
            self._obey("start")

    def _fly(self, state: State, tick: Tick) -> None:
        if self._external and self.phase is Phase.MISSION and not self.autopilot.armed:
            self._landed = True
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
        elif self.phase in (Phase.GATHERING, Phase.MISSION):
            lead = self.lead
            lead.advance(self.track(state), self.clock.time_s, self.phase_s if self.phase is Phase.MISSION else None)
            self.roll_command_rad, self.decision, self.table = lead.roll_rad, lead.decision, lead.table

    def _gather(self, state: State) -> None:
        placed = self.lead.placed(radio.ENGAGED if self.briefing.mission_only else radio.IN_POSITION)
        height = state.position_m[2]
        at_height = height > _UNDER_WAY_M if self._external else abs(height - self.height_command_m) < AT_HEIGHT_M
        if at_height and placed == self.scenario.followers:
            self.enter(Phase.MISSION, "formed up")
        elif self.in_control and self.phase_s > _GATHER_TIMEOUT_S + 10 * self.scenario.followers:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "the followers did not form up"))
        elif at_height:
            self.enter(Phase.GATHERING, f"{placed} of {self.scenario.followers} followers in position")
