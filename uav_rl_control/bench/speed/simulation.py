"""Closed-loop simulation at 100 Hz, here and in RotorPy. Each gives simulated seconds for each second, on one core."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from uav_rl_control.attitude.tracking import figure_eight
from uav_rl_control.bench.attitude import peers
from uav_rl_control.bench.attitude.cases import HEIGHT_M, X500
from uav_rl_control.bench.attitude.eight import lapping
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.geometry.arrays import UP
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.rig import Rig
from uav_rl_control.sim.simulate import simulate

_WARM_UP_STEPS = 3


def _rate(step: Callable[[float], object], count: int, steps: int) -> float:
    for number in range(_WARM_UP_STEPS + steps):
        if number == _WARM_UP_STEPS:
            began_s = time.perf_counter()
        step(number * peers.STEP_S)
    return count * steps * peers.STEP_S / (time.perf_counter() - began_s)


def on_the_rig(count: int, steps: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    rig = Rig(X500, "torque", HEIGHT_M * UP + rng.uniform(-0.5, 0.5, (count, 3)), rng)
    steer = lapping(QuadrotorControl(X500, "torque", rig.measure(), True), peers.EIGHT, HEIGHT_M * UP, rig.dt_s)
    return _rate(lambda time_s: rig.advance(*steer(time_s, rig.measure())), count, steps)


def whole_flight(seconds: float, seed: int) -> float:
    """What `uav-rl simulate` runs: the pilot, its guardian and the stand-in, with every message recorded."""
    mission = load_mission("figure_eight", seed=seed, duration_s=seconds)
    with tempfile.TemporaryDirectory() as folder:
        began_s = time.perf_counter()
        simulate(mission, Path(folder, "bag"))
        return seconds / (time.perf_counter() - began_s)


def in_rotorpy() -> float:
    peers.hummingbird()  # imports it
    began_s = time.perf_counter()
    peers.rmse_cm("SE3", peers.COLUMNS["nominal"])
    return peers.DURATION_S / (time.perf_counter() - began_s)


def whole_flight_in_rotorpy(seconds: float) -> float:
    """Its Environment, which like `uav-rl simulate` also models the sensors and records everything."""
    from rotorpy.controllers.quadrotor_control import SE3Control
    from rotorpy.environments import Environment
    from rotorpy.trajectories.lissajous_traj import TwoDLissajous
    from rotorpy.vehicles.multirotor import Multirotor

    nominal = peers.hummingbird()
    world = Environment(Multirotor(nominal, peers.hovering(nominal)), SE3Control(nominal), TwoDLissajous(b=2))
    began_s = time.perf_counter()
    return float(world.run(t_final=seconds)["time"][-1]) / (time.perf_counter() - began_s)


def batched_in_rotorpy(count: int, steps: int, seed: int, integrator: str) -> float:
    import torch
    from rotorpy.controllers.quadrotor_control import BatchedSE3Control
    from rotorpy.vehicles.multirotor import BatchedMultirotor, BatchedMultirotorParams

    torch.set_num_threads(1)
    nominal, device = peers.hummingbird(), torch.device("cpu")
    parameters = BatchedMultirotorParams([nominal] * count, count, device)

    def each(values: object) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float64).repeat(count, 1)

    state = {key: each([0.0] * 3) for key in ("v", "w", "wind")} | {"q": each([0.0, 0.0, 0.0, 1.0])}
    state["x"] = torch.tensor(np.random.default_rng(seed).uniform(-0.5, 0.5, (count, 3)))
    state["rotor_speeds"] = each([peers.hover_rad_s(nominal)] * 4)
    plant = BatchedMultirotor(parameters, count, state, device, integrator=integrator)
    control, level = BatchedSE3Control(parameters, count, device), torch.zeros(count)

    def step(time_s: float) -> None:
        flat = dict(zip(("x", "x_dot", "x_ddot"), map(each, figure_eight(peers.EIGHT, 0 * UP, time_s)), strict=True))
        command = control.update(time_s, state, flat | {"yaw": level, "yaw_dot": level})
        state.update(plant.step(state, command, peers.STEP_S))

    return _rate(step, count, steps)
