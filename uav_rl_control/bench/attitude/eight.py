"""The default figure eight on the x500, in light gusts."""

from collections.abc import Callable, Sequence

import numpy as np

from uav_rl_control.attitude.pace import Output
from uav_rl_control.attitude.tracking import figure_eight
from uav_rl_control.bench.attitude.cases import HEIGHT_M, ON_BOARD, X500
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.geometry.arrays import UP, Array, norm, rms
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.environment import Wind
from uav_rl_control.settings.scenario import FigureEight
from uav_rl_control.sim.cascade import Cascade
from uav_rl_control.sim.rig import Rig

_SHAPE, _CENTRE_M, _WIND = FigureEight(), HEIGHT_M * UP, Wind(gust_m_s=1.0)
Steer = Callable[[float, State], tuple[Array, Array]]


def _px4(rig: Rig) -> Steer:
    """Its whole cascade, given the path's position, velocity and acceleration."""
    cascade = Cascade(X500.hover_thrust)

    def steer(time_s: float, state: State) -> tuple[Array, Array]:
        target = figure_eight(_SHAPE, _CENTRE_M, time_s)
        velocity = cascade.velocity(state, target.position_m) + target.velocity_m_s
        attitude, thrust = cascade.attitude(state, velocity, np.zeros(()), rig.dt_s, target.acceleration_m_s2)
        return thrust, cascade.rate(state.attitude, attitude)

    return steer


def lapping(control: QuadrotorControl, shape: FigureEight, centre_m: Array, dt_s: float) -> Steer:
    flying = np.ones(control.yaw_rad.shape, dtype=bool)

    def steer(time_s: float, state: State) -> tuple[Array, Array]:
        acceleration = change = np.zeros(3)
        if control.due_s(dt_s):
            _, acceleration, change = control.follow(shape, centre_m, time_s, state, np.inf)
        return control.advance(state, acceleration, dt_s, flying, flying, change)

    return steer


def rmse_cm(controller: str, output: Output, flights: int, seed: Sequence[int]) -> Array:
    """Over one lap at full size."""
    start_m, rng = np.tile(_CENTRE_M, (flights, 1)), np.random.default_rng(seed)
    if controller == "px4":
        steer = _px4(rig := Rig(X500, "rates", start_m, rng, ON_BOARD.link, _WIND))
    else:
        rig = Rig(X500, output, start_m, rng, wind=_WIND)
        steer = lapping(QuadrotorControl(X500, output, rig.measure(), True, controller), _SHAPE, _CENTRE_M, rig.dt_s)
    errors_m = []
    for time_s in np.arange(0.0, _SHAPE.ease_in_s + _SHAPE.period_s, rig.dt_s):
        if time_s >= _SHAPE.ease_in_s:
            errors_m.append(norm(rig.model.state.position_m - figure_eight(_SHAPE, _CENTRE_M, time_s).position_m))
        rig.advance(*steer(time_s, rig.measure()))
    return 100 * rms(np.array(errors_m))
