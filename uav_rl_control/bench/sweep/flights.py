"""Flies a sweep on whatever workers joblib has, and keeps each result so that it can be resumed."""

import dataclasses
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs

from uav_rl_control import __version__
from uav_rl_control.bench.missions import summary_of
from uav_rl_control.bench.sweep.grid import Point
from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.mission import mission_to_data
from uav_rl_control.settings.schema import InputError
from uav_rl_control.training.progress import Progress

FLIGHTS_FILE = "flights.jsonl"
_BATCH = 4  # flights for each worker, between saves
Result = dict[str, Any]


def fly(point: Point, seed: int) -> Result:
    """A flight works if it passes with no step of fallback."""
    scenario = dataclasses.replace(point.mission.scenario, seed=seed)
    summary = summary_of(dataclasses.replace(point.mission, scenario=scenario), point.settings, point.weights)
    troubles = summary["problems"] + [each["text"] for each in summary["findings"] if each["kind"] == "fallback"]
    figures = {key: value for key, value in summary.items() if isinstance(value, float)}
    return {"seed": seed, "works": not troubles, "trouble": troubles[0] if troubles else "", **figures}


def _fingerprint(point: Point) -> str:
    whole = [__version__, mission_to_data(point.mission), dataclasses.asdict(point.settings), point.weights]
    return hashlib.sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()[:16]


def _kept(path: Path) -> dict[tuple[str, int], Result]:
    """A line that an interruption cut short is dropped."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    whole = text[: text.rfind("\n") + 1]
    try:
        kept = {(each["point"], each["seed"]): each for each in map(json.loads, whole.splitlines())}
    except (ValueError, KeyError, TypeError):
        raise InputError("is not a sweep's; choose another --out") from None
    if whole != text:
        with path.open("r+b") as file:
            file.truncate(len(whole.encode()))
    return kept


def fly_all(points: Sequence[Point], seeds: int, folder: Path, progress: Progress) -> list[list[Result]]:
    """Each point's results, by seed, from the scenario's own seed up."""
    path, prints = folder / FLIGHTS_FILE, [_fingerprint(point) for point in points]
    keys = [
        [(each, (point.mission.scenario.seed + step) % (MAX_SEED + 1)) for step in range(seeds)]
        for point, each in zip(points, prints, strict=True)
    ]
    with blaming(path):
        kept = _kept(path)
        wanted = {key: point for point, row in zip(points, keys, strict=True) for key in row}
        if not kept.keys() <= wanted.keys():
            raise InputError("holds flights of another sweep; choose another --out, or start anew with --overwrite")
    left, size = [key for key in wanted if key not in kept], _BATCH * effective_n_jobs(None)
    with Parallel(batch_size=1) as workers:
        for batch in (left[first : first + size] for first in range(0, len(left), size)):
            results = workers(delayed(fly)(wanted[key], key[1]) for key in batch)
            kept |= {key: {"point": key[0], **result} for key, result in zip(batch, results, strict=True)}
            with blaming(path), path.open("a", encoding="utf-8", newline="\n") as file:
                file.writelines(json.dumps(kept[key]) + "\n" for key in batch)
            progress(len(kept) / len(wanted), f"{len(kept)} of {len(wanted)} flights")
    return [[kept[key] for key in row] for row in keys]
