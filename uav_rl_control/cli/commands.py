"""What each command does. Each returns its exit status."""

import dataclasses
import importlib.util
import json
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import TypeVar

from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.launch import LaunchOptions, VehicleOptions
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.model_file import save_model
from uav_rl_control.settings.output import FLIGHT_FILES, REPORT_FILES, claim
from uav_rl_control.settings.schema import InputError, parse

T = TypeVar("T")
_DEMO = (LaunchOptions(scenario="paper_static"), LaunchOptions(scenario="paper_formation", real_time_factor=3.0))


def _settings(kind: type[T], arguments: Namespace) -> T:
    names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return parse(kind, {key: value for key, value in vars(arguments).items() if key in names and value is not None})


def _need(extra: str, *packages: str) -> None:
    if missing := [package for package in packages if not importlib.util.find_spec(package)]:
        raise InputError(f"{extra} needs more packages: pip install {' '.join(missing)}")


def simulate(arguments: Namespace) -> int:
    from uav_rl_control.flight.crew import check_mission
    from uav_rl_control.sim.simulate import simulate as run

    _need("the report", "plotly")
    mission = load_mission(arguments.scenario, arguments.controller, seed=arguments.seed)
    check_mission(mission)
    out = claim(arguments.out, FLIGHT_FILES, arguments.overwrite)
    run(mission, out / "bag")
    return _report(out / "bag", out)


def _report(bag: Path, out: Path, overwrite: bool = False) -> int:
    from uav_rl_control.analysis.record import read_flight
    from uav_rl_control.analysis.report import announce

    record = read_flight(bag)
    return announce(record, claim(out, REPORT_FILES, overwrite))


def report(arguments: Namespace) -> int:
    _need("the report", "plotly")
    inner = arguments.bag / "bag"
    return _report(inner if inner.is_dir() else arguments.bag, arguments.out, arguments.overwrite)


def _fly(options: LaunchOptions) -> int:
    from uav_rl_control.launching.runner import fly as run
    from uav_rl_control.launching.simulation import plan_flight

    return run(plan_flight(options))


def fly(arguments: Namespace) -> int:
    return _fly(_settings(LaunchOptions, arguments))


def vehicle(arguments: Namespace) -> int:
    from uav_rl_control.launching.runner import fly as run
    from uav_rl_control.launching.vehicle import plan_vehicle

    return run(plan_vehicle(_settings(VehicleOptions, arguments)))


def doctor(arguments: Namespace) -> int:
    from uav_rl_control.launching.vehicle import plan_doctor

    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(plan_doctor(_settings(VehicleOptions, arguments), folder).command).returncode


def demo(arguments: Namespace) -> int:
    worst = 0
    for options in _DEMO:
        worst = max(worst, _fly(options))
        print()
        if worst > 1:  # interrupted
            break
    return worst


def _progress(share: float, note: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{share:4.0%}  {note}  ", end="\n" if share == 1 else "", file=sys.stderr)


def train(arguments: Namespace) -> int:
    path = arguments.out or Path(f"{arguments.model}.npz")
    if path.is_dir() or (path.exists() and not arguments.overwrite):
        raise InputError(f"{path}: already exists; choose another --out, or replace a file with --overwrite")
    claim(path.parent, ())
    if arguments.model == "avoidance":
        from uav_rl_control.training import avoidance

        model = avoidance.train(_settings(avoidance.AvoidanceTraining, arguments), _progress)
    else:
        _need("training the Q-network", "torch")
        from uav_rl_control.training import dqn

        # The scenario may already name the model that is about to be written.
        mission = load_mission(arguments.scenario, model="formation")
        if mission.scenario.kind != "formation":
            raise InputError(f"{arguments.scenario}: kind: is {mission.scenario.kind}, but a formation is needed")
        model = dqn.train(
            _settings(dqn.FormationTraining, arguments), mission.airframe, mission.scenario.band_m, _progress
        )
    with blaming(path):
        save_model(model, path)
    print(f"Wrote {path}. Scores on unseen episodes: {json.dumps(model.about['scores'])}")
    return 0


def bench(arguments: Namespace) -> int:
    from uav_rl_control.bench.table import BenchSettings, render

    rows = importlib.import_module(f"uav_rl_control.bench.{arguments.suite}").run(_settings(BenchSettings, arguments))
    print(render(rows))
    if arguments.json:
        with blaming(arguments.json):
            arguments.json.write_text(json.dumps([row._asdict() for row in rows], indent=2) + "\n")
    return int(any(row.met is False for row in rows))
