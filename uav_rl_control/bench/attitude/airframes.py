"""Random airframes whose files are wrong about their inertia, flown through a manoeuvre and then left to hover."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.attitude.pace import Output
from uav_rl_control.attitude.tracking import Target, track
from uav_rl_control.bench.attitude.cases import HEIGHT_M
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, UP, Array, norm, rms
from uav_rl_control.geometry.rotations import tilt_rad
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.scenario import AutopilotLink
from uav_rl_control.sim import dynamics
from uav_rl_control.sim.quadrotor import describe
from uav_rl_control.sim.rig import Rig

GROUP = 20  # airframes that share a link, and the lags of their motors and rate loops
FLIP_DEG, RINGING_DEG_S = 60.0, 2.0
_STEP_AT_S, _CALM_FROM_S, _DURATION_S, _STEP_M = 3.0, 9.0, 11.0, 2.0


class Survival(NamedTuple):
    tilt_deg: Array  # the largest
    ringing_deg_s: Array  # rms body rate, once it should be still


def torque_scale(mass_kg: float, hover_thrust: float, arm_m: float, torque_m: float, inertia: Array) -> Array:
    """For PX4's mix of an X, and thrust that grows as the command squared."""
    return 2 * mass_kg * GRAVITY_M_S2 / hover_thrust * np.array([*[arm_m * np.sqrt(0.5)] * 2, torque_m]) / inertia


def _draw(rng: np.random.Generator, **shared: float) -> Quadrotor:
    mass_kg, hover = 0.5 * 10 ** rng.uniform(), rng.uniform(0.3, 0.7)
    arm_m = 0.137 * mass_kg ** (1 / 3) * rng.uniform(0.8, 1.2)
    tilting = mass_kg * arm_m**2 * rng.uniform(0.28, 0.5, 2)
    inertia, torque_m = np.array([*tilting, 0.9 * tilting.sum()]), arm_m * rng.uniform(0.07, 0.15)
    return Quadrotor(
        name="random",
        source="simulator",
        mass_kg=mass_kg,
        inertia_kg_m2=tuple(inertia),
        radius_m=2 * arm_m,
        arm_m=arm_m,
        rotor_torque_m=torque_m,
        hover_thrust=hover,
        torque_scale_rad_s2=tuple(torque_scale(mass_kg, hover, arm_m, torque_m, inertia)),
        **shared,  # type: ignore[arg-type]
    )


def _body(airframe: Quadrotor, rng: np.random.Generator) -> Array:
    """PX4's rate loop is tuned for the file's inertia, and then the inertia is changed."""
    lags_s = np.array([*[airframe.rate_lag_s - dynamics.RATE_D[0] / dynamics.RATE_P[0]] * 2, rng.uniform(0.1, 0.3)])
    body = describe(airframe, 1 / (lags_s * dynamics.RATE_P * airframe.torque_scale_rad_s2))
    body[dynamics.INERTIA : dynamics.CENTRE] *= 2 ** rng.choice([-1.0, 1.0, *rng.uniform(-1, 1, 2)])
    return body


def fly_group(output: Output, seed: Sequence[int], controller: str = "actor-critic") -> Survival:
    rng = np.random.default_rng(seed)
    link = AutopilotLink(rate_hz=rng.choice([50, 250, *rng.uniform(50, 250, 4)]), delay_ms=min(rng.uniform(0, 36), 30))
    lag_s = rng.uniform(0.015, 0.06)
    shared = {"delay_s": link.delay_ms * 1e-3, "motor_lag_s": lag_s, "rate_lag_s": 0.02 + lag_s * rng.uniform(1, 2)}
    airframes = [_draw(rng, **shared) for _ in range(GROUP)]
    keys = ("inertia_kg_m2", "torque_scale_rad_s2", "hover_thrust")
    columns: dict[str, Any] = {key: np.array([vars(each)[key] for each in airframes]) for key in keys}
    told = dataclasses.replace(airframes[0], **columns)

    start_m, flying = np.tile(HEIGHT_M * UP, (GROUP, 1)), np.ones(GROUP, dtype=bool)
    rig = Rig(airframes[0], output, start_m, rng, link)
    rig.model.bodies[:] = [_body(each, rng) for each in airframes]
    control = QuadrotorControl(told, output, rig.measure(), True, controller, rig.dt_s)
    step_m, still, truths = rng.uniform(-_STEP_M, _STEP_M, (GROUP, 3)), np.zeros(3), []
    times_s = np.arange(0.0, _DURATION_S, rig.dt_s)
    for time_s in times_s:
        state, target = rig.measure(), Target(start_m + step_m * (time_s > _STEP_AT_S), still, still)
        acceleration = track(target, state.position_m, state.velocity_m_s, control.response_s, 2.0)
        rig.advance(*control.advance(state, acceleration, rig.dt_s, flying, flying))
        truths.append(rig.model.state)
    tilts = tilt_rad(np.array([each.attitude for each in truths]))
    rates = norm(np.array([each.rate_rad_s for each in truths])[times_s >= _CALM_FROM_S])
    return Survival(*np.nan_to_num(np.degrees([tilts.max(axis=0), rms(rates)]), nan=180.0))
