"""One PX4 as its companion sees it: what it last said, and what is waiting to be sent to it."""

import math

from uav_rl_control.px4.constants import ARMED, CUSTOM_MODES, CommandId, Mode, Result, VehicleType, describe
from uav_rl_control.px4.layout_check import LayoutCheck
from uav_rl_control.px4.layouts import Message, layouts
from uav_rl_control.px4.setpoints import Route, Setpoint

COMPANION_COMPONENT = 191  # MAVLink's id for an onboard computer
_RESEND_S = 0.3  # commands and their acks can be lost
_HEARTBEAT_S = 0.04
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

    def __init__(self, release: str, vehicle_type: VehicleType, route: Route, streams: tuple[str, ...] = ()) -> None:
        self.layouts = layouts(release)
        self._vehicle_type = vehicle_type
        self._streams = _STREAMS + streams
        self.reads = ("MessageFormatResponse", "VehicleCommandAck", "FailsafeFlags", *self._streams)
        self.writes = ("MessageFormatRequest", "VehicleCommand", "OffboardControlMode", *route.messages)
        self._check = LayoutCheck(release, (*self.reads[1:], *self.writes[1:]))
        self._heartbeat = self.layouts["OffboardControlMode"].pack(**{route.flag: True})
        self._heartbeat_s = -math.inf
        self._sent_s: dict[object, float] = {}
        self._results: dict[int, int] = {}
        self.latest: dict[str, Message] = {}
        self.outbox: list[tuple[str, bytes]] = []
        self.now_s = 0.0

    def receive(self, name: str, payload: bytes) -> None:
        message = self.latest[name] = self.layouts[name].unpack(payload)
        if name == "MessageFormatResponse":
            self._check.receive(message)
        elif name == "VehicleCommandAck" and message["target_component"] == COMPANION_COMPONENT:
            self._results[int(message["command"])] = int(message["result"])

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
        """The control mode tells of a change sooner than the status does."""
        return bool(self.latest["VehicleControlMode"]["flag_control_offboard_enabled"])

    @property
    def position_valid(self) -> bool:
        position = self.latest["VehicleLocalPosition"]
        return all(position[flag] for flag in ("xy_valid", "z_valid", "v_xy_valid", "v_z_valid"))

    def connect(self) -> str | None:
        """Carry the layout check on. Returns what is still awaited, or None once the link is proved."""
        if question := self._check.question(self.now_s):
            self.outbox.append(("MessageFormatRequest", question))
        if not self._check.answered:
            return "waiting for PX4: are it and the XRCE-DDS agent running, in this domain and namespace?"
        if not self._check.passed:
            return "checking message layouts"
        if silent := [str(self.layouts[name].topic) for name in self._streams if name not in self.latest]:
            return f"PX4 answers, but has sent nothing on {', '.join(silent)}"
        return None

    def fault(self) -> str | None:
        """Why this autopilot must never be flown by this node."""
        if self._check.passed and "VehicleStatus" in self.latest:
            found = int(self.latest["VehicleStatus"]["vehicle_type"])
            if found and found != self._vehicle_type:
                return (
                    f"this node flies a {self._vehicle_type.name.lower()}, but PX4 is a {describe(VehicleType, found)}"
                )
        return self._check.mismatch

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
        main, sub = CUSTOM_MODES[mode]
        self._request(CommandId.SET_MODE, mode, param1=1, param2=main, param3=sub)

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
        system = self.latest["VehicleStatus"]["system_id"]
        ids = {
            "target_system": system,
            "target_component": 1,
            "source_system": system,
            "source_component": COMPANION_COMPONENT,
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
