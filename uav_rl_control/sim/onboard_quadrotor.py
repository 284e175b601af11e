"""What runs on a stand-in quadrotor's flight controller, with the vehicle that it flies."""

import math

import numpy as np

from uav_rl_control.geometry.arrays import LEVEL, UP, Array, norm
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu
from uav_rl_control.geometry.rotations import IDENTITY, to_euler
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.layouts import Message
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.sim.cascade import Cascade
from uav_rl_control.sim.commander import Commander
from uav_rl_control.sim.quadrotor import ATTITUDE_NOISE_RAD, QuadrotorModel

_LAND_SPEED_M_S, _TAKEOFF_HEIGHT_M, _RETURN_HEIGHT_M = 0.7, 2.5, 30.0
_WANDER_RAD_S = 0.25
_LAND_DETECTION_S = 1.0


class OnboardQuadrotor:
    tick_s = 0.004  # Gazebo's step
    setpoints = ("VehicleAttitudeSetpoint", "VehicleRatesSetpoint", "VehicleThrustSetpoint", "VehicleTorqueSetpoint")
    airspeed_m_s = math.nan

    def __init__(self, airframe: Quadrotor, position_m: Array, airborne: bool, rng: np.random.Generator) -> None:
        self.model = QuadrotorModel(airframe, position_m, airborne)
        self._airframe, self._rng, self._home_m = airframe, rng, position_m
        self._cascade = Cascade(airframe.hover_thrust)
        self._mode: Mode | None = None
        self._target_m, self._yaw_rad = position_m, np.zeros(())
        self._attitude, self._rate, self._torque = IDENTITY, np.zeros(3), np.zeros(3)
        self._thrust = np.array(airframe.hover_thrust * airborne)
        self._wander_phase_rad = rng.uniform(0, 2 * np.pi, 3)
        self._intruders: list[tuple[str, Message]] = []
        self._resting_s = 0.0 if airborne else math.inf

    @property
    def landed(self) -> bool:
        return self._resting_s > _LAND_DETECTION_S

    def measure(self) -> State:
        state = self.model.state
        attitude = state.attitude + self._rng.normal(0.0, ATTITUDE_NOISE_RAD / 2, 4)
        wander = math.sqrt(2) * self._airframe.velocity_error_m_s * np.sin(self._wander_phase_rad)
        return State(state.position_m, state.velocity_m_s + wander, attitude / norm(attitude), self.model.gyro_rad_s)

    def receive(self, name: str, message: Message) -> None:
        self._intruders.append((name, message))

    def advance(self, commander: Commander, wind_m_s: Array) -> None:
        state = self.model.state._replace(rate_rad_s=self.model.gyro_rad_s)
        flag = commander.offboard_flag if commander.mode is Mode.OFFBOARD else None
        if commander.mode is not self._mode:
            self._mode, self._yaw_rad = commander.mode, to_euler(state.attitude)[2]
            self._target_m = state.position_m + 0.5 * state.velocity_m_s
            self._cascade = Cascade(self._airframe.hover_thrust)
            self.model.reset_rate_loop()
        # Each loop's output is a topic that anyone may write, in any mode; the last value written stands.
        if flag not in ("attitude", "body_rate", "thrust_and_torque"):
            self._navigate(commander, state)
        for message in self._written("VehicleAttitudeSetpoint"):
            self._attitude, self._thrust = swap_attitude(message["q_d"]), -message["thrust_body"][2]
        if flag not in ("body_rate", "thrust_and_torque"):
            self._rate = self._cascade.rate(state.attitude, self._attitude)
        for message in self._written("VehicleRatesSetpoint"):
            rate = swap_frd_flu(np.array([message["roll"], message["pitch"], message["yaw"]]))
            self._rate, self._thrust = (
                np.where(np.isfinite(rate), rate, self.model.gyro_rad_s),
                -message["thrust_body"][2],
            )
        if flag != "thrust_and_torque":
            self._torque = self.model.rate_loop(self._rate, self.tick_s, self.landed)
        for message in self._written("VehicleThrustSetpoint"):
            self._thrust = -message["xyz"][2]
        for message in self._written("VehicleTorqueSetpoint"):
            self._torque = swap_frd_flu(message["xyz"])
        self._intruders = []

        # PX4 stops a motor whose command is not finite.
        running = commander.armed and math.isfinite(self._thrust + self._torque.sum())
        noise = self._rng.normal(0.0, self._airframe.gyro_noise_rad_s, 3).tolist()
        self.model.advance(float(self._thrust) if running else None, self._torque, wind_m_s, self.tick_s, noise)
        self._wander_phase_rad += _WANDER_RAD_S * self.tick_s
        if not self.model.grounded:
            self._resting_s = 0.0
        elif self._thrust < 0.5 * self._airframe.hover_thrust or not commander.armed:
            self._resting_s += self.tick_s

    def _written(self, name: str) -> list[Message]:
        return [message for each, message in self._intruders if each == name]

    def _navigate(self, commander: Commander, state: State) -> None:
        descending = commander.mode in (Mode.LAND, Mode.DESCEND)
        if commander.mode is Mode.TAKEOFF and commander.armed:
            self._target_m = self._home_m + _TAKEOFF_HEIGHT_M * UP
            if state.position_m[2] > self._target_m[2] - 0.3:
                commander.intended = Mode.HOLD
        elif commander.mode is Mode.RETURN:
            descending = bool(norm((state.position_m - self._home_m)[:2]) < 1.0)
            high = state.position_m[2] > _RETURN_HEIGHT_M - 1
            self._target_m = (self._home_m if high or descending else self._target_m) * LEVEL + _RETURN_HEIGHT_M * UP
        velocity = self._cascade.velocity(state, self._target_m)
        if commander.mode in (Mode.ALTITUDE, Mode.STABILIZED, Mode.DESCEND):  # level, with the sticks centred
            velocity[:2] = state.velocity_m_s[:2]
        if descending:
            velocity[2] = -_LAND_SPEED_M_S
        if not commander.armed or (self.model.grounded and commander.mode is not Mode.TAKEOFF):
            self._attitude, self._thrust = state.attitude, np.zeros(())
        else:
            self._attitude, self._thrust = self._cascade.attitude(state, velocity, self._yaw_rad, self.tick_s)
