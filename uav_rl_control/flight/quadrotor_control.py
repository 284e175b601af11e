"""The quadrotor's control loop: state and goal in; thrust and either torque or body rates out."""

import numpy as np

from uav_rl_control.attitude.actor_critic import ActorCritic, Output, pace, response_time_s
from uav_rl_control.attitude.reference import CommandFilter
from uav_rl_control.attitude.thrust import ThrustLoop
from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.guidance import Guidance
from uav_rl_control.avoidance.obstacles import SENSING_RANGE_M, Obstacles, encounter
from uav_rl_control.geometry.arrays import UP, Array, Mask
from uav_rl_control.geometry.rotations import body_up, from_yaw, integrate, multiply, pointing, to_euler
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor


class QuadrotorControl:
    """Takes over from the state it is given, without a bump, and keeps that heading. Any leading batch shape."""

    def __init__(
        self, airframe: Quadrotor, output: Output, critic: CollisionCritic, state: State, airborne: bool
    ) -> None:
        batch, speed = state.position_m.shape[:-1], pace(airframe, output)
        self._airframe = airframe
        self.guidance = Guidance(critic, state.velocity_m_s, speed)
        self.thrust_loop = ThrustLoop(
            airframe, speed, state.velocity_m_s, body_up(state.attitude) if airborne else None
        )
        self.attitude = ActorCritic(airframe, output, batch)
        self.setpoint, self._yaw_rad = state.attitude, to_euler(state.attitude)[2]
        self._filter = CommandFilter(state.attitude, response_time_s(airframe, output), speed)
        self.clearance_m = np.full(batch, SENSING_RANGE_M)

    def observe(self, state: State, obstacles: Obstacles, floor_m: float) -> None:
        met = encounter(obstacles, state.position_m, state.velocity_m_s, self._airframe.radius_m)
        self.guidance.observe(met, state.position_m[..., 2] - floor_m, state.velocity_m_s[..., 2])
        self.clearance_m = met.clearance_m.min(axis=-1, initial=SENSING_RANGE_M)

    def turn(self, yaw_rad: Array) -> None:
        """The heading estimate jumped by this much. The vehicle did not, so the references follow."""
        self._yaw_rad = self._yaw_rad + yaw_rad
        self._filter.transform(lambda attitude: multiply(from_yaw(yaw_rad), attitude))

    def predict(self, state: State, dt_s: float) -> State:
        """Where the commands sent so far will have taken the vehicle, for when its state does not arrive."""
        velocity = state.velocity_m_s + dt_s * self.thrust_loop.expected_m_s2
        rate = state.rate_rad_s + self.attitude.expected_rate_change(dt_s)
        attitude = integrate(state.attitude, 0.5 * (state.rate_rad_s + rate), dt_s)
        return State(state.position_m + dt_s * velocity, velocity, attitude, rate)

    def advance(
        self, state: State, goal_m: Array, speed_m_s: float, dt_s: float, airborne: Mask, trusted: Mask
    ) -> tuple[Array, Array]:
        """trusted is False across a gap or an estimator reset, from which nothing may be learned."""
        acceleration = self.guidance.acceleration(goal_m - state.position_m, state.velocity_m_s, speed_m_s, dt_s)
        # On the ground a tilt would only tip the vehicle over, but the thrust that lifts it has to be found.
        free_axes = airborne[..., None] | (UP > 0)
        thrust, up = self.thrust_loop.advance(
            acceleration * free_axes, state.velocity_m_s, body_up(state.attitude), dt_s, trusted[..., None] & free_axes
        )
        self.setpoint = pointing(up, self._yaw_rad)
        reference = self._filter.advance(self.setpoint, dt_s)
        authority = self.thrust_loop.curve.authority(thrust)
        learn = airborne & trusted & ~self.thrust_loop.saturated
        return thrust, self.attitude.advance(state.attitude, state.rate_rad_s, reference, authority, dt_s, learn)
