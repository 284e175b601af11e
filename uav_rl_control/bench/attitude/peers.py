"""A figure eight on RotorPy's Hummingbird, under this project's controller and under its peers'."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.attitude.tracking import figure_eight
from uav_rl_control.bench.attitude.airframes import torque_scale
from uav_rl_control.bench.attitude.eight import lapping
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array, norm, rms
from uav_rl_control.geometry.rotations import IDENTITY, to_matrix
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.scenario import FigureEight
from uav_rl_control.sim.dynamics import allocate
from uav_rl_control.sim.quadrotor import describe

EIGHT = FigureEight(size_m=(1.25, 0.0, 0.75), period_s=math.tau, ease_in_s=3.0)
SCORED_FROM_S, DURATION_S, STEP_S = 5.0, 5.0 + 2 * math.tau, 0.01
_FULL_SPEED_RAD_S, _LOST_M = 815.0, 100.0
_CENTRE_M = np.zeros(3)
# For each of RotorPy's rotors, its index in PX4's order and in RAPTOR's.
_FROM_PX4, _FROM_RAPTOR = [2, 0, 3, 1], [3, 0, 1, 2]

Controller = Callable[[float, dict[str, Array]], Array]  # the time and RotorPy's state give rotor speeds


class Column(NamedTuple):
    wind_m_s: float = 0.0
    mass_scale: float = 1.0
    rotor_share: float = 1.0  # of one rotor's thrust
    delay_s: float = 0.0


COLUMNS = {
    "nominal": Column(),
    "wind": Column(wind_m_s=8.5),
    "mass": Column(mass_scale=1.3),
    "rotor": Column(rotor_share=0.7),
    "delay": Column(delay_s=0.04),
}


def hummingbird() -> dict[str, Any]:
    from rotorpy.vehicles.hummingbird_params import quad_params

    return quad_params | {"rotor_speed_max": _FULL_SPEED_RAD_S}


def hover_rad_s(nominal: dict[str, Any]) -> float:
    return math.sqrt(nominal["mass"] * GRAVITY_M_S2 / 4 / nominal["k_eta"])


def hovering(nominal: dict[str, Any]) -> dict[str, Array]:
    still = {key: np.zeros(3) for key in ("x", "v", "w", "wind")}
    return still | {"q": np.roll(IDENTITY, -1), "rotor_speeds": np.full(4, hover_rad_s(nominal))}


def _airframe(delay_s: float) -> Quadrotor:
    """From RotorPy's mass, geometry and motors. Its aerodynamics are not passed on."""
    nominal = hummingbird()
    hover, inertia = hover_rad_s(nominal) / _FULL_SPEED_RAD_S, (nominal["Ixx"], nominal["Iyy"], nominal["Izz"])
    arm_m, torque_m = float(nominal["rotor_pos"]["r1"][0]), nominal["k_m"] / nominal["k_eta"]
    return Quadrotor(
        name="hummingbird",
        source="simulator",
        mass_kg=nominal["mass"],
        inertia_kg_m2=inertia,
        radius_m=0.27,
        arm_m=arm_m,
        rotor_torque_m=torque_m,
        hover_thrust=hover,
        torque_scale_rad_s2=tuple(torque_scale(nominal["mass"], hover, arm_m, torque_m, np.array(inertia))),
        motor_lag_s=nominal["tau_m"],
        delay_s=delay_s,
    )


def ours(delay_s: float) -> Controller:
    airframe = _airframe(delay_s)
    body = describe(airframe)
    control = QuadrotorControl(airframe, "torque", State(_CENTRE_M, np.zeros(3), IDENTITY, np.zeros(3)), True)
    steer = lapping(control, EIGHT, _CENTRE_M, STEP_S)

    def step(time_s: float, seen: dict[str, Array]) -> Array:
        thrust, torque = steer(time_s, State(seen["x"], seen["v"], np.roll(seen["q"], 1), seen["w"]))
        return _FULL_SPEED_RAD_S * np.array(allocate(body, float(thrust), tuple(torque)))[_FROM_PX4]

    return step


def se3(integrating: bool) -> Controller:
    from rotorpy.controllers.quadrotor_control import SE3Control

    control, integral_m_s = SE3Control(hummingbird()), np.zeros(3)

    def step(time_s: float, seen: dict[str, Array]) -> Array:
        target = figure_eight(EIGHT, _CENTRE_M, time_s)
        integral_m_s[:] += integrating * STEP_S * (target.position_m - seen["x"])
        flat = {"x": target.position_m, "x_dot": target.velocity_m_s, "yaw": 0.0, "yaw_dot": 0.0}
        flat["x_ddot"] = target.acceleration_m_s2 + control.kp_pos * integral_m_s
        return control.update(time_s, seen, flat)["cmd_motor_speeds"]

    return step


def raptor() -> Controller:
    from foundation_policy import Raptor

    policy, action = Raptor(), np.zeros(4)
    policy.reset()

    def step(time_s: float, seen: dict[str, Array]) -> Array:
        target, rotation = figure_eight(EIGHT, _CENTRE_M, time_s), to_matrix(np.roll(seen["q"], 1))
        parts = seen["x"] - target.position_m, rotation.ravel(), seen["v"] - target.velocity_m_s, seen["w"], action
        action[:] = np.clip(policy.evaluate_step(np.concatenate(parts)[None])[0], -1, 1)
        return _FULL_SPEED_RAD_S * (action[_FROM_RAPTOR] + 1) / 2

    return step


OURS, UNTOLD = "actor-critic", "actor-critic, not told the delay"
CONTROLLERS: dict[str, Callable[[Column], Controller]] = {
    OURS: lambda column: ours(column.delay_s),
    UNTOLD: lambda column: ours(0.0),
    "SE3": lambda column: se3(integrating=False),
    "SE3 with an integrator": lambda column: se3(integrating=True),
    "RAPTOR": lambda column: raptor(),
}


def rmse_cm(controller: str, column: Column) -> float:
    """Infinite for a flight that diverges."""
    from rotorpy.vehicles.multirotor import Multirotor

    nominal, steer = hummingbird(), CONTROLLERS[controller](column)
    state = hovering(nominal)
    plant = Multirotor(nominal | {"mass": nominal["mass"] * column.mass_scale}, state)
    sent, errors_m = deque([state["rotor_speeds"]] * round(column.delay_s / STEP_S)), []
    for time_s in np.arange(0.0, DURATION_S, STEP_S):
        state["wind"] = np.array([column.wind_m_s, 0.0, 0.0])
        errors_m.append(norm(state["x"] - figure_eight(EIGHT, _CENTRE_M, time_s).position_m))
        if not errors_m[-1] < _LOST_M:
            return math.inf
        sent.append(np.clip(steer(time_s, state), 0.0, _FULL_SPEED_RAD_S))
        speeds = sent.popleft() * [math.sqrt(column.rotor_share), 1.0, 1.0, 1.0]
        state = plant.step(state, {"cmd_motor_speeds": speeds}, STEP_S)
    return 100 * float(rms(np.array(errors_m[round(SCORED_FROM_S / STEP_S) :])))
