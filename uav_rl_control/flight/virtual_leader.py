"""A leader that exists only on the radio, so that a team can start with one plane."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from uav_rl_control.flight import radio
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.lead import Lead
from uav_rl_control.flight.limits import limits_m
from uav_rl_control.flight.program import Packet
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.formation.state import turn_rate_rad_s
from uav_rl_control.formation.tracks import Track
from uav_rl_control.geometry.geodesy import to_geodetic
from uav_rl_control.settings.schema import SettingError

_ROLL_LAG_S, _WIND_LAG_S = 0.5, 20.0
_LONGEST_STEP_S = 1.0


class VirtualLeader:
    """It starts over the origin, and drifts with the wind that its followers measure, so that they can keep up."""

    def __init__(self, briefing: Briefing) -> None:
        scenario = self._scenario = briefing.mission.scenario
        if scenario.leader.roll_deg == "external":
            raise SettingError("leader.roll_deg", "is external, but no PX4 flies a virtual leader; give it a script")
        self.topics = topics = VehicleTopics(briefing.namespace, "leader", briefing.release)
        self.trigger, self.inputs, self.outputs = topics.radio_in, [topics.radio_in], [topics.radio_out, topics.status]
        self._origin, (fence_m, top_m) = briefing.settings.origin, limits_m(briefing)
        self._radio = radio.Radio(radio.LEADER, scenario.followers, self._origin)
        self.lead = Lead(scenario, self._radio, fence_m, top_m - scenario.height_m)
        self.status = Status(Phase.WAITING)
        self.position_m = self._wind_m_s = 0j
        self._yaw_rad = self._roll_rad = 0.0
        self._time_s = self._broadcast_s = -math.inf
        self._began_s: float | None = None

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
        scenario, lead, now_s = self._scenario, self.lead, now_ns * 1e-9
        dt_s, self._time_s = min(now_s - self._time_s, _LONGEST_STEP_S), now_s
        for _, payload in inbox:
            self._radio.hear(payload, now_s, math.nan)
        velocity, decision = self._fly(dt_s), lead.decision
        if self._began_s is None and lead.placed() == scenario.followers:
            self._began_s = now_s
        mission_s = None if self._began_s is None else now_s - self._began_s
        own = self.position_m, velocity, self._roll_rad, lead.roll_rad, scenario.height_m, 0.0, 0.0, 0.0, 0.0
        lead.advance(Track(*map(np.array, own)), now_s, mission_s)

        stage, status = radio.ON_MISSION, Status(Phase.MISSION, "formed up")
        if mission_s is None:
            stage, status = radio.ENGAGED, Status(Phase.GATHERING, "circling until the followers are in position")
        elif mission_s > scenario.duration_s:
            stage, status = radio.FINISHED, Status(Phase.DONE, "mission over")
        packets, self.status = [(self.topics.status, status.pack())] * (status != self.status), status
        if now_s - self._broadcast_s >= 1 / scenario.link.rate_hz - dt_s / 2 or decision != lead.decision:
            self._broadcast_s = now_s
            place = to_geodetic(self._origin, np.array([self.position_m.real, self.position_m.imag, scenario.height_m]))
            motion = velocity.real, velocity.imag, 0.0, self._yaw_rad, scenario.leader.airspeed_m_s, self._roll_rad
            command = lead.roll_rad if scenario.leader.shares_command else math.nan
            said = radio.Broadcast(
                radio.LEADER, stage, 1.0, lead.decision, math.nan, *place, *motion, command, 0.0, 0.0
            )
            packets.append((self.topics.radio_out, self._radio.pack(said, lead.table)))
        return packets

    def _fly(self, dt_s: float) -> complex:
        winds = [
            complex(said.east_m_s, said.north_m_s) - cmath.rect(said.airspeed_m_s, said.yaw_rad)
            for said in (each.said for each in self._radio.neighbours.values())
            if said.stage >= radio.LOITERING
        ]
        self._wind_m_s += sum(wind - self._wind_m_s for wind in winds) / max(len(winds), 1) * dt_s / _WIND_LAG_S
        airspeed = self._scenario.leader.airspeed_m_s
        self._roll_rad += (self.lead.roll_rad - self._roll_rad) * -math.expm1(-dt_s / _ROLL_LAG_S)
        self._yaw_rad = (self._yaw_rad + dt_s * float(turn_rate_rad_s(np.array(self._roll_rad), airspeed))) % math.tau
        velocity = self._wind_m_s + cmath.rect(airspeed, self._yaw_rad)
        self.position_m += dt_s * velocity
        return velocity
