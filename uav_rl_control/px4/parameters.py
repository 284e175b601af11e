"""The PX4 parameters that protect the vehicle when the companion, and its guardian with it, is lost."""

import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from uav_rl_control.settings.files import blaming, share_dir
from uav_rl_control.settings.schema import InputError

_MAX_BYTES = 1_000_000
# QGroundControl's "1 1 NAME value type", Mission Planner's "NAME,value", or the console's "param set NAME value".
_LINE = re.compile(r"(?:\d+\s+\d+\s+|param\s+set\s+)?([A-Z]\w*)(?:\s*,\s*|\s+)(\S+)(?:\s+\d+)?")


class Rule(NamedTuple):
    name: str
    holds: Callable[[float], bool]
    wanted: str
    reason: str


def shipped_parameters(airframe_kind: str) -> Path:
    return share_dir() / "config" / "px4" / f"{airframe_kind}.params"


def read_parameters(path: Path) -> dict[str, float]:
    values = {}
    with blaming(path):
        if path.stat().st_size > _MAX_BYTES:
            raise InputError("larger than any parameter file")
        for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
            if text := line.partition("#")[0].strip():
                match = _LINE.fullmatch(text)
                try:
                    values[match[1]] = float(match[2])  # type: ignore[index]
                except (TypeError, ValueError):
                    raise InputError(f"line {number}: expected a name and a number, got {text[:40]!r}") from None
    return values


def _rules(airframe_kind: str, values: Mapping[str, float]) -> list[Rule]:
    longest_s = read_parameters(shipped_parameters(airframe_kind))["COM_OF_LOSS_T"]
    # 1.18 replaced the parameter.
    sticks = (
        Rule("MAN_OVERRIDE_SPD", lambda speed: speed > 0, "above 0", "moving the sticks must take control back")
        if "MAN_OVERRIDE_SPD" in values
        else Rule("COM_RC_OVERRIDE", lambda bits: bits in (2, 3), "3", "moving the sticks must take control back")
    )
    return [
        Rule(
            "COM_OF_LOSS_T",
            lambda seconds: 0.15 <= seconds <= longest_s + 1e-6,
            f"{longest_s:g}",
            "PX4 holds the last setpoint this long after the link dies",
        ),
        Rule("COM_OBL_RC_ACT", lambda action: action in (0, 3, 4, 5), "5", "PX4 must then fly the vehicle itself"),
        *([sticks] if airframe_kind == "quadrotor" else []),
    ]


def check_parameters(airframe_kind: str, values: Mapping[str, float]) -> list[str]:
    """What must be changed, and why."""
    return [
        f"set {rule.name} to {rule.wanted} (it is {'missing' if math.isnan(value) else f'{value:g}'}): {rule.reason}"
        for rule in _rules(airframe_kind, values)
        if not rule.holds(value := values.get(rule.name, math.nan))
    ]
