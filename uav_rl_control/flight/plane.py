"""What leader and follower share: taking off in turn, keeping to a layer, the radio, and both routes to PX4."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from uav_rl_control.flight import radio
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.compass import Compass
from uav_rl_control.flight.energy import EnergyHold, climb_rate_m_s
from uav_rl_control.flight.envelope import Reading
from uav_rl_control.flight.limits import AT_HEIGHT_M, limits_m
from uav_rl_control.flight.pilot import Pilot, Signal
from uav_rl_control.flight.preflight import Finding
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import PLANE_SIGNALS
from uav_rl_control.formation.tracks import Track
from uav_rl_control.geometry.arrays import UP, Array
from uav_rl_control.geometry.geodesy import Geodetic, to_enu, to_geodetic
from uav_rl_control.geometry.rotations import to_euler
from uav_rl_control.px4.clock import Tick
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.setpoints import LATERAL, plane_attitude, plane_lateral
from uav_rl_control.settings.mission import FormationMission

TAKEOFF_HEIGHT_M = 20.0
_NEARBY_M = 150.0  # within this, aircraft keep a layer apart
_RUNWAY_ZONE_M = 300.0
_LAYER_SHARE = 0.85  # leaves room for height errors before neighbours on their own layers hold each other back
_LOWEST_M, _ORIGIN_TOLERANCE_M = 8.0, 15.0
_CONTROL_S = 0.035
_MAX_AIRSPEED_CHANGE_M_S2 = 5.0
_UNKNOWN_ERROR_M = 100.0
_TWIN_S = 5.0
_ALIGNING_S = 3.0  # PX4 will arm a second or two before its heading is aligned, while that is still 90° out
_GUIDED_PHASES = (Phase.GATHERING, Phase.MISSION, Phase.LOITERING)


class PlanePilot(Pilot):
    """The map frame is anchored by latitude and longitude, so every aircraft shares it."""

    def __init__(self, briefing: Briefing, signals: tuple[str, ...] = ()) -> None:
        mission: FormationMission = briefing.mission
        self.scenario, self.plane = mission.scenario, mission.airframe
        self.number = self.scenario.vehicles.index(briefing.vehicle)
        super().__init__(briefing, PLANE_SIGNALS + signals, ("AirspeedValidated",), ("SensorGps",))
        self.outputs.append(self.topics.radio_out)
        self._energy = None if briefing.route is LATERAL else EnergyHold(self.plane, self.plane.trim_airspeed_m_s)
        self.radio = radio.Radio(self.number, self.scenario.followers, self.settings.origin)
        self.roll_command_rad, self.airspeed_command_m_s = 0.0, self.scenario.leader.airspeed_m_s
        self.height_command_m = self.scenario.height_m + self.number * self.scenario.layer_m
        self.roll_rad = self._yaw_rad = self.heading_rad = self.airspeed_m_s = 0.0
        self._compass = Compass()
        self.fence_m, self.top_m = limits_m(briefing)
        self.decision, self.table = 0, np.zeros((0, 3))
        self.in_position = False
        self._controlled_s = self._broadcast_s = -math.inf
        self._took_off_s: float | None = None

    @property
    def hold_altitude_m(self) -> float:
        return self.settings.origin_altitude_m + min(self.height_command_m, self.top_m)

    def _sense_airspeed(self, dt_s: float) -> None:
        """A reading can fall by half for a moment, which no plane can. Without one, PX4 flies by its trim too.

        It is the calibrated airspeed, as PX4's setpoint is: in thin air the true one would ask for too much.
        """
        measured = float(self.autopilot.latest["AirspeedValidated"]["calibrated_airspeed_m_s"])
        change = (measured if math.isfinite(measured) else self.airspeed_command_m_s) - self.airspeed_m_s
        limit = _MAX_AIRSPEED_CHANGE_M_S2 * dt_s if self.in_control else math.inf
        self.airspeed_m_s += min(max(change, -limit), limit)

    def _errors_m(self) -> tuple[float, float]:
        position = self.autopilot.latest["VehicleLocalPosition"]
        level, upright = (float(np.fmin(abs(position[key]), _UNKNOWN_ERROR_M)) for key in ("eph", "epv"))
        return level, upright

    def track(self, state: State) -> Track:
        (east, north, up), velocity = state.position_m.tolist(), state.velocity_m_s.tolist()
        level = complex(east, north), complex(*velocity[:2]), self.roll_rad, self.roll_command_rad
        return Track(*map(np.array, (*level, up, velocity[2], *self._errors_m(), 0.0)))

    def _listen(self) -> dict[Topic, Callable[[bytes], None]]:
        return {self.topics.radio_in: self._on_radio}

    def _on_radio(self, payload: bytes) -> None:
        self.radio.hear(payload, self.clock.time_s, self.autopilot.gps_time_s)

    def _locate(self, local: State, tick: Tick) -> State:
        position = self.autopilot.latest["VehicleLocalPosition"]
        reference = Geodetic(float(position["ref_lat"]), float(position["ref_lon"]), float(position["ref_alt"]))
        if not all(map(math.isfinite, reference)):
            return local
        return local._replace(position_m=to_enu(self.settings.origin, to_geodetic(reference, local.position_m)))

    def _own_findings(self, state: State) -> Iterator[Finding]:
        position = self.autopilot.latest["VehicleLocalPosition"]
        if not (position["xy_global"] and position["z_global"]):
            yield Finding("origin", False, "waiting for a global position")
            return
        # Heights are measured from the origin, so a wrong one would fly the plane into the ground.
        reference = Geodetic(float(position["ref_lat"]), float(position["ref_lon"]), float(position["ref_alt"]))
        east, north, up = to_enu(self.settings.origin, reference).tolist()
        near = math.hypot(east, north) < self.fence_m and abs(up) < _ORIGIN_TOLERANCE_M
        detail = f"PX4 started {math.hypot(east, north):.0f} m from the map's origin and {up:.0f} m above it"
        remedy = "set the origin parameters of every aircraft to the field: {:.6f}, {:.6f}, {:.0f}".format(*reference)
        yield Finding("origin", near, detail, remedy)
        height_m = self.scenario.height_m + self.number * self.scenario.layer_m
        yield Finding("layer", height_m <= self.top_m, f"flies at {height_m:.0f} m", "that is too near max_height_m")
        alone = self.clock.time_s - self.radio.twin_heard_s > _TWIN_S
        detail = f"{'no other' if alone else 'another'} aircraft on the radio is {self.briefing.vehicle}"
        yield Finding("name", alone, detail, "give each its own, since each name has a layer")

    def rehearse(self) -> None:
        EnergyHold(self.plane, 15.0).advance(0.1, (0.0, 15.0), (0.0, 15.0), _CONTROL_S)
        to_enu(self.settings.origin, to_geodetic(self.settings.origin, UP))

    def _on_selected(self) -> None:
        self.enter(Phase.GATHERING)

    def _coast(self, blind_s: float) -> None:
        """A plane's last setpoint is safe to hold until the state times out."""

    def _readings(self, state: State) -> Iterator[Reading]:
        plane, (east, north, up) = self.plane, state.position_m.tolist()
        yield Reading("bank", abs(math.degrees(self.roll_rad)), self.settings.max_tilt_deg, "°")
        yield Reading("airspeed", self.airspeed_m_s, plane.stall_airspeed_m_s, "m/s", graded=False, lower=True)
        yield Reading("airspeed", self.airspeed_m_s, 1.3 * plane.max_airspeed_m_s, "m/s", graded=False)
        yield Reading("height", up, _LOWEST_M, "m", graded=False, lower=True)
        yield Reading("height", up, self.top_m + 2 * AT_HEIGHT_M, "m", graded=False)
        yield Reading("distance", math.hypot(east, north), self.fence_m, "m", graded=False)

    def refusal(self, request: str) -> str | None:
        if (
            request == "land"
            and self.state
            and any(up < self.state.position_m[2] for _, up in self._traffic(self.state))
        ):
            return "another aircraft is flying below this one: land that first"
        return super().refusal(request)

    def _obey(self, request: str) -> None:
        if request == "hold":
            self.hand_over(Mode.HOLD, Status(Phase.RELEASED, "holding on request"))
        elif request == "land":
            self.hand_over(Mode.LAND, Status(Phase.RELEASED, "landed on request"))
        elif self.autopilot.airborne:
            self.enter(Phase.ENGAGING, "asking PX4 for offboard")
        else:
            self._took_off_s = None
            self.enter(Phase.TAKEOFF, "waiting for its turn")

    def _fly(self, state: State, tick: Tick) -> None:
        now_s = self.clock.time_s
        if now_s - self._controlled_s < _CONTROL_S:
            return
        dt_s, self._controlled_s = min(now_s - self._controlled_s, 0.2), now_s
        self.roll_rad, _, self._yaw_rad = map(float, to_euler(state.attitude))
        self._sense_airspeed(dt_s)
        self.heading_rad, velocity = self._yaw_rad, complex(*state.velocity_m_s[:2])
        if self.autopilot.airborne:
            self.heading_rad = self._compass.heading_rad(self._yaw_rad, velocity, self.airspeed_m_s, dt_s)
        decision = self.decision
        if self.phase is Phase.TAKEOFF:
            self._take_off(state)
        if self.phase is Phase.ENGAGING:
            self._engage()
        if self.phase in _GUIDED_PHASES:
            self._guide(state)
        if self.in_control:
            self._command(state, dt_s)
            self.keep_within(self._readings(state))
        if now_s - self._broadcast_s > 1 / self.scenario.link.rate_hz - dt_s / 2 or decision != self.decision:
            self._broadcast_s = now_s
            self.publish(self.topics.radio_out, self.radio.pack(self._broadcast(state), self.table))

    def _traffic(self, state: State) -> Iterator[tuple[float, float]]:
        """Horizontal distance to each aircraft in the air, and its height."""
        for other in self.radio.neighbours.values():
            if other.flying and not other.said.virtual:
                yield self.distance_m(state.position_m, other.position_m), float(other.position_m[2])

    @staticmethod
    def distance_m(a: Array, b: Array) -> float:
        return math.hypot(a[0] - b[0], a[1] - b[1])

    def _cleared(self, state: State) -> bool:
        """The highest layer goes first, so that nobody climbs through another's."""
        ahead = self.radio.neighbours.get(self.number + 1)
        if self.number < self.scenario.followers and not (ahead and ahead.said.stage >= radio.LOITERING):
            return False
        ceiling = TAKEOFF_HEIGHT_M + _LAYER_SHARE * min(self.scenario.layer_m, 20.0)
        return not any(distance < _RUNWAY_ZONE_M and up < ceiling for distance, up in self._traffic(state))

    def _take_off(self, state: State) -> None:
        """In PX4's own mode, to the end: offboard entered any earlier leaves its pitch stuck at the climb-out's."""
        autopilot = self.autopilot
        if self._took_off_s is None:
            if self.clock.time_s < _ALIGNING_S or not self._cleared(state):
                return
            self._took_off_s = self.clock.time_s
            self.enter(Phase.TAKEOFF, "taking off in PX4's mode")
        if autopilot.airborne and autopilot.mode == Mode.HOLD:
            self.enter(Phase.ENGAGING, "asking PX4 for offboard")
        elif autopilot.armed and autopilot.mode not in (Mode.TAKEOFF, Mode.HOLD):
            self.enter(Phase.RELEASED, "PX4 left its take-off; call the start service to take control")
        elif self.out_of_time("take off", since_s=self._took_off_s):
            return
        elif not autopilot.armed and autopilot.mode == Mode.TAKEOFF:
            autopilot.request_arming()
        elif not autopilot.armed:
            autopilot.request_takeoff(self.settings.origin_altitude_m + state.position_m[2] + TAKEOFF_HEIGHT_M)

    def _engage(self) -> None:
        if self.autopilot.offboard:
            self.take_control()
            self._on_selected()
        elif not self.out_of_time("enter offboard"):
            self.autopilot.heartbeat()
            self.autopilot.request_mode(Mode.OFFBOARD)

    def _command(self, state: State, dt_s: float) -> None:
        height = float(state.position_m[2])
        target, gap = min(self.height_command_m, self.top_m), _LAYER_SHARE * self.scenario.layer_m
        for distance, up in self._traffic(state):
            if distance < _NEARBY_M:
                target = min(target, max(height, up - gap)) if up > height else max(target, min(height, up + gap))
        climb = climb_rate_m_s(target - height, self.plane)
        if not math.isfinite(self.roll_command_rad + self.airspeed_command_m_s + climb):
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "the guidance's result was not finite"))
        elif self._energy is None:
            self.autopilot.send(plane_lateral(self.roll_command_rad, climb, self.airspeed_command_m_s))
        else:
            wanted, measured = (climb, self.airspeed_command_m_s), (float(state.velocity_m_s[2]), self.airspeed_m_s)
            roll, pitch, throttle = self._energy.advance(self.roll_command_rad, wanted, measured, dt_s)
            self.autopilot.send(plane_attitude(roll, pitch, math.pi / 2 - self._yaw_rad, throttle))

    def _stage(self) -> int:
        if not self.autopilot.armed:
            return radio.GROUNDED
        if self.phase is Phase.GATHERING:
            return radio.IN_POSITION if self.in_position else radio.ENGAGED
        stages = {Phase.LOITERING: radio.LOITERING, Phase.MISSION: radio.ON_MISSION, Phase.DONE: radio.FINISHED}
        return stages.get(self.phase, radio.AIRBORNE)

    def _broadcast(self, state: State) -> radio.Broadcast:
        shared = self.in_control and (self.number != radio.LEADER or self.scenario.leader.shares_command)
        numbers = [
            *(self.number, self._stage(), 0.0, self.decision, self.autopilot.gps_time_s),
            *to_geodetic(self.settings.origin, state.position_m),
            *state.velocity_m_s.tolist(),
            *(self.heading_rad, self.airspeed_m_s, self.roll_rad, self.roll_command_rad if shared else math.nan),
            *self._errors_m(),
        ]
        return radio.Broadcast(*numbers)

    def _signals(self, state: State) -> Sequence[Signal]:
        return [(self.roll_command_rad, self.airspeed_command_m_s, self.height_command_m)]

    @abstractmethod
    def _guide(self, state: State) -> None:
        """Set the roll, airspeed and height commands."""
