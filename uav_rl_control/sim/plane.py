"""A plane under PX4's attitude loop: second-order roll, lagged pitch, coordinated turns and an energy balance."""

import math
from collections import deque

import numpy as np

from uav_rl_control.flight.energy import Attitude, drag_m_s2, level_pitch_rad
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array
from uav_rl_control.geometry.rotations import from_euler
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Plane, RollResponse

_MAX_ROLL_RAD = 1.3  # the model has no inverted flight
_CRASH_SINK_M_S = 2.5
_ROLLING_DRAG_M_S2 = 0.5


class PlaneModel:
    def __init__(self, plane: Plane, position_m: Array, yaw_rad: float, airspeed_m_s: float) -> None:
        self._plane = plane
        self._position, self._velocity = (
            position_m,
            airspeed_m_s * np.array([math.cos(yaw_rad), math.sin(yaw_rad), 0.0]),
        )
        self.yaw_rad, self.airspeed_m_s = yaw_rad, airspeed_m_s
        self.roll_rad = self._roll_rate = self._turn_rate = self._stall_sink_m_s = self._time_s = 0.0
        self.grounded, self.crashed = airspeed_m_s == 0, False
        self._pitch_rad = 0.0 if self.grounded else level_pitch_rad(plane, airspeed_m_s, 0.0)
        self._roll_commands = deque([(0.0, 0.0)])

    @property
    def climb_m_s(self) -> float:
        return float(self._velocity[2])

    @property
    def position_m(self) -> Array:
        return self._position

    @property
    def state(self) -> State:
        rate = [self._roll_rate, self._turn_rate * math.sin(self.roll_rad), self._turn_rate * math.cos(self.roll_rad)]
        return State(
            self._position, self._velocity, from_euler(self.roll_rad, -self._pitch_rad, self.yaw_rad), np.array(rate)
        )

    def advance(self, command: Attitude, response: RollResponse, wind_m_s: Array, dt_s: float) -> None:
        plane, speed = self._plane, self.airspeed_m_s
        self._time_s += dt_s
        self._roll_commands.append((self._time_s, command.roll_rad))
        while len(self._roll_commands) > 1 and self._roll_commands[1][0] <= self._time_s - response.delay_s:
            self._roll_commands.popleft()
        thrust = plane.max_thrust_m_s2 * command.throttle**2

        if self.grounded:
            self.roll_rad = self._roll_rate = self._turn_rate = self._stall_sink_m_s = slope = 0.0
            self.airspeed_m_s = max(speed + dt_s * (thrust - _ROLLING_DRAG_M_S2), 0.0)
            self._pitch_rad = level_pitch_rad(plane, speed, 0.0) if speed > plane.stall_airspeed_m_s else 0.0
            self.grounded = not (speed > plane.min_airspeed_m_s and command.nose_up_rad > self._pitch_rad)
            wind_m_s = np.zeros(3)
        else:
            error = self._roll_commands[0][1] - self.roll_rad
            self._roll_rate += dt_s * response.frequency_rad_s**2 * error
            self._roll_rate /= 1 + 2 * response.damping * response.frequency_rad_s * dt_s
            self.roll_rad = min(max(self.roll_rad + dt_s * self._roll_rate, -_MAX_ROLL_RAD), _MAX_ROLL_RAD)
            self._pitch_rad += (command.nose_up_rad - self._pitch_rad) * -math.expm1(-dt_s / plane.pitch_lag_s)
            slope = self._pitch_rad - level_pitch_rad(plane, speed, self.roll_rad)
            # Below the stall the wing carries only part of the weight, and the rest falls.
            carried = min(1.0, (speed / plane.stall_airspeed_m_s) ** 2 * math.cos(self.roll_rad))
            self._stall_sink_m_s += dt_s * (GRAVITY_M_S2 * (1 - carried) - self._stall_sink_m_s)
            self._turn_rate = -carried * GRAVITY_M_S2 * math.tan(self.roll_rad) / max(speed, 1.0)
            self.yaw_rad += dt_s * self._turn_rate
            acceleration = thrust - carried * drag_m_s2(plane, speed, self.roll_rad) - GRAVITY_M_S2 * math.sin(slope)
            self.airspeed_m_s = max(speed + dt_s * acceleration, 0.0)

        level = speed * math.cos(slope)
        through_air = [
            level * math.cos(self.yaw_rad),
            level * math.sin(self.yaw_rad),
            speed * math.sin(slope) - self._stall_sink_m_s,
        ]
        self._velocity = wind_m_s + through_air
        self._position = self._position + dt_s * self._velocity
        if self._position[2] < plane.gear_height_m:
            self.crashed |= bool(self._velocity[2] < -_CRASH_SINK_M_S or abs(self.roll_rad) > 0.5)
            self._position[2] = plane.gear_height_m
            self.grounded = (
                command.nose_up_rad <= level_pitch_rad(plane, speed, 0.0)
                or self.crashed
                or speed < plane.min_airspeed_m_s
            )
