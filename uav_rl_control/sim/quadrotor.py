"""Quadrotors' bodies and states as the rows that sim/dynamics.py works on."""

from collections.abc import Sequence
from types import EllipsisType

import numpy as np

from uav_rl_control.attitude.thrust import ThrustCurve
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array, Mask, dot
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.scenario import Event
from uav_rl_control.sim import dynamics
from uav_rl_control.sim.dynamics import (
    ATTITUDE,
    CENTRE,
    CRASHED,
    GROUNDED,
    GYRO,
    GYRO_SLOPE,
    HOVER_FORCES,
    INERTIA,
    MASS,
    RATE,
    RATE_INTEGRAL,
    ROTORS,
    VELOCITY,
)

ATTITUDE_NOISE_RAD = np.radians(0.05)
_STILL = (0.0, 0.0, 0.0)


def describe(airframe: Quadrotor, rate_gain: Sequence[float] | Array = (1.0, 1.0, 1.0)) -> Array:
    """A body's row. rate_gain is PX4's MC_ROLLRATE_K and its like."""
    curve, hover_force = ThrustCurve(airframe), airframe.mass_kg * GRAVITY_M_S2 / 4
    levers = np.array([airframe.arm_m, -airframe.arm_m, airframe.rotor_torque_m])
    moments = np.array([dynamics.LEFT, dynamics.FORWARD, dynamics.YAW]).T * levers
    # The mix is whatever gives the measured response to a unit of each torque.
    response = np.diag(airframe.torque_scale_rad_s2)
    response[2, 0] = airframe.yaw_to_roll_rad_s2
    mix = (response * airframe.inertia_kg_m2) @ np.linalg.pinv(moments) / (hover_force * curve.slope)
    idle, full = curve.speed(np.array([0.0, 1.0]))
    parts = (
        [airframe.mass_kg, *airframe.inertia_kg_m2, *_STILL, *[hover_force] * 4],
        np.array(airframe.drags_per_s) * airframe.mass_kg / 4,
        [airframe.drag_height_m, airframe.arm_m, airframe.rotor_torque_m, idle, full - idle],
        [airframe.thrust_exponent, airframe.motor_lag_s, airframe.gear_height_m, *rate_gain],
        mix.ravel(),
    )
    return np.concatenate(parts)


class QuadrotorModel:
    """Any leading batch shape; rate_loop() and advance() are for one vehicle, and sim/rig.py flies many."""

    def __init__(self, airframe: Quadrotor, position_m: Array, hovering: bool) -> None:
        batch = position_m.shape[:-1]
        self.bodies = np.tile(describe(airframe), (*batch, 1))
        self.rows = rows = np.zeros((*batch, dynamics.STATE_SIZE))
        rows[..., :VELOCITY], rows[..., ATTITUDE] = position_m, 1.0
        rows[..., ROTORS:GYRO], rows[..., GROUNDED] = hovering, not hovering

    @property
    def state(self) -> State:
        """Each step makes new rows, so this stays as it is."""
        rows = self.rows
        return State(
            rows[..., :VELOCITY], rows[..., VELOCITY:ATTITUDE], rows[..., ATTITUDE:RATE], rows[..., RATE:ROTORS]
        )

    @state.setter
    def state(self, state: State) -> None:
        self.rows = np.concatenate([*state, self.rows[..., ROTORS:]], axis=-1)

    @property
    def gyro_rad_s(self) -> Array:
        return self.rows[..., GYRO:GYRO_SLOPE]

    @property
    def grounded(self) -> Mask:
        return self.rows[..., GROUNDED] > 0

    @property
    def crashed(self) -> Mask:
        return self.rows[..., CRASHED] > 0

    def apply(self, event: Event, where: Mask | EllipsisType = ...) -> None:
        bodies = self.bodies[where]
        mass, inertia, centre = bodies[..., MASS:INERTIA], bodies[..., INERTIA:CENTRE], bodies[..., CENTRE:HOVER_FORCES]
        if event.payload:
            offset, share = event.payload.offset_m - centre, event.payload.mass_kg / (mass + event.payload.mass_kg)
            inertia += mass * share * (dot(offset, offset)[..., None] - offset**2)
            centre += offset * share
            mass += event.payload.mass_kg
        if event.motor_loss:
            bodies[..., HOVER_FORCES + event.motor_loss.motor] *= 1 - event.motor_loss.fraction
        if event.inertia_scale:
            inertia *= event.inertia_scale
        self.bodies[where] = bodies

    def reset_rate_loop(self) -> None:
        self.rows[..., RATE_INTEGRAL:GROUNDED] = 0.0

    def rate_loop(self, wanted_rad_s: Array, dt_s: float, landed: bool) -> Array:
        """The torque that PX4's rate controller asks for."""
        step_s = 0.0 if landed else dt_s
        return np.array([dynamics.rate_loop(self.rows, self.bodies, *each, step_s) for each in enumerate(wanted_rad_s)])

    def advance(
        self, thrust: float | None, torque: Array, wind_m_s: Array, dt_s: float, noise_rad_s: Sequence[float] = _STILL
    ) -> None:
        """thrust is None while the motors are stopped."""
        state, body = self.rows.tolist(), self.bodies.tolist()
        motors = dynamics.allocate(body, min(max(thrust or 0.0, 0.0), 1.0), tuple(torque.tolist()))
        dynamics.move(state, body, motors, thrust is not None, wind_m_s.tolist(), _STILL, dt_s)
        dynamics.sense(state, noise_rad_s, dt_s)
        self.rows = np.array(state)
