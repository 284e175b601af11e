"""One stand-in for PX4, as its XRCE-DDS bridge shows it: each release's topics, layouts and rates."""

import math
from collections import deque

import numpy as np

from uav_rl_control.flight.program import Packet, Topic
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu, swap_ned_enu
from uav_rl_control.geometry.geodesy import to_geodetic
from uav_rl_control.geometry.rotations import to_euler
from uav_rl_control.px4.constants import ARMED, DISARMED, CommandId, Mode, Result, VehicleType
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.layouts import Message, layouts
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.scenario import AutopilotLink
from uav_rl_control.sim.commander import Commander
from uav_rl_control.sim.estimator import Estimator, Stamper
from uav_rl_control.sim.onboard_plane import OnboardPlane
from uav_rl_control.sim.onboard_quadrotor import OnboardQuadrotor

WORLD_ORIGIN = PilotSettings().origin
_CONVERGENCE_S = 2.0
_STATUS_S = 0.5
_SLOW_STATE_S, _GPS_S, _GPS_EPOCH_US = 0.02, 0.2, 1_800_000_000_000_000
_OUTPUTS = (
    "VehicleOdometry",
    "VehicleLocalPosition",
    "AirspeedValidated",
    "SensorGps",
    "VehicleStatus",
    "VehicleControlMode",
    "FailsafeFlags",
    "VehicleCommandAck",
    "MessageFormatResponse",
)


class StandIn:
    def __init__(
        self,
        onboard: OnboardQuadrotor | OnboardPlane,
        topics: VehicleTopics,
        release: str,
        system_id: int,
        link: AutopilotLink,
        rng: np.random.Generator,
    ) -> None:
        self.onboard, self.link, self._rng, self._layouts = onboard, link, rng, layouts(release)
        self._plane = isinstance(onboard, OnboardPlane)
        self.commander = Commander(system_id, self._plane, airborne=not onboard.landed)
        self.estimator = Estimator(onboard.model.state.position_m * [1, 1, 0], rng)
        self.stamper, self.has_gps_time = Stamper(rng), True
        self._reference = to_geodetic(WORLD_ORIGIN, self.estimator.origin_m)
        heard = ("MessageFormatRequest", "VehicleCommand", "OffboardControlMode", *onboard.setpoints)
        self._names = {topics.px4(name): name for name in heard if name in self._layouts}
        self._topics = {name: topics.px4(name) for name in _OUTPUTS}
        self.inputs: list[Topic] = list(self._names)
        self.outputs: list[Topic] = list(self._topics.values())
        self._in_transit: deque[tuple[float, str, bytes]] = deque()
        self._outbox: list[Packet] = []
        self._due_s = dict.fromkeys(_OUTPUTS, 0.0)
        self._reported: dict[str, object] = {}
        self._now_s, self._stamp_us = 0.0, 0

    def receive(self, topic: Topic, payload: bytes) -> None:
        if not self._lost():
            self._in_transit.append((self._now_s + self.link.delay_ms * 1e-3, self._names[topic], payload))

    def advance(self, wind_m_s: Array, frozen: bool) -> list[Packet]:
        """One tick. While frozen the vehicle stays where it is, but PX4 runs."""
        tick_s, commander = self.onboard.tick_s, self.commander
        while self._in_transit and self._in_transit[0][0] <= self._now_s + tick_s / 2:
            _, name, payload = self._in_transit.popleft()
            self._deliver(name, self._layouts[name].unpack(payload))
        if not frozen:
            self.onboard.advance(commander, wind_m_s)
        self._now_s += tick_s
        commander.position_valid |= _CONVERGENCE_S <= self._now_s < _CONVERGENCE_S + 2 * tick_s
        commander.advance(self._now_s, self.onboard.landed)
        if self._due("VehicleOdometry", 1 / self.link.rate_hz):
            self._stamp_us = self.stamper.stamp_us(self._now_s)
            self._publish_modes()
            self._publish_state(self.estimator.estimate(self.onboard.measure(), self._now_s))
        packets, self._outbox = self._outbox, []
        return packets

    def _deliver(self, name: str, message: Message) -> None:
        if name == "OffboardControlMode":
            self.commander.heartbeat(message, self.stamper.age_s(int(message["timestamp"]), self._now_s))
        elif name == "VehicleCommand":
            if (result := self.commander.command(message)) is not None:
                if message["command"] == CommandId.CHANGE_ALTITUDE and isinstance(self.onboard, OnboardPlane):
                    self.onboard.asked_height_m = float(message["param1"]) if result is Result.ACCEPTED else math.nan
                ids = {"target_system": message["source_system"], "target_component": message["source_component"]}
                self._publish("VehicleCommandAck", command=message["command"], result=result, **ids)
        elif name == "MessageFormatRequest":
            asked = message["topic_name"].tobytes().partition(b"\0")[0].rpartition(b"/")[2]
            found = [each for each in self._layouts.values() if each.unversioned_topic.encode().endswith(b"/" + asked)]
            answer = (
                {"success": True, "message_hash": found[0].px4_hash}
                if found and message["protocol_version"] == 1
                else {}
            )
            self._publish("MessageFormatResponse", protocol_version=1, topic_name=message["topic_name"], **answer)
        else:
            self.onboard.receive(name, message)

    def _lost(self) -> bool:
        return self.link.loss > 0 and self._rng.random() < self.link.loss

    def _due(self, name: str, period_s: float) -> bool:
        if self._now_s < self._due_s[name] - 1e-9:
            return False
        self._due_s[name] = max(self._due_s[name] + period_s, self._now_s)
        return True

    def _publish(self, name: str, **values: object) -> None:
        if not self._lost():
            self._outbox.append(
                (self._topics[name], self._layouts[name].pack_known(timestamp=self._stamp_us, **values))
            )

    def _report(self, name: str, **values: object) -> None:
        """Twice a second, and on a change as soon as the bridge's cap on that topic allows."""
        since_s = self._now_s - (self._due_s[name] - _STATUS_S)
        changed = values != self._reported.get(name) and since_s >= 1 / (self._layouts[name].max_hz or math.inf)
        if changed or since_s >= _STATUS_S:
            self._due_s[name], self._reported[name] = self._now_s + _STATUS_S, values
            self._publish(name, **values)

    def _publish_modes(self) -> None:
        commander = self.commander
        self._report(
            "VehicleStatus",
            arming_state=ARMED if commander.armed else DISARMED,
            takeoff_time=int(commander.took_off),
            nav_state=commander.mode,
            nav_state_user_intention=commander.intended,
            failsafe=commander.failsafe,
            vehicle_type=VehicleType.PLANE if self._plane else VehicleType.QUADROTOR,
            system_id=commander.system_id,
            component_id=1,
            pre_flight_checks_pass=commander.position_valid,
        )
        offboard = commander.mode is Mode.OFFBOARD
        self._report(
            "VehicleControlMode",
            flag_armed=commander.armed,
            flag_control_offboard_enabled=offboard,
            flag_control_auto_enabled=not offboard,
        )
        self._report(
            "FailsafeFlags",
            local_position_invalid=not commander.position_valid,
            global_position_invalid=not (commander.position_valid and commander.has_global_position),
            offboard_control_signal_lost=not commander.offboard_available,
            manual_control_signal_lost=not commander.has_transmitter,
        )

    def _publish_state(self, state: State) -> None:
        position, velocity, attitude = (
            swap_ned_enu(state.position_m),
            swap_ned_enu(state.velocity_m_s),
            swap_attitude(state.attitude),
        )
        resets, (jump_m, turn_rad) = self.estimator.resets, self.estimator.last_jump
        if self._due("VehicleLocalPosition", _SLOW_STATE_S):
            valid = ("xy_valid", "z_valid", "v_xy_valid", "v_z_valid", "xy_global", "z_global")
            jump_ned = swap_ned_enu(jump_m)
            self._publish(
                "VehicleLocalPosition",
                timestamp_sample=self._stamp_us,
                **dict.fromkeys(valid, self.commander.position_valid),
                **dict(zip(("x", "y", "z", "vx", "vy", "vz"), (*position, *velocity), strict=True)),
                **dict(zip(("ref_lat", "ref_lon", "ref_alt"), self._reference, strict=True)),
                **dict.fromkeys(("xy_reset_counter", "z_reset_counter", "heading_reset_counter"), resets),
                eph=self.estimator.reported_m[0],
                epv=self.estimator.reported_m[1],
                heading=to_euler(attitude)[2],
                delta_xy=jump_ned[:2],
                delta_z=jump_ned[2],
                delta_heading=-turn_rad,
            )
            if self._plane:
                speeds = ("indicated_airspeed_m_s", "calibrated_airspeed_m_s", "true_airspeed_m_s")
                self._publish("AirspeedValidated", **dict.fromkeys(speeds, self.onboard.airspeed_m_s))
        if self._plane and self._due("SensorGps", _GPS_S):
            self._publish("SensorGps", time_utc_usec=self.has_gps_time * (_GPS_EPOCH_US + round(self._now_s * 1e6)))
        self._publish(
            "VehicleOdometry",
            timestamp_sample=self._stamp_us,
            pose_frame=1,
            velocity_frame=1,
            position=position,
            q=attitude,
            velocity=velocity,
            angular_velocity=swap_frd_flu(state.rate_rad_s),
            reset_counter=resets,
        )
