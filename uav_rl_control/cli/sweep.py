"""`uav-rl sweep`."""

from argparse import Namespace
from dataclasses import dataclass

from uav_rl_control.cli.options import Commands, add_output, add_settings, settings_from
from uav_rl_control.cli.workers import add_workers, progress_bar, workers
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.output import claim
from uav_rl_control.settings.schema import InputError, setting

_CSV = "sweep.csv"


@dataclass(frozen=True)
class SweepSettings:
    controllers: str = setting("", "Separated by commas; by default the scenario kind's own")
    seeds: int = setting(5, "Flights at each setting, from the scenario's seed up; by default 5", 1, 100_000)


def add_commands(commands: Commands) -> None:
    parser = commands.add("sweep", "fly a scenario over seeds and settings, to find where it stops working", sweep)
    parser.add_argument("scenario", help="a scenario file, or a shipped scenario's name")
    example = "a scenario's key, airframe.KEY or pilot.KEY, as in link.delay_ms=12:60:8 or pilot.output=torque,rates"
    parser.add_argument("--vary", action="append", default=[], metavar="KEY=VALUES", help=example)
    add_output(parser, f"the folder for {_CSV}; the same command resumes there")
    add_workers(add_settings(parser, SweepSettings))


def sweep(arguments: Namespace) -> int:
    from uav_rl_control.analysis.report import say
    from uav_rl_control.bench.sweep import flights, grid, verdict

    settings, axes = settings_from(SweepSettings, arguments), [grid.read_axis(each) for each in arguments.vary]
    controllers = list(dict.fromkeys(name.strip() for name in settings.controllers.split(",")))
    points, out = grid.points(arguments.scenario, controllers, axes, settings.seeds), arguments.out
    if (out / _CSV).exists() and not ((out / flights.FLIGHTS_FILE).exists() or arguments.overwrite):
        raise InputError(f"{out}: already holds {_CSV}; choose another folder")
    with workers(arguments), progress_bar() as progress:
        claim(out, (_CSV, flights.FLIGHTS_FILE) if arguments.overwrite else (), arguments.overwrite)
        flown = list(zip(points, flights.fly_all(points, settings.seeds, out, progress), strict=True))
    with blaming(out / _CSV):
        verdict.write_csv(axes, flown, out / _CSV)
    for line in (
        *verdict.table(axes, flown).splitlines(),
        "",
        *verdict.limits(axes, flown),
        f"Every flight: {out / _CSV}",
    ):
        say(line)
    return 0
