"""The command line. A command imports what it needs only when it runs, so that --help is quick."""

import argparse
import dataclasses
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from uav_rl_control import __version__
from uav_rl_control.settings.launch import LaunchOptions, VehicleOptions
from uav_rl_control.settings.schema import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="uav-rl", description="Learned flight control for PX4.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    def output(subparser: argparse.ArgumentParser, what: str) -> None:
        subparser.add_argument("--out", type=Path, required=True, help=what)
        subparser.add_argument("--overwrite", action="store_true", help="replace what an earlier run wrote there")

    simulate = command("simulate", "fly a scenario in the built-in simulator, with no ROS")
    simulate.add_argument("scenario", help="a scenario file, or a shipped scenario's name")
    output(simulate, "the folder for report.html, summary.json, truth.csv and bag/")
    simulate.add_argument(
        "--controller", default="", help="actor-critic for a quadrotor; dqn or classical for a formation"
    )
    simulate.add_argument("--seed", help="in place of the scenario's")

    def options(subparser: argparse.ArgumentParser, kind: type, *left_out: str) -> argparse.ArgumentParser:
        for field in (field for field in dataclasses.fields(kind) if field.name not in left_out):
            switch = {"action": argparse.BooleanOptionalAction} if isinstance(field.default, bool) else {}
            subparser.add_argument("--" + field.name.replace("_", "-"), help=field.metadata["doc"], **switch)  # type: ignore[arg-type]
        return subparser

    fly = command("fly", "fly a scenario through the ROS 2 nodes in simulation, as `ros2 launch` does")
    options(fly, LaunchOptions, "scenario").add_argument(
        "scenario", help="a scenario file, or a shipped scenario's name"
    )
    options(command("vehicle", "start a real aircraft's nodes, as vehicle.launch.py does"), VehicleOptions)
    doctor = command("doctor", "check the link to a running agent, the autopilot and this computer; commands nothing")
    options(doctor, VehicleOptions, "link", "record", "out", "shadow")

    command("demo", "fly both of the papers' missions through the ROS 2 nodes")

    report = command("report", "write the report of a recorded flight")
    report.add_argument("bag", type=Path, help="the bag's folder")
    output(report, "the folder for report.html, summary.json and truth.csv")

    train = command("train", "train the formation's Q-network (needs torch) or the collision critic")
    train.add_argument("model", choices=("formation", "avoidance"))
    train.add_argument("--out", type=Path, help="the model file to write; by default MODEL.npz here")
    train.add_argument("--overwrite", action="store_true", help="replace that file")
    train.add_argument(
        "--scenario", default="paper_formation", help="the formation whose airframe and band to train for"
    )
    train.add_argument("--seed")
    train.add_argument("--episodes")

    bench = command("bench", "measure against the project's targets")
    bench.add_argument("suite", choices=("missions", "faults"))
    bench.add_argument("--quick", action="store_true", help="leave out the rows that take minutes or need ROS")
    bench.add_argument("--seed", default="0", help="draws fresh cases")
    bench.add_argument("--json", type=Path, help="also write the rows to this file")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parser().parse_args(argv)
        return getattr(importlib.import_module("uav_rl_control.cli.commands"), arguments.command)(arguments)
    except InputError as error:
        print(f"uav-rl: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
