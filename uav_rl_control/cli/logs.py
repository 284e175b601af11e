"""The commands that read recorded flights."""

from argparse import Namespace
from pathlib import Path

from uav_rl_control.cli.options import Commands, add_output, need
from uav_rl_control.settings.output import REPORT_FILES, claim


def add_commands(commands: Commands) -> None:
    parser = commands.add("report", "write the report of a recorded flight", report)
    parser.add_argument("bag", type=Path, help="the bag's folder")
    add_output(parser, "the folder for report.html, summary.json and truth.csv")


def write_report(bag: Path, out: Path, overwrite: bool = False) -> int:
    from uav_rl_control.analysis.record import read_flight
    from uav_rl_control.analysis.report import announce

    record = read_flight(bag)
    return announce(record, claim(out, REPORT_FILES, overwrite))


def report(arguments: Namespace) -> int:
    need("the report", "plotly")
    inner = arguments.bag / "bag"
    return write_report(inner if inner.is_dir() else arguments.bag, arguments.out, arguments.overwrite)
