"""The commands as users run them, start-up included, on a small input and on ten times as much."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from uav_rl_control.bench.cost import Cost, cost

Arguments = Callable[[int, int, Path], list[object]]  # from the size, the seed and a folder


def _simulating(folder: Path, **scenario: object) -> list[object]:
    (folder / "timed.yaml").write_text(json.dumps(scenario))
    return ["simulate", folder / "timed.yaml", "--out", folder / "out"]


def _obstacles(count: int, seed: int, folder: Path) -> list[object]:
    places = np.random.default_rng(seed).uniform([-100, 2.5, 0], [100, 100, 0], (count, 3)).tolist()
    poles = [{"shape": "cylinder", "base_m": place, "radius_m": 0.2, "height_m": 6} for place in places]
    return _simulating(folder, kind="quadrotor", seed=seed, duration_s=20, goal_m=[40, 0, 3], obstacles=poles)


def _sweeping(flights: int, seed: int, folder: Path) -> list[object]:
    _, *rest = _simulating(folder, kind="quadrotor", seed=seed, duration_s=5, goal_m=[3, 0, 3])
    return ["sweep", *rest, "--seeds", flights, "--workers", 1]  # in one process, where its memory is counted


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
