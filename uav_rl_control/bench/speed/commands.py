"""The commands as users run them, start-up included, on a small input and on ten times as much."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_rl_control.settings.schema import InputError

Arguments = Callable[[int, int, Path], list[object]]  # from the size, the seed and a folder


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*arguments: object) -> Cost:
    command = [sys.executable, "-c", "import sys; from uav_rl_control.cli.main import main; sys.exit(main())"]
    began_s = time.perf_counter()
    with subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise InputError(f"uav-rl {arguments[0]} exited with {process.returncode}")
    return Cost(time.perf_counter() - began_s, usage.ru_maxrss * 1024 / 1e6)


def _simulating(folder: Path, **scenario: object) -> list[object]:
    (folder / "timed.yaml").write_text(json.dumps(scenario))
    return ["simulate", folder / "timed.yaml", "--out", folder / "out"]


def _obstacles(count: int, seed: int, folder: Path) -> list[object]:
    places = np.random.default_rng(seed).uniform([-100, 2.5, 0], [100, 100, 0], (count, 3)).tolist()
    poles = [{"shape": "cylinder", "base_m": place, "radius_m": 0.2, "height_m": 6} for place in places]
    return _simulating(folder, kind="quadrotor", seed=seed, duration_s=20, goal_m=[40, 0, 3], obstacles=poles)


def _sweeping(flights: int, seed: int, folder: Path) -> list[object]:
    _, *rest = _simulating(folder, kind="quadrotor", seed=seed, duration_s=5, goal_m=[3, 0, 3])
    return ["sweep", *rest, "--seeds", flights]


def _training(model: str) -> Arguments:
    return lambda count, seed, folder: ["train", model, "--episodes", count, "--seed", seed, "--out", folder / "m.npz"]


# What grows, its smaller size, and the command.
SCALED: dict[str, tuple[int, Arguments]] = {
    "simulate, seconds": (
        30,
        lambda seconds, seed, folder: _simulating(
            folder, kind="quadrotor", seed=seed, duration_s=seconds, figure_eight={}
        ),
    ),
    "simulate, followers": (
        3,
        lambda count, seed, folder: _simulating(
            folder, kind="formation", seed=seed, duration_s=20, followers=count, start="spaced"
        ),
    ),
    "simulate, obstacles": (200, _obstacles),
    "sweep, flights": (4, _sweeping),
    "train formation, episodes": (1000, _training("formation")),
    "train avoidance, episodes": (400, _training("avoidance")),
}


def scaled(name: str, factor: int, seed: int) -> Cost:
    size, arguments = SCALED[name]
    with tempfile.TemporaryDirectory() as folder:
        return cost(*arguments(size * factor, seed, Path(folder)))
