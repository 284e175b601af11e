"""The quadrotor's node over DDS, flying a figure eight among obstacles against the stand-in."""

import dataclasses
import json
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.launching.process import RosNode
from uav_rl_control.launching.runner import Running
from uav_rl_control.launching.simulation import plan_flight
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.schema import InputError

_OTHERS_START_S = 5.0


class Timing(NamedTuple):
    core_share: float
    latencies_ms: Array  # from each state's arrival at the recorder to the next setpoint's
    longest_collection_ms: float
    ready_s: float


def _scenario(seed: int, seconds: float) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    places = [[east + rng.uniform(-0.3, 0.3), north, 0] for east in (-4, 0, 4) for north in (-3.5, 3.5)]
    poles = [{"shape": "cylinder", "base_m": place, "radius_m": 0.5, "height_m": 6} for place in places]
    return {"kind": "quadrotor", "duration_s": seconds, "figure_eight": {}, "obstacles": poles, "wind": {"gust_m_s": 1}}


def time_node(name: str, seed: int, seconds: float) -> Timing:
    """name is attitude or tutorial."""
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "timed.yaml")
        scenario.write_text(json.dumps(_scenario(seed, seconds)))
        plan = plan_flight(LaunchOptions(str(scenario), seed=seed, out=f"{folder}/out", log_level="error"))
        pilot = next(each for each in plan.processes if isinstance(each, RosNode) and each.name == "attitude")
        timed = dataclasses.replace(pilot, name="probe", remaps=(f"__node:={name}",))
        with Running(
            dataclasses.replace(plan, processes=[each for each in plan.processes if each is not pilot])
        ) as others:
            time.sleep(_OTHERS_START_S)
            began_ns = time.time_ns()
            with Running(dataclasses.replace(plan, processes=[timed])) as running:
                while not (others.ended() or running.ended()):
                    time.sleep(0.5)
        figures, topics = json.loads((plan.out / "probe.json").read_text()), read_bag(plan.out / "bag").topics

    statuses = [(stamp_ns, Status.unpack(payload)) for stamp_ns, payload in topics["/flight/status"]]
    if statuses[-1][1].phase is not Phase.DONE:
        raise InputError(f"the {name} node's flight ended as '{statuses[-1][1]}'; is this computer busy?")
    (first_ns, first_cpu_s), (last_ns, last_cpu_s) = figures["marks"]
    states_ns, setpoints_ns = (
        np.array([stamp_ns for stamp_ns, _ in topics[f"/fmu/{topic}"]])
        for topic in ("out/vehicle_odometry", "in/vehicle_torque_setpoint")
    )
    states_ns = states_ns[(states_ns > first_ns) & (states_ns < last_ns)]
    return Timing(
        (last_cpu_s - first_cpu_s) / (1e-9 * (last_ns - first_ns)),
        1e-6 * (setpoints_ns[np.searchsorted(setpoints_ns, states_ns)] - states_ns),
        1e3 * figures["longest_collection_s"],
        1e-9 * (next(stamp_ns for stamp_ns, status in statuses if status.phase is not Phase.WAITING) - began_ns),
    )
