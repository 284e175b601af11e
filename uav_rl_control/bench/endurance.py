"""Long healthy flights, in which nothing may drift, trip or grow, and one whose disk fills."""

import dataclasses
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.attitude.pace import Offboard
from uav_rl_control.bench.injections import Figures
from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.messages import unpack_stamped
from uav_rl_control.flight.status import Phase
from uav_rl_control.launching.plan import Plan
from uav_rl_control.launching.runner import Running
from uav_rl_control.launching.simulation import plan_flight
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.lockstep import AUTOSTART

_WIND = {"mean_m_s": (3, 0, 0), "gust_m_s": 3}
_WARM_UP_S = 60.0
_DISK_BYTES = 1_000_000


def an_hour_in_gusts(output: Offboard, seed: int, minutes: int = 60) -> Figures:
    """Drift is the last sixth's rms over the second sixth's, by when learning has settled."""
    mission = load_mission("hover", seed=seed, start_m=(0, 0, 20), wind=_WIND)
    trial = Trial(mission, settings=dataclasses.replace(AUTOSTART, output=output)).until_phase(Phase.MISSION)
    squares, changes = [], 0
    for _ in range(minutes):
        trial.forget()
        trial.wait(60)
        changes += len(trial.statuses())
        signals = (trial.sent[f"/{name}"] for name in ("control/attitude_error", "learning/weight_norms"))
        squares.append([np.mean([unpack_stamped(payload, 3)[1] ** 2 for _, payload in sent]) for sent in signals])
    sixths = np.sqrt(np.reshape(squares, (6, -1, 2)).mean(axis=1))
    error_drift, weight_drift = sixths[-1] / sixths[1]
    return {"error_drift": error_drift, "weight_drift": weight_drift, "fallbacks": changes}


def resident_mb(pid: int) -> float:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else np.nan


@contextmanager
def _hovering(seed: int, seconds: float) -> Iterator[Plan]:
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "gusts.yaml")
        scenario.write_text(
            json.dumps({"kind": "quadrotor", "duration_s": seconds, "start_m": [0, 0, 10], "wind": _WIND})
        )
        yield plan_flight(LaunchOptions(str(scenario), seed=seed, out=f"{folder}/out", log_level="error"))


def through_the_nodes(seed: int, seconds: float = 600.0) -> Figures:
    sizes = []
    with _hovering(seed, seconds) as plan, subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            with Running(plan) as running:
                began_s = time.monotonic()
                while not (ended := running.ended()):
                    if _WARM_UP_S < time.monotonic() - began_s < seconds:
                        sizes.append([resident_mb(child.pid) for _, child in running.children])
                    time.sleep(1.0)
        finally:
            busy.kill()
    memory = np.array(sizes or [[np.nan]])
    growth_mb = (memory[-1] - memory[0]).max()
    return {"fallbacks": ended != (plan.simulator, 0), "growth_mb": growth_mb, "memory_mb": memory.max()}


def the_disk_fills(seed: int) -> Figures:
    """The recorder's files may not grow past a size that it reaches in the air."""
    with _hovering(seed, 10.0) as plan:
        with Running(plan) as running:
            recorder = next(child for process, child in running.children if process.name == "recorder")
            resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (_DISK_BYTES, _DISK_BYTES))
            while not (ended := running.ended()):
                time.sleep(0.2)
            stopped = recorder.poll() == 1
        kept = len(read_bag(plan.out / "bag").topics["/fmu/out/vehicle_odometry"])
    return {"fallbacks": ended != (plan.simulator, 0), "samples_kept": kept * stopped}
