"""What runs on a stand-in plane's flight controller, with the vehicle that it flies."""

import math

import numpy as np

from uav_rl_control.flight.energy import Attitude, EnergyHold, climb_rate_m_s
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array, wrap
from uav_rl_control.geometry.rotations import to_euler
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.layouts import Message
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.sim.commander import Commander
from uav_rl_control.sim.plane import PlaneModel

_LOITER_ROLL_RAD, _MAX_ROLL_RAD = math.radians(16.0), math.radians(50.0)
_TAKEOFF_HEIGHT_M, _ACCEPTANCE_M, _RETURN_HEIGHT_M = 30.0, 5.0, 100.0
_AIRSPEED_NOISE_M_S = 0.07
# In Gazebo the reading falls to less than half for a moment, about once a minute.
_DROPOUT_PERIOD_S, _DROPOUT_S, _DROPOUT_SHARE = 60.0, 0.3, 0.45


class OnboardPlane:
    tick_s = 0.02
    setpoints = ("VehicleAttitudeSetpoint", "FixedWingLateralSetpoint", "FixedWingLongitudinalSetpoint")

    def __init__(self, model: PlaneModel, plane: Plane, rng: np.random.Generator) -> None:
        self.model, self._plane, self._rng = model, plane, rng
        self._energy = EnergyHold(plane, model.airspeed_m_s or plane.trim_airspeed_m_s)
        self._mode: Mode | None = None
        self._height_m, self.asked_height_m = 0.0, math.nan
        self._attitude = Attitude(0.0, 0.0, 0.0)
        self._latest: dict[str, Message] = {}
        self._intruder: Message | None = None
        self._climbing_out = False
        self._until_dropout_s = rng.uniform(0.1, 1.0) * _DROPOUT_PERIOD_S

    @property
    def landed(self) -> bool:
        return self.model.grounded and self.model.airspeed_m_s < 5

    @property
    def airspeed_m_s(self) -> float:
        share = _DROPOUT_SHARE if self._until_dropout_s < 0 else 1.0
        return share * self.model.airspeed_m_s + self._rng.normal(0.0, _AIRSPEED_NOISE_M_S)

    def measure(self) -> State:
        return self.model.state

    def receive(self, name: str, message: Message) -> None:
        if name == "VehicleAttitudeSetpoint":
            self._intruder = message
        else:
            self._latest[name] = message  # these never time out

    def advance(self, commander: Commander, wind_m_s: Array) -> None:
        model, mode = self.model, commander.mode
        self._until_dropout_s += _DROPOUT_PERIOD_S * (self._until_dropout_s < -_DROPOUT_S) - self.tick_s
        if mode is not self._mode:
            self._climbing_out = self._mode is Mode.TAKEOFF and mode is Mode.OFFBOARD
            self._height_m = self._height_m if self._mode is Mode.TAKEOFF else float(model.position_m[2])
            self._mode = mode
        if not math.isnan(self.asked_height_m):
            self._height_m, self.asked_height_m = self.asked_height_m, math.nan
        by_attitude = mode is Mode.OFFBOARD and commander.offboard_flag == "attitude"
        if mode is Mode.OFFBOARD and commander.offboard_flag == "velocity":
            self._follow_setpoints()
        elif not by_attitude:
            self._navigate(commander)
        if self._intruder is not None:
            self._attitude, self._intruder = self._read_attitude(self._intruder), None
        command = (
            self._attitude if commander.armed and all(map(math.isfinite, self._attitude)) else Attitude(0.0, 0.0, 0.0)
        )
        response = self._plane.roll_by_attitude if by_attitude else self._plane.roll_by_lateral
        model.advance(command, response, wind_m_s, self.tick_s)

    @staticmethod
    def _read_attitude(message: Message) -> Attitude:
        if "roll_body" in message.dtype.names:  # 1.15 ignores the quaternion
            roll, pitch = message["roll_body"], message["pitch_body"]
        else:
            roll, pitch, _ = to_euler(message["q_d"])
        return Attitude(float(roll), float(pitch), float(message["thrust_body"][0]))

    def _hold(self, roll_rad: float, climb_m_s: float, airspeed_m_s: float) -> None:
        plane, measured = self._plane, (self.model.climb_m_s, self.model.airspeed_m_s)
        wanted = climb_m_s, min(max(airspeed_m_s, plane.min_airspeed_m_s), plane.max_airspeed_m_s)
        self._attitude = self._energy.advance(
            min(max(roll_rad, -_MAX_ROLL_RAD), _MAX_ROLL_RAD), wanted, measured, self.tick_s
        )

    def _navigate(self, commander: Commander) -> None:
        height, mode, roll = float(self.model.position_m[2]), commander.mode, _LOITER_ROLL_RAD
        if mode is Mode.TAKEOFF:
            asked = commander.takeoff_altitude_m
            self._height_m, roll = _TAKEOFF_HEIGHT_M if math.isnan(asked) else asked, 0.0
            if commander.armed and height > self._height_m - _ACCEPTANCE_M:
                commander.intended = Mode.HOLD
        climb = climb_rate_m_s((_RETURN_HEIGHT_M if mode is Mode.RETURN else self._height_m) - height, self._plane)
        if mode in (Mode.LAND, Mode.DESCEND):
            roll, climb = roll * (height > 10), -1.0
        if self.model.grounded:
            self._attitude = Attitude(0.0, 0.2, 1.0) if mode is Mode.TAKEOFF else Attitude(0.0, -0.2, 0.0)
        else:
            self._hold(roll, climb, self._plane.trim_airspeed_m_s)

    def _follow_setpoints(self) -> None:
        """NaN leaves a field to PX4. Anything else, zero included, is obeyed."""

        def field(message: str, name: str, otherwise: float) -> float:
            value = float(self._latest[message][name]) if message in self._latest else math.nan
            return otherwise if math.isnan(value) else value

        lateral, longitudinal = self.setpoints[1:]
        heading_ned = math.pi / 2 - self.model.yaw_rad
        turn = float(wrap(field(lateral, "course", field(lateral, "airspeed_direction", heading_ned)) - heading_ned))
        roll = turn + math.atan(field(lateral, "lateral_acceleration", 0.0) / GRAVITY_M_S2)
        height_error = field(longitudinal, "altitude", self._height_m) - float(self.model.position_m[2])
        climb = field(longitudinal, "height_rate", climb_rate_m_s(height_error, self._plane))
        self._hold(roll, climb, field(longitudinal, "equivalent_airspeed", self._plane.trim_airspeed_m_s))
        roll, pitch, throttle = self._attitude
        # PX4 keeps the climb-out's least pitch if offboard interrupts a take-off.
        pitch = max(pitch, math.radians(10.0)) if self._climbing_out else pitch
        self._attitude = Attitude(
            roll, field(longitudinal, "pitch_direct", pitch), field(longitudinal, "throttle_direct", throttle)
        )
