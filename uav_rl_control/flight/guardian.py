"""A second process that hands the vehicle to PX4 when the controller's setpoints stop or turn non-finite."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np

from uav_rl_control.attitude.pace import pace
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.limits import limits_m
from uav_rl_control.flight.messages import pack_text, unpack_stamped
from uav_rl_control.flight.program import Packet
from uav_rl_control.flight.topics import PLANE_SIGNALS, VehicleTopics
from uav_rl_control.geometry.arrays import UP, clip
from uav_rl_control.geometry.frames import swap_frd_flu
from uav_rl_control.geometry.rotations import from_yaw, to_euler, to_matrix
from uav_rl_control.px4.autopilot import GUARDIAN_COMPONENT, Autopilot
from uav_rl_control.px4.clock import VehicleClock
from uav_rl_control.px4.constants import Mode, VehicleType, describe
from uav_rl_control.px4.estimate import State, state_of
from uav_rl_control.px4.hand_over import HandOver
from uav_rl_control.px4.layouts import Message
from uav_rl_control.px4.setpoints import (
    ATTITUDE,
    RATES,
    REQUIRED_FIELDS,
    TORQUE,
    body_rates,
    quadrotor_attitude,
    thrust_and_torque,
)

WATCHING = "watching"
_REPORT_S = 0.1
# Silence is counted in state samples, each worth at most this, so a stall of the whole computer or of the simulator
# is not taken for one of the controller.
_SAMPLE_S = 0.02
_FIRST_SETPOINT_S, _PLANE_SILENCE_S = 0.3, 0.4
# PX4 cannot change mode "only if still in offboard". A pilot who switches as the controller dies would be overruled
# by a command already on its way, so the guardian first levels the vehicle itself, for this long.
_BRIDGE_S = 0.25
_LEVELLING_PER_S, _DAMPING_PER_S, _MAX_RATE_RAD_S, _MAX_TORQUE = 5.0, 20.0, 2.0, 0.4
_TRIM_BLEND = 0.02  # for each setpoint: about half a second


class _Layer:
    """A plane's own height: the last that its controller commanded, unless that is not one it could have."""

    def __init__(self, briefing: Briefing) -> None:
        scenario, self._ground_m = briefing.mission.scenario, briefing.settings.origin_altitude_m
        self._lowest_m = scenario.height_m + scenario.vehicles.index(briefing.vehicle) * scenario.layer_m
        self._highest_m = limits_m(briefing)[1]
        self.altitude_m: float = self._ground_m + self._lowest_m

    def note(self, commands: bytes) -> None:
        with contextlib.suppress(ValueError):
            if self._lowest_m <= (height_m := unpack_stamped(commands, 3)[1][2]) <= self._highest_m:
                self.altitude_m = self._ground_m + float(height_m)


class Guardian:
    """Its status is WATCHING, or why it stepped in."""

    def __init__(self, briefing: Briefing) -> None:
        self._airframe, self._route, self._settings = briefing.mission.airframe, briefing.route, briefing.settings
        self.autopilot = autopilot = Autopilot(briefing.release, briefing.vehicle_type, self._route, GUARDIAN_COMPONENT)
        self.topics = topics = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release)
        self.trigger = topics.px4("VehicleOdometry")
        self._quadrotor = briefing.vehicle_type is VehicleType.QUADROTOR
        heard = ("VehicleCommandAck", "FailsafeFlags", "VehicleStatus", "VehicleControlMode", "VehicleOdometry")
        self._names = {topics.px4(name): name for name in (*heard, *self._route.messages)}
        self._topics = {name: topics.px4(name) for name in autopilot.writes[1:]}
        self.inputs, self.outputs = list(self._names), [topics.guardian, *self._topics.values()]
        self._layer = None if self._quadrotor else _Layer(briefing)
        self.inputs += [topics.signal(PLANE_SIGNALS[0])] * (not self._quadrotor)
        self.status = WATCHING
        self._clock = VehicleClock()
        self._silence_s, self._heard_s, self._reported_s = -_FIRST_SETPOINT_S, math.inf, -math.inf
        self._hand_over: HandOver | None = None
        self._hand_over_s = math.inf  # vehicle time; infinite unless it has stepped in
        self._cause = ""
        self._thrust: float | None = None
        self._trim = np.zeros(3)

    @property
    def on_duty(self) -> bool:
        latest = self.autopilot.latest
        return (
            "VehicleStatus" in latest and self.autopilot.offboard and bool(latest["VehicleControlMode"]["flag_armed"])
        )

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
        autopilot, before = self.autopilot, self.status
        autopilot.now_s = now_s = now_ns * 1e-9
        if now_s - self._heard_s > self._settings.state_timeout_s:
            autopilot.forget_mode()
        for topic, payload in inbox:
            if topic in self._names:
                autopilot.receive(self._names[topic], payload)
            elif self._layer:
                self._layer.note(payload)
        arrived = {self._names.get(topic, "") for topic, _ in inbox}
        sampled = "VehicleOdometry" in arrived
        if sampled or "VehicleControlMode" in arrived:
            self._heard_s = now_s
        tick = sampled and self._clock.advance(int(autopilot.latest["VehicleOdometry"]["timestamp_sample"]), now_s)

        if not self.on_duty:
            self._stand_down()
        elif not self._cause:
            self._watch(arrived.intersection(self._route.messages), min(tick.dt_s, _SAMPLE_S) if tick else 0.0)
        if self._cause and self.on_duty:
            self._take_over(state_of(autopilot.latest["VehicleOdometry"]) if tick else None)

        packets = [(self._topics[name], payload) for name, payload in autopilot.outbox]
        autopilot.outbox = []
        informed = {"VehicleStatus", "VehicleControlMode", "VehicleOdometry"} <= autopilot.latest.keys()
        if informed and (self.status != before or now_s - self._reported_s >= _REPORT_S):
            self._reported_s = now_s
            packets.append((self.topics.guardian, pack_text(self.status)))
        return packets

    def _stand_down(self) -> None:
        self.status, self._cause, self._silence_s = WATCHING, "", -_FIRST_SETPOINT_S
        self._hand_over, self._hand_over_s, self._thrust, self._trim = None, math.inf, None, np.zeros(3)

    def _watch(self, setpoints: set[str], dt_s: float) -> None:
        self._silence_s = 0.0 if self._route.messages[-1] in setpoints else self._silence_s + dt_s
        for name in setpoints:
            message = self.autopilot.latest[name]
            if not all(math.isfinite(each) for field in REQUIRED_FIELDS[name] for each in message[field].flat):
                self._step_in("a setpoint was not finite", 0.0)  # its sender may still be sending, so no time is lost
                return
            if self._quadrotor:
                self._note_trim(name, message)
        if self._silence_s >= (self._settings.guardian_silence_s if self._quadrotor else _PLANE_SILENCE_S) - 1e-6:
            self._step_in("the controller's setpoints stopped", _BRIDGE_S * self._quadrotor)

    def _note_trim(self, name: str, message: Message) -> None:
        """Mean thrust and torque hold the vehicle up and carry any payload."""
        if name == "VehicleTorqueSetpoint":
            self._trim = self._trim + _TRIM_BLEND * (swap_frd_flu(message["xyz"]) - self._trim)
            return
        thrust = -float(message["xyz" if self._route is TORQUE else "thrust_body"][2])
        self._thrust = thrust if self._thrust is None else self._thrust + _TRIM_BLEND * (thrust - self._thrust)

    def _step_in(self, cause: str, bridge_s: float) -> None:
        self.status = self._cause = cause
        self._hand_over_s = self._clock.time_s + (bridge_s if self._thrust is not None else 0.0)

    def _take_over(self, state: State | None) -> None:
        blind = self.autopilot.now_s - self._heard_s > 2 * self._settings.guardian_silence_s
        if self._clock.time_s >= self._hand_over_s or blind:
            self._hand_over = self._hand_over or HandOver(
                self.autopilot, Mode.HOLD, self._layer.altitude_m if self._layer else None
            )
            self._hand_over.advance()
            mode = self._hand_over.mode
            self.status = f"{self._cause}; " + (
                f"asking PX4 for {describe(Mode, mode)}" if mode else "PX4 refused every mode"
            )
            if mode is None:
                return
        if state and self._thrust is not None:
            self._level(state, self._thrust)

    def _level(self, state: State, thrust: float) -> None:
        """A law of its own, as plain as can be, so that it shares no fault with the controller."""
        speed = pace(self._airframe, "torque")
        up_in_body = to_matrix(state.attitude)[2]
        rate = clip(speed * _LEVELLING_PER_S * np.cross(UP, up_in_body), -_MAX_RATE_RAD_S, _MAX_RATE_RAD_S)
        thrust = min(max(thrust, 0.0), 1.0)
        if self._route is ATTITUDE:
            self.autopilot.send(quadrotor_attitude(thrust, from_yaw(to_euler(state.attitude)[2])))
        elif self._route is RATES:
            self.autopilot.send(body_rates(thrust, rate))
        else:
            torque = (
                self._trim + speed * _DAMPING_PER_S * (rate - state.rate_rad_s) / self._airframe.torque_scale_rad_s2
            )
            self.autopilot.send(thrust_and_torque(thrust, clip(torque, -_MAX_TORQUE, _MAX_TORQUE)))
