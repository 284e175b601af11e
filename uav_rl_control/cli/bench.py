"""`uav-rl bench`."""

import importlib
import json
from argparse import Namespace
from pathlib import Path

from uav_rl_control.cli.options import Commands, settings_from
from uav_rl_control.cli.workers import add_workers, workers
from uav_rl_control.settings.files import blaming

SUITES = ("attitude", "avoidance", "formation", "missions", "faults", "logs", "speed")


def add_commands(commands: Commands) -> None:
    parser = commands.add("bench", "measure against the project's targets", bench)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--quick", action="store_true", help="fewer cases, and none that take minutes or need ROS")
    parser.add_argument(
        "--retrain", action="store_true", help="train the models anew, in place of scoring the stored ones"
    )
    parser.add_argument("--only", default="", help="run only these parts of the suite, separated by commas")
    parser.add_argument("--seed", default="0", help="draws fresh cases")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    add_workers(parser)


def bench(arguments: Namespace) -> int:
    from uav_rl_control.bench.table import BenchSettings, render

    with workers(arguments):
        rows = importlib.import_module(f"uav_rl_control.bench.{arguments.suite}").run(
            settings_from(BenchSettings, arguments)
        )
    print(render(rows))
    if arguments.json:
        with blaming(arguments.json):
            arguments.json.write_text(json.dumps([row._asdict() for row in rows], indent=2) + "\n")
    return int(any(row.met is False for row in rows))
