"""The commands that read recorded flights."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from uav_rl_control.cli.options import Commands, add_output, need
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.output import REPORT_FILES, claim
from uav_rl_control.settings.schema import InputError

if TYPE_CHECKING:
    from uav_rl_control.analysis.record import FlightRecord

_LOG = "a ULog, a rosbag2's folder or file, or a flight's folder"
_TABLES = ("signals", "signals.csv", "signals.parquet", "events.csv", "events.parquet")
_MOST_COMPARED = 10  # there are no more colours that can be told apart


def _add_logs(parser: ArgumentParser) -> None:
    parser.add_argument("logs", type=Path, nargs="+", metavar="LOG", help=_LOG)
    parser.add_argument("--merge", action="store_true", help="the logs are each aircraft's own, of one flight")
    _add_release(parser)


def _add_release(parser: ArgumentParser) -> None:
    parser.add_argument("--px4", metavar="RELEASE", help="the firmware, such as 1.16, where a bag leaves it open")


def add_commands(commands: Commands) -> None:
    parser = commands.add("report", "report on a recorded flight, or compare several", report)
    _add_logs(parser)
    add_output(parser, "the folder for report.html and summary.json")
    parser = commands.add("export", "write a recorded flight's signals as tables", export)
    _add_logs(parser)
    parser.add_argument("--format", choices=("csv", "parquet"), default="csv")
    add_output(parser, "the folder for the tables")
    parser = commands.add("replay", "run a controller over a recorded flight's states", replay)
    parser.add_argument("log", type=Path, metavar="LOG", help=_LOG)
    parser.add_argument("--controller", default="", help="left out: the one that flew, or else actor-critic")
    parser.add_argument("--vehicle", help="for a log of other software: an airframe's name or path; left out, x500")
    _add_release(parser)
    parser.add_argument("--out", type=Path, help="a folder for the replayed signals, and a page that compares them")
    parser.add_argument("--overwrite", action="store_true", help="replace what an earlier run wrote there")


def write_report(bag: Path, out: Path, overwrite: bool = False) -> int:
    from uav_rl_control.analysis.record import read_flight
    from uav_rl_control.analysis.report import announce

    record = read_flight(bag)
    return announce(record, claim(out, REPORT_FILES, overwrite))


def _read(arguments: Namespace) -> list["FlightRecord"]:
    from uav_rl_control.analysis.record import read_flight, read_merged

    if arguments.merge:
        return [read_merged(arguments.logs, arguments.px4)]
    return [read_flight(path, arguments.px4) for path in arguments.logs]


def report(arguments: Namespace) -> int:
    need("the report", "plotly")
    from uav_rl_control.analysis.report import announce, announce_comparison

    if len(arguments.logs) > _MOST_COMPARED and not arguments.merge:
        raise InputError(f"at most {_MOST_COMPARED} flights can be compared at once, not {len(arguments.logs)}")
    records = _read(arguments)
    out = claim(arguments.out, REPORT_FILES, arguments.overwrite)
    if len(records) == 1:
        return announce(records[0], out)
    announce_comparison(records, out)
    return 0


def export(arguments: Namespace) -> int:
    need("export", "pyarrow")
    from uav_rl_control.analysis.export import export as write

    if len(arguments.logs) > 1 and not arguments.merge:
        raise InputError("export takes one log, or the logs of one flight with --merge")
    (record,) = _read(arguments)
    out = claim(arguments.out, _TABLES, arguments.overwrite)
    with blaming(out):
        count = write(record, out, arguments.format)
    print(
        f"{count} signals are listed in {out / f'signals.{arguments.format}'}"
        + ("" if record.whole else f"; the log is cut short at {record.span_s[1]:.1f} s")
    )
    return 0


def replay(arguments: Namespace) -> int:
    need("replay", "plotly", "pyarrow", "tqdm")
    from uav_rl_control.analysis.export import export as write
    from uav_rl_control.analysis.page import replay_page
    from uav_rl_control.analysis.replaying import outcome, replay_log
    from uav_rl_control.analysis.report import say, write_page

    result = replay_log(arguments.log, arguments.controller, arguments.vehicle, arguments.px4)
    for line in (lines := list(outcome(result))):
        say(line)
    if arguments.out:
        out = claim(arguments.out, (*REPORT_FILES, *_TABLES), arguments.overwrite)
        with blaming(out):
            write(result.replayed, out, "csv")
        summary = {"agreements": [each._asdict() for each in result.agreements], "outcome": lines}
        write_page(out, replay_page(arguments.log.resolve().name, result.recorded, result.replayed, lines), summary)
        say(f"Report: {out / 'report.html'}")
    return int(any(each.reproduced < each.sent for each in result.agreements))
