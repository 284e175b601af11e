"""A quadrotor as PX4 drives it: allocation, motors with lag and limits, a rigid body, and the ground."""

import math

import numpy as np

from uav_rl_control.attitude.thrust import ThrustCurve
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, UP, Array, clip, cross, dot, norm
from uav_rl_control.geometry.rotations import from_yaw, integrate, to_euler, to_matrix
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.scenario import Event

# PX4's motor order, in FLU: front right and rear left turn anticlockwise, so they yaw the body clockwise.
_FORWARD, _LEFT, _YAW = np.array([[1.0, -1.0, 1.0, -1.0], [-1.0, 1.0, 1.0, -1.0], [-1.0, -1.0, 1.0, 1.0]])
_YAW_MARGIN = 0.15
_CRASH_SPEED_M_S, _CRASH_TILT_COSINE = 3.0, 0.5


def _shrink(motors: Array, part: Array, high: float) -> Array:
    """The largest share of part that keeps motors + part within 0 and high."""
    room = np.where(part > 0, high - motors, motors)
    return clip((np.maximum(room, 0.0) / np.maximum(np.abs(part), 1e-12)).min(axis=-1, keepdims=True), 0.0, 1.0)


class QuadrotorModel:
    """Any leading batch shape. The reference point is the bare airframe's centre of mass."""

    def __init__(self, airframe: Quadrotor, position_m: Array, hovering: bool) -> None:
        batch = position_m.shape[:-1]
        self._airframe, self._curve = airframe, ThrustCurve(airframe)
        self.state = State(position_m, np.zeros((*batch, 3)), from_yaw(np.zeros(batch)), np.zeros((*batch, 3)))
        self.crashed, self.grounded = np.zeros(batch, dtype=bool), np.full(batch, not hovering)
        self._mass, self._inertia = airframe.mass_kg, np.array(airframe.inertia_kg_m2)
        self._centre_of_mass = np.zeros(3)
        self._drag = -np.array(airframe.drags_per_s) * airframe.mass_kg / 4
        self._hover_force = airframe.mass_kg * GRAVITY_M_S2 / 4
        self._motor_force = np.full(4, self._hover_force)
        self._moments = np.array([airframe.arm_m * _LEFT, -airframe.arm_m * _FORWARD, airframe.rotor_torque_m * _YAW]).T
        # The mix is whatever gives the measured response to a unit of each torque.
        response = np.diag(airframe.torque_scale_rad_s2)
        response[2, 0] = airframe.yaw_to_roll_rad_s2
        self._mix = (response * self._inertia) @ np.linalg.pinv(self._moments) / (self._hover_force * self._curve.slope)
        self._speed = np.full((*batch, 4), float(hovering))

    def apply(self, event: Event) -> None:
        if event.payload:
            mass, offset = event.payload.mass_kg, np.array(event.payload.offset_m) - self._centre_of_mass
            total = self._mass + mass
            self._inertia = self._inertia + self._mass * mass / total * (dot(offset, offset) - offset**2)
            self._centre_of_mass, self._mass = self._centre_of_mass + offset * mass / total, total
        if event.motor_loss:
            self._motor_force[event.motor_loss.motor] *= 1 - event.motor_loss.fraction
        if event.inertia_scale:
            self._inertia = self._inertia * event.inertia_scale

    def allocate(self, thrust: Array, torque: Array) -> Array:
        """As PX4 without air mode: thrust gives way to roll and pitch but is never raised, and yaw comes last."""
        motors = thrust[..., None] + torque @ self._mix
        if motors.min() >= 0 and motors.max() <= 1:
            return motors
        tilt, yaw = torque[..., :2] @ self._mix[:2], torque[..., 2:] @ self._mix[2:]
        base = np.maximum(
            np.minimum(thrust[..., None], 1 - tilt.max(axis=-1, keepdims=True)), np.minimum(thrust[..., None], 0.5)
        )
        motors = base + tilt * _shrink(base, tilt, 1.0)
        motors = motors + yaw * _shrink(motors, yaw, 1 + _YAW_MARGIN)
        return clip(motors - np.maximum(motors.max(axis=-1, keepdims=True) - 1, 0.0), 0.0, 1.0)

    def advance(self, motors: Array | None, wind_m_s: Array, dt_s: float) -> None:
        """motors is None while disarmed."""
        airframe, (position, velocity, attitude, rate) = self._airframe, self.state
        wanted = 0.0 * self._speed if motors is None else self._curve.speed(motors)
        # Rotors are driven up but only coast down: Gazebo's are twice as slow that way.
        faster, slower = (-math.expm1(-dt_s / (share * airframe.motor_lag_s)) for share in (2 / 3, 4 / 3))
        before = self._speed
        self._speed = before + (wanted - before) * np.where(wanted > before, faster, slower)
        forces = self._motor_force * (0.5 * (before + self._speed)) ** airframe.thrust_exponent

        to_world = to_matrix(attitude)
        air = ((velocity - wind_m_s)[..., None, :] @ to_world)[..., 0, :]
        drag = air * self._drag * self._speed.sum(axis=-1, keepdims=True)
        force = forces.sum(axis=-1, keepdims=True) * UP + drag
        moment = forces @ self._moments + cross(airframe.drag_height_m * UP, drag) - cross(self._centre_of_mass, force)
        new_rate = rate + dt_s * (moment - cross(rate, self._inertia * rate)) / self._inertia
        new_velocity = velocity + dt_s * ((to_world @ force[..., None])[..., 0] / self._mass - GRAVITY_M_S2 * UP)
        self.state = State(
            position + 0.5 * dt_s * (velocity + new_velocity),
            new_velocity,
            integrate(attitude, 0.5 * (rate + new_rate), dt_s),
            new_rate,
        )
        self.grounded = self.state.position_m[..., 2] <= airframe.gear_height_m
        if self.grounded.any():
            self._rest(to_world[..., 2, 2])

    def _rest(self, upright: Array) -> None:
        position, velocity, attitude, rate = self.state
        self.crashed = self.crashed | self.grounded & (
            (norm(velocity) > _CRASH_SPEED_M_S) | (upright < _CRASH_TILT_COSINE)
        )
        held = self.grounded[..., None]
        self.state = State(
            np.where(held & (UP > 0), self._airframe.gear_height_m, position),
            np.where(held, 0.0, velocity),
            np.where(held, from_yaw(to_euler(attitude)[2]), attitude),
            np.where(held, 0.0, rate),
        )
