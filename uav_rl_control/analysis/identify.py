"""What identifying any airframe shares: the log, the quality of a fit, and the file that is written."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.analysis.model import Vehicle
from uav_rl_control.analysis.record import is_ulog, read_flight
from uav_rl_control.analysis.ulog import open_ulog
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.airframe import AIRFRAME_KINDS
from uav_rl_control.settings.files import parse_kind
from uav_rl_control.settings.schema import InputError

_BLOCKS, _LEAST_EXPLAINED, _MOST_ERROR = 10, 0.7, 0.1


class Log(NamedTuple):
    name: str
    vehicle: Vehicle
    parameters: dict[str, float]
    simulated: bool


class Entry(NamedTuple):
    """A key's value, and how it is known: how well it fits, or that it was given or assumed."""

    value: Any
    quality: str = ""


Entries = dict[str, Entry]


class Fit(NamedTuple):
    gains: Array
    explained: float  # the share of the variance
    error: float  # standard error of the first gain, as a share of it

    @property
    def sound(self) -> bool:
        return bool(self.gains[0] > 0 and self.explained >= _LEAST_EXPLAINED and self.error <= _MOST_ERROR)

    def __str__(self) -> str:
        return f"±{self.error:.0%}, {max(self.explained, 0):.0%} explained"


def fit(measured: Array, causes: Sequence[Array], prompts: Array | None = None) -> Fit:
    """Least squares. With prompts, only as much of the first cause counts as their columns account for.

    Neighbouring samples are alike, so the error comes from how whole blocks of them disagree.
    """
    design = instruments = np.column_stack(causes)
    if prompts is not None:
        known = np.hstack([prompts, design[:, 1:]])
        instruments = np.column_stack([known @ np.linalg.lstsq(known, causes[0], rcond=None)[0], design[:, 1:]])
    inverse = np.linalg.pinv(instruments.T @ design)
    gains = inverse @ (instruments.T @ measured)
    left = measured - design @ gains
    pulls = [each.sum() for each in np.array_split((instruments @ inverse[0]) * left, _BLOCKS)]
    error = float(np.linalg.norm(pulls)) / max(abs(float(gains[0])), 1e-12)
    return Fit(gains, 1 - float(left @ left) / max(float(measured @ measured), 1e-12), error)


def read_log(path: Path) -> Log:
    if not is_ulog(path):
        raise InputError(f"{path}: not a ULog; take the .ulg file from the flight controller's SD card")
    header = open_ulog(path, header_only=True)
    parameters = {name: float(value) for name, value in header.initial_parameters.items()}
    simulated = "SITL" in str(header.msg_info_dict.get("ver_hw")) or parameters.get("SYS_HITL", 0) > 0
    return Log(path.name, read_flight(path).vehicles[0], parameters, simulated)


def _rounded(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, str):
        return value
    return [_rounded(each) for each in value] if hasattr(value, "__len__") else float(f"{value:.3g}")


def airframe_text(log: Log, entries: Entries) -> str:
    """Raises InputError unless it would load."""
    values = {key: _rounded(entry.value) for key, entry in entries.items()}
    parse_kind(AIRFRAME_KINDS, values)
    lines = [f"# Written by `uav-rl identify` from {json.dumps(log.name)}."]
    for key, entry in entries.items():
        lines.append(
            f"{key}: {json.dumps(values[key], ensure_ascii=False)}" + (entry.quality and f"  # {entry.quality}")
        )
    return "\n".join(lines) + "\n"
