"""One PX4 as its companion sees it: what it last said, and what is waiting to be sent to it."""

import math

from uav_rl_control.px4.constants import ARMED, CommandId, Mode, Result, VehicleType, describe
from uav_rl_control.px4.layout_check import LayoutCheck
from uav_rl_control.px4.layouts import Message, layouts
from uav_rl_control.px4.link_meter import LinkMeter
from uav_rl_control.px4.setpoints import Route, Setpoint

PILOT_COMPONENT, GUARDIAN_COMPONENT = 191, 192  # MAVLink's ids for onboard computers
_RESEND_S = 0.15  # commands and their acks can be lost
_HEARTBEAT_S = 0.025
_GPS_TIMEOUT_S, _LAST_UTC_US = 5.0, 9e15
_STREAMS = ("VehicleStatus", "VehicleControlMode", "VehicleLocalPosition", "VehicleOdometry")
_REMEDIES = {
    "attitude_invalid": "it has no attitude estimate yet",
    "local_position_invalid": "it has no position estimate (wait for a GPS fix)",
    "battery_unhealthy": "the battery is unhealthy",
    "fd_critical_failure": "the failure detector has tripped (is the vehicle upright?)",
    "gcs_connection_lost": "no ground station is connected (connect one, or set NAV_DLL_ACT to 0)",
}


class Autopilot:
    """Messages go by their type's name. Every stamp sent is zero, which PX4 replaces with the arrival time."""

    def __init__(
        self,
        release: str,
        vehicle_type: VehicleType,
        route: Route,
        component: int,
        streams: tuple[str, ...] = (),
        optional: tuple[str, ...] = (),
    ) -> None:
        """The flight needs streams to keep coming. Optional ones are read if they do."""
        self.layouts = layouts(release)
        self.vehicle_type, self._component = vehicle_type, component
        self._streams = _STREAMS + streams
        self.reads = ("MessageFormatResponse", "VehicleCommandAck", "FailsafeFlags", *self._streams, *optional)
        self.writes = ("MessageFormatRequest", "VehicleCommand", "OffboardControlMode", *route.messages)
        self.layout_check = LayoutCheck(release, (*self.reads[1:], *self.writes[1:]))
        self._heartbeat = self.layouts["OffboardControlMode"].pack(**{route.flag: True})
        self._heartbeat_s = -math.inf
        self._sent_s: dict[object, float] = {}
        self._results: dict[int, int] = {}
        self.latest: dict[str, Message] = {}
        self.outbox: list[tuple[str, bytes]] = []
        self.link = LinkMeter()
        self.now_s = self.vehicle_s = 0.0
        self.shadowing = self.system_id_changed = self._offboard = False
        self._heard_s: dict[str, float] = {}

    def receive(self, name: str, payload: bytes) -> None:
        message, before = self.layouts[name].unpack(payload), self.latest.get(name)
        self.latest[name], self._heard_s[name] = message, self.vehicle_s
        if name == "VehicleControlMode":
            self._offboard = bool(message["flag_control_offboard_enabled"])
        elif name == "VehicleStatus" and before is not None:
            self.system_id_changed |= bool(message["system_id"] != before["system_id"])
            # The control mode tells of a change sooner, but that one message can be lost.
            self._offboard &= not before["nav_state"] == Mode.OFFBOARD != message["nav_state"]
        elif (
            name == "MessageFormatResponse" and (seconds := self.layout_check.receive(message, self.now_s)) is not None
        ):
            self.link.round_trip(seconds)
        elif name == "VehicleCommandAck" and message["target_component"] == self._component:
            self._results[int(message["command"])] = int(message["result"])

    def forget_mode(self) -> None:
        """After a blackout PX4 may be in its failsafe, so offboard counts only once it says so again."""
        self._offboard = False

    @property
    def system_id(self) -> int:
        return int(self.latest["VehicleStatus"]["system_id"])

    @property
    def armed(self) -> bool:
        return self.latest["VehicleStatus"]["arming_state"] == ARMED

    @property
    def airborne(self) -> bool:
        """From take-off until disarming. 1.15 does not export its land detector."""
        return self.armed and self.latest["VehicleStatus"]["takeoff_time"] > 0

    @property
    def mode(self) -> int:
        return int(self.latest["VehicleStatus"]["nav_state"])

    @property
    def offboard(self) -> bool:
        return self.armed if self.shadowing else self._offboard

    @property
    def offboard_selected(self) -> bool:
        """True in PX4's failsafe for a lost heartbeat too."""
        return bool(self.latest["VehicleStatus"]["nav_state_user_intention"] == Mode.OFFBOARD)

    @property
    def position_valid(self) -> bool:
        position = self.latest["VehicleLocalPosition"]
        return all(position[flag] for flag in ("xy_valid", "z_valid", "v_xy_valid", "v_z_valid"))

    @property
    def gps_time_s(self) -> float:
        """UTC now, or NaN where the receiver has lately given none."""
        since_s = self.vehicle_s - self._heard_s.get("SensorGps", -math.inf)
        utc_us = int(self.latest["SensorGps"]["time_utc_usec"]) if since_s < _GPS_TIMEOUT_S else 0
        return utc_us * 1e-6 + since_s if 0 < utc_us < _LAST_UTC_US else math.nan

    def check_layouts(self) -> None:
        if question := self.layout_check.question(self.now_s):
            self.outbox.append(("MessageFormatRequest", question))

    def silent(self, longer_than_s: float = math.inf) -> list[str]:
        """The needed topics that have never come, or not for this much vehicle time."""
        return [
            str(self.layouts[name].topic)
            for name in self._streams
            if name not in self._heard_s or self.vehicle_s - self._heard_s[name] > longer_than_s
        ]

    def fault(self) -> str | None:
        """Why this autopilot must never be flown by this node."""
        if self.layout_check.passed and "VehicleStatus" in self.latest:
            found = int(self.latest["VehicleStatus"]["vehicle_type"])
            if found and found != self.vehicle_type:
                return (
                    f"this node flies a {self.vehicle_type.name.lower()}, but PX4 is a {describe(VehicleType, found)}"
                )
        return self.layout_check.mismatch

    def heartbeat(self) -> None:
        if self.now_s - self._heartbeat_s >= _HEARTBEAT_S:
            self._heartbeat_s = self.now_s
            self.outbox.append(("OffboardControlMode", self._heartbeat))

    def send(self, setpoint: Setpoint) -> None:
        """PX4 obeys setpoints in any mode, so outside offboard they would fight it. The heartbeat rides with them."""
        if self.offboard:
            self.outbox += [(name, self.layouts[name].pack_known(**values)) for name, values in setpoint]
        self.heartbeat()

    def request_mode(self, mode: Mode) -> None:
        self._request(CommandId.SET_NAV_STATE, mode, param1=mode)

    def request_hold(self, altitude_amsl_m: float) -> None:
        self._request(CommandId.CHANGE_ALTITUDE, "hold", param1=altitude_amsl_m)

    def take_mode_refusal(self) -> bool:
        results = [self._results.pop(each, None) for each in (CommandId.SET_NAV_STATE, CommandId.CHANGE_ALTITUDE)]
        return any(result not in (None, Result.ACCEPTED) for result in results)

    def request_arming(self) -> None:
        self._request(CommandId.ARM, "arm", param1=1)

    def request_takeoff(self, altitude_amsl_m: float) -> None:
        defaults = {f"param{number}": math.nan for number in range(1, 7)}
        self._request(CommandId.TAKEOFF, "take off", **defaults, param7=altitude_amsl_m)

    def _request(self, command: CommandId, purpose: object, **params: float) -> None:
        """Safe to call on every step, until the status confirms the change."""
        if self.now_s - self._sent_s.get(purpose, -math.inf) < _RESEND_S:
            return
        self._sent_s[purpose] = self.now_s
        system = self.system_id
        ids = {
            "target_system": system,
            "target_component": 1,
            "source_system": system,
            "source_component": self._component,
        }
        payload = self.layouts["VehicleCommand"].pack(command=command, from_external=True, **ids, **params)
        self.outbox.append(("VehicleCommand", payload))

    def refusal(self) -> str:
        """PX4 gives no reason with a refusal, so this reads the likely ones from its failsafe flags."""
        refused = [
            f"'{describe(CommandId, command)}' was {describe(Result, result)}"
            for command, result in self._results.items()
            if result != Result.ACCEPTED
        ]
        flags = self.latest.get("FailsafeFlags")
        causes = [cause for flag, cause in _REMEDIES.items() if flags is not None and flags[flag]]
        hint = (
            f"PX4 reports that {', and that '.join(causes)}"
            if causes
            else "`commander check` in PX4's console says why"
        )
        return f"{', '.join(refused) or 'no command was refused'}; {hint}"
