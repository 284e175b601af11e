"""What `uav-rl replay` does with a log: its own journals where it has them, and otherwise its states."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_rl_control.analysis.derived import derive
from uav_rl_control.analysis.model import FlightRecord
from uav_rl_control.analysis.record import read_bag, read_flight
from uav_rl_control.analysis.replay import Agreement, replay_journals
from uav_rl_control.analysis.rerun import rerun
from uav_rl_control.analysis.signals import meaning
from uav_rl_control.geometry.arrays import rms
from uav_rl_control.settings.airframe import Quadrotor, load_airframe
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.mission import CONTROLLERS
from uav_rl_control.settings.schema import InputError, suggest

_COMMANDS = ("command/thrust", "command/torque", "command/rates", "command/roll", "command/euler")
_LEARNED = ("learning/acceleration_actor", "learning/effectiveness", "learning/disturbance", "learning/weight_norms")


class Replay(NamedTuple):
    recorded: FlightRecord
    replayed: FlightRecord
    agreements: list[Agreement]  # empty unless the controller is the one that flew


def _replay(path: Path, controller: str = "", vehicle: str | None = None, release: str | None = None) -> Replay:
    recorded = read_flight(path, release)
    mission = recorded.briefing.mission if recorded.briefings else None
    choices = CONTROLLERS[mission.scenario.kind if mission else "quadrotor"]
    if controller and controller not in choices:
        raise InputError(f"--controller: {controller!r} cannot run over this log; {suggest(controller, choices)}")
    other = controller not in ("", mission and mission.controller)
    recorded.name = "recorded"
    # A follower learns nothing in flight, so its journal serves any controller. A quadrotor's serves only its own.
    if mission and not vehicle and not (other and mission.scenario.kind == "quadrotor"):
        bag = read_bag(path)
        with blaming(path):
            replayed, agreements = replay_journals(bag, controller)
        return Replay(recorded, derive(replayed), agreements)
    airframe = mission.airframe if mission and not vehicle else load_airframe(vehicle or "x500")
    if not isinstance(airframe, Quadrotor):
        raise InputError(f"--vehicle: {airframe.name} is not a quadrotor")
    with blaming(path):
        return Replay(
            recorded, rerun(recorded, airframe, controller or (mission.controller if mission else choices[0])), []
        )


def replay_log(path: Path, controller: str = "", vehicle: str | None = None, release: str | None = None) -> Replay:
    replay = _replay(path, controller, vehicle, release)
    # What is a setpoint in a flight's report is here the command to look at.
    for setpoint, command in (("setpoint/rate", "command/rates"), ("setpoint/euler", "command/euler")):
        if any(setpoint in each.signals for each in replay.replayed.vehicles):
            for each in (*replay.recorded.vehicles, *replay.replayed.vehicles):
                each.signals |= {command: each.signals[setpoint]} if setpoint in each.signals else {}
    return replay


def _numbers(name: str, values: list[float]) -> str:
    about = meaning(name)
    parts = (f"{column} {about.shown(0)[1] * value:.3g}" for column, value in zip(about.columns, values, strict=False))
    return f"{', '.join(parts)} {about.shown(0)[0]}".strip()


def outcome(replay: Replay) -> Iterator[str]:
    """In lines of text."""
    for each in replay.agreements:
        count = f"{each.reproduced} of {each.sent} commands reproduced"
        largest = (
            f"largest difference {each.largest_difference:.2g}"
            if each.largest_difference is not None
            else "none was sent"
        )
        yield f"{each.vehicle}: {count}; {largest}"
    recorded = {each.name: each.signals for each in replay.recorded.vehicles}
    for vehicle in replay.replayed.vehicles:
        for name in (each for each in _COMMANDS if each in vehicle.signals and not replay.agreements):
            time_s, ours = vehicle.signals[name]
            theirs = recorded[vehicle.name].get(name)
            apart = ours - theirs.held(time_s, 0.25) if theirs else ours
            if len(apart := apart[np.isfinite(apart).all(axis=1)]):
                size = _numbers(name, rms(apart).tolist())
                yield f"{vehicle.name}: {name}{' less the recorded one' * bool(theirs)}, rms: {size}"
        for name in (each for each in _LEARNED if each in vehicle.signals):
            values = vehicle.signals[name].values
            if len(values := values[np.isfinite(values).all(axis=1)]) and np.ptp(values, axis=0).any():
                yield f"{vehicle.name}: {name} at the end: {_numbers(name, values[-1].tolist())}"
    yield from (note for note in replay.replayed.notes if note not in replay.recorded.notes)
