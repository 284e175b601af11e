"""Which flights a sweep is made of."""

import dataclasses
import json
import math
import re
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.flight.briefing import Briefing, Weights
from uav_rl_control.flight.crew import check_mission
from uav_rl_control.flight.learned import given_weights
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.mission import AnyMission, load_mission
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import InputError, parse, suggest

MAX_POINTS, MAX_FLIGHTS = 2000, 100_000
Value = float | str


class Axis(NamedTuple):
    key: str
    values: tuple[Value, ...]


class Point(NamedTuple):
    """One controller at one value of each axis, with everything that a worker needs and no reference to a file."""

    controller: str
    values: tuple[Value, ...]
    mission: AnyMission
    settings: PilotSettings
    weights: Weights | None


def _value(text: str) -> Value:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def read_axis(text: str) -> Axis:
    """KEY=A,B,C or KEY=FIRST:LAST:STEP."""
    key, _, values = (part.strip() for part in text.partition("="))
    if not (key and values):
        raise InputError(f"--vary {text}: expected KEY=A,B,C or KEY=FIRST:LAST:STEP")
    span = [_value(part) for part in values.split(":")]
    if len(span) == 1:
        return Axis(key, tuple(dict.fromkeys(map(_value, values.split(",")))))
    if len(span) != 3 or not all(isinstance(each, float) and math.isfinite(each) for each in span):
        raise InputError(f"--vary {text}: a range is three numbers, FIRST:LAST:STEP")
    first, last, step = map(float, span)
    if not (step and 0 <= (last - first) / step < MAX_POINTS):
        raise InputError(f"--vary {text}: the step must lead from the first value to the last, in under {MAX_POINTS}")
    steps = np.arange(math.floor((last - first) / step + 1e-9) + 1)
    return Axis(key, tuple(float(f"{value:.12g}") for value in first + step * steps))


def _assign(tree: Any, key: str, value: Value) -> None:
    """A part that the scenario leaves out is made, for the schema to complete or refuse."""
    parts = [int(index) if index else name for name, index in re.findall(r"([^.\[\]]+)|\[(\d+)\]", key)] or [key]
    for depth, part in enumerate(parts, 1):
        if isinstance(tree, dict) and tree and part not in tree:
            raise InputError(f"unknown key {part}; {suggest(str(part), tree)}")
        if not isinstance(tree, dict) and not (isinstance(tree, list) and part in range(len(tree))):
            raise InputError(f"the scenario has nothing at {part!r}")
        if depth == len(parts):
            tree[part] = value
        elif isinstance(tree, dict) and tree.get(part) is None:
            tree[part] = {}
        tree = tree[part]


def _point(scenario: str, base: AnyMission, axes: Sequence[Axis], values: tuple[Value, ...]) -> Point:
    tree = json.loads(json.dumps(dataclasses.asdict(base.scenario)))
    before = json.loads(json.dumps(tree))
    tree |= {"airframe": {}, "pilot": {}}
    for axis, value in zip(axes, values, strict=True):
        _assign(tree, axis.key, value)
    airframe, pilot = tree.pop("airframe"), tree.pop("pilot")
    mission = load_mission(
        scenario, base.controller, **{key: each for key, each in tree.items() if each != before[key]}
    )
    if airframe != {} or pilot != {}:
        if not (isinstance(airframe, dict) and isinstance(pilot, dict)):
            raise InputError("name one of its keys, as in airframe.delay_s or pilot.output")
        changed = parse(type(mission.airframe), dataclasses.asdict(mission.airframe) | airframe)
        mission = dataclasses.replace(mission, airframe=changed)
    settings = parse(PilotSettings, pilot | {"simulation": "true", "autostart": "true"})
    check_mission(mission)
    weights = given_weights(Briefing(mission, mission.scenario.vehicles[0], settings))
    return Point(base.controller, values, mission, settings, weights)


def points(scenario: str, controllers: Sequence[str], axes: Sequence[Axis], seeds: int) -> list[Point]:
    """Every one is checked before any is flown. The first axis varies fastest."""
    keys, count = [axis.key for axis in axes], len(controllers) * math.prod(len(axis.values) for axis in axes)
    if len(set(keys)) < len(keys) or "seed" in keys:
        raise InputError("--vary: give each key once, and seeds with --seeds")
    if count > MAX_POINTS or count * seeds > MAX_FLIGHTS:
        raise InputError(
            f"{count} settings with {seeds} seeds is over the limit of {MAX_POINTS} and {MAX_FLIGHTS} flights"
        )
    found = []
    for base in [load_mission(scenario, controller) for controller in controllers]:
        for values in (each[::-1] for each in product(*(axis.values for axis in reversed(axes)))):
            with blaming(" ".join(f"{key}={show(value)}" for key, value in zip(keys, values, strict=True)) or scenario):
                found.append(_point(scenario, base, axes, values))
    return found


def show(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"
