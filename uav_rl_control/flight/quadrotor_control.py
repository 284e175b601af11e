"""The quadrotor's control loop: state and wanted acceleration in; thrust and either torque or body rates out."""

from uav_rl_control.attitude.actor_critic import ActorCritic
from uav_rl_control.attitude.pace import Output, pace, response_time_s
from uav_rl_control.attitude.reference import CommandFilter
from uav_rl_control.attitude.thrust import ThrustLoop
from uav_rl_control.geometry.arrays import UP, Array, Mask
from uav_rl_control.geometry.rotations import body_up, from_yaw, integrate, multiply, pointing, to_euler
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor


class QuadrotorControl:
    """Takes over from the state it is given, without a bump, and keeps that heading. Any leading batch shape."""

    def __init__(self, airframe: Quadrotor, output: Output, state: State, airborne: bool) -> None:
        batch, speed = state.position_m.shape[:-1], pace(airframe, output)
        self.pace, self.response_s = speed, response_time_s(airframe, output) + 0.07 / speed
        self.thrust_loop = ThrustLoop(
            airframe, speed, state.velocity_m_s, body_up(state.attitude) if airborne else None
        )
        self.attitude = ActorCritic(airframe, output, batch)
        self.setpoint, self._yaw_rad = state.attitude, to_euler(state.attitude)[2]
        self._filter = CommandFilter(state.attitude, response_time_s(airframe, output), speed)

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
        self, state: State, acceleration: Array, dt_s: float, airborne: Mask, trusted: Mask
    ) -> tuple[Array, Array]:
        """trusted is False across a gap or an estimator reset, from which nothing may be learned."""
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
