"""A follower: once a second its guidance picks the roll and airspeed that are streamed to PX4."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from uav_rl_control.flight import radio
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.envelope import Fallback
from uav_rl_control.flight.lead import Orders
from uav_rl_control.flight.limits import AT_HEIGHT_M
from uav_rl_control.flight.pilot import Pilot, Signal
from uav_rl_control.flight.plane import PlanePilot
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import FOLLOWER_SIGNALS
from uav_rl_control.formation.actions import MAX_ROLL_RAD, response_s, slewed_m_s
from uav_rl_control.formation.guidance import Guidance
from uav_rl_control.formation.orbit import orbit_centre_m
from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.formation.state import DECISION_S, reward
from uav_rl_control.formation.tracks import Own, Track, caught_up
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.schema import SettingError

_SETTLED_S = 5.0
_LEADER_UNDER_WAY_M = 15.0
_PATIENCE_S = 0.3  # how long a decision waits for the leader's, which it should answer at once
_ABANDONED_S = 120.0
_NOWHERE = complex(math.nan, math.nan)


class FollowerPilot(PlanePilot):
    """With its leader silent it coasts, flying to its slot beside where the leader should be, and then loiters."""

    requests = (*Pilot.requests, "leave", "rejoin")

    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, FOLLOWER_SIGNALS)
        mission, scenario, plane = briefing.mission, self.scenario, self.plane
        self._as_in_paper = mission.controller == "paper"
        if self._as_in_paper and scenario.leader.airspeed_m_s != plane.trim_airspeed_m_s:
            cause = f"the paper's controller cannot change its airspeed, so this must be {plane.trim_airspeed_m_s:g}"
            raise SettingError("leader.airspeed_m_s", cause)
        self._guidance = self._classical = Guidance(plane, scenario.band_m, None)
        if mission.controller != "classical":
            network = QNetwork(mission.model, mission.controller, plane, scenario.band_m)
            self._guidance = Guidance(plane, scenario.band_m, network, filtered=not self._as_in_paper)
        self._setpoint_m_s = plane.trim_airspeed_m_s
        self._orders, self._mission_began_s = Orders(scenario), math.inf
        self._centre_m, self._following = _NOWHERE, False
        self._layer_m, self._usual_m_s = self.number * scenario.layer_m, np.array(math.nan)
        self._answered, self._decided_s, self._astray_s = math.nan, -math.inf, 0.0
        self._figures: list[Signal] = [(math.nan,) * 3] * 3

    def rehearse(self) -> None:
        super().rehearse()
        crowd = Track(*(np.full((1 + self.scenario.followers, 1), each) for each in (10j, 15 + 0j, *[0.0] * 7)))
        own = Own(Track(*(each[0] * 0.9 for each in crowd)), crowd.velocity_m_s[0], *np.ones((3, 1)))
        self._guidance.decide(own, crowd, np.array([50j]), np.array([_NOWHERE]), np.ones(1))

    def refusal(self, request: str) -> str | None:
        if request == "leave" and self.phase in (Phase.GATHERING, Phase.MISSION):
            return None
        if request == "rejoin" and self.phase is Phase.LOITERING and self.state:
            return self._hindrance(self.state)
        return f"not possible while {self.status}" if request in ("leave", "rejoin") else super().refusal(request)

    def _obey(self, request: str) -> None:
        if request == "leave":
            self._loiter("left on request")
        elif request == "rejoin":
            self._on_selected()
        else:
            super()._obey(request)

    def _on_selected(self) -> None:
        self._centre_m, self._following, self.in_position = _NOWHERE, False, False
        super()._on_selected()

    def _loiter(self, why: str) -> None:
        self._following, self._decided_s = False, -math.inf
        self.enter(Phase.LOITERING, f"{why}; call the rejoin service to follow again")

    def _hindrance(self, state: State) -> str | None:
        """Why the leader cannot be followed now, if it cannot."""
        leader = self.radio.neighbours.get(radio.LEADER)
        if not leader or self.clock.time_s - leader.sent_s > self.settings.leader_timeout_s:
            return "the leader went silent"
        if not leader.flying or leader.position_m[2] < _LEADER_UNDER_WAY_M:
            return "the leader is too low to follow"
        farthest_m = max(math.hypot(*each[:2]) for each in (leader.position_m, state.position_m))
        return "the fence is too near" if farthest_m > self.fence_m - self._guidance.loiter_radius_m else None

    def _guide(self, state: State) -> None:
        now_s, leader, hindrance = self.clock.time_s, self.radio.neighbours.get(radio.LEADER), self._hindrance(state)
        if leader and leader.said.stage == radio.FINISHED:
            self.hand_over(Mode.HOLD, Status(Phase.DONE, "mission over"))
        elif leader and self.phase is Phase.LOITERING and now_s - leader.sent_s > _ABANDONED_S:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, f"the leader was silent for {_ABANDONED_S:g} s"))
        elif leader and self.phase is Phase.LOITERING and not leader.flying and self.phase_s > _ABANDONED_S:
            self.hand_over(Mode.HOLD, Status(Phase.DONE, "the leader has landed"))
        elif hindrance and self._following:
            self._loiter(hindrance)
        elif self.phase is not Phase.LOITERING:
            self._following = not hindrance
            self._report(leader)
        for order in self._orders.due(now_s - self._mission_began_s):
            for request, number in (("leave", order.leave), ("rejoin", order.rejoin)):
                if number == self.number and self.refusal(request) is None:
                    self._obey(request)

        # A shared command is answered as it comes. Without one there is nothing to keep in step with.
        said = leader.said if leader and self._following and not math.isnan(leader.said.roll_command_rad) else None
        if (said and said.decision != self._answered) or now_s - self._decided_s > DECISION_S + _PATIENCE_S * bool(
            said
        ):
            self._decide(state, leader, now_s - self._decided_s)
            self._answered, self._decided_s = said.decision if said else math.nan, now_s

    def _report(self, leader: radio.Neighbour | None) -> None:
        if not (leader and self._following):
            self.enter(Phase.GATHERING, "circling until the leader flies")
        elif leader.said.stage == radio.ON_MISSION:
            self._mission_began_s = min(self._mission_began_s, self.clock.time_s)
            self.enter(Phase.MISSION, "following")
        elif self.phase is Phase.GATHERING:
            self.enter(Phase.GATHERING, "in position" if self.in_position else "joining the leader")

    def _take_place(self, leader: radio.Neighbour, offset_m: complex) -> complex:
        """Sets the height, and returns the slot. Until it is given one, it keeps its bearing outside the others."""
        scenario, slot = self.scenario, _NOWHERE
        radius_m, top_layer_m = sum(scenario.band_m) / 2, scenario.followers * scenario.layer_m
        if len(leader.table) == scenario.followers:
            east, north, layer_m = leader.table[self.number - 1]
            self._layer_m, top_layer_m = max(layer_m, self.number * scenario.layer_m), leader.table[-1, 2]
            if not self._as_in_paper:
                slot, others_m = complex(east, north), np.hypot(leader.table[:, 0], leader.table[:, 1])
                radius_m = float(np.fmax.reduce(others_m + scenario.spacing_m, initial=radius_m))
        if self._following:
            # Followers climb with the leader for as long as all fit under the ceiling, but never dive after it.
            base_m = max(scenario.height_m, min(leader.position_m[2], self.top_m - top_layer_m))
            self.height_command_m = base_m + self._layer_m
        return cmath.rect(radius_m, cmath.phase(offset_m)) if cmath.isnan(slot) else slot

    def _decide(self, state: State, leader: radio.Neighbour | None, since_s: float) -> None:
        now_s, band_m, track = self.clock.time_s, self.scenario.band_m, self.track(state)
        self._setpoint_m_s = float(
            slewed_m_s(self._setpoint_m_s, self.airspeed_command_m_s, min(since_s, 2 * DECISION_S))
        )
        known = (
            cmath.rect(max(self.airspeed_m_s, 1.0), self.heading_rad),
            MAX_ROLL_RAD,
            response_s(self.plane.airspeed_lag_s, slewed=1.0),
            self._setpoint_m_s - self.airspeed_m_s,
        )
        own = Own(Track(*(each[None] for each in track)), *(np.array([each]) for each in known))
        others = Track(*(each[:, None] for each in self.radio.tracks(now_s)))
        offset_m = complex(track.position_m - caught_up(others, own.wind_m_s)[0][radio.LEADER, 0])
        slot_m = self._take_place(leader, offset_m) if leader else 1j
        radius_m = self._guidance.loiter_radius_m
        if self._following:
            self._centre_m = _NOWHERE
        elif cmath.isnan(self._centre_m):
            self._centre_m = complex(orbit_centre_m(track, radius_m, self.fence_m - 1.5 * radius_m))

        guidance = self._guidance if self.envelope.step < Fallback.CLASSICAL else self._classical
        command, overridden, seen = guidance.decide(
            own, others, np.array([slot_m]), np.array([self._centre_m]), self._usual_m_s
        )
        self._usual_m_s = seen.usual_m_s if self._following else np.array(math.nan)
        self.roll_command_rad, self.airspeed_command_m_s = (float(each[0]) for each in command)
        error_m = abs(offset_m - slot_m) if self._following else math.nan
        if not (error_m < (band_m[1] - band_m[0]) / 2 and abs(track.height_m - self.height_command_m) < AT_HEIGHT_M):
            self._astray_s = now_s
        self.in_position = now_s - self._astray_s > _SETTLED_S
        shown = 1.0 if self._following else math.nan
        self._figures = [
            shown * np.array([abs(offset_m), seen.state.heading_rad[0], reward(seen.state, band_m)[0]]),
            (error_m, float(overridden[0]), now_s - leader.sent_s if leader else math.nan),
            (shown * slot_m.real, shown * slot_m.imag, self._layer_m),
        ]

    def _signals(self, state: State) -> Sequence[Signal]:
        return [*super()._signals(state), *self._figures]
