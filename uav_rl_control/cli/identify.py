"""`uav-rl identify`."""

import dataclasses
from argparse import Namespace
from pathlib import Path

from uav_rl_control.cli.options import Commands, add_settings, need, settings_from
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.identify import IdentifySettings
from uav_rl_control.settings.output import reserve
from uav_rl_control.settings.schema import InputError


def add_commands(commands: Commands) -> None:
    parser = commands.add("identify", "write an airframe file from a flight's ULog", identify)
    parser.add_argument("log", type=Path, help="a ULog of a flight with brisk stick inputs")
    parser.add_argument("--out", type=Path, help="the file to write; by default the log's name with .yaml, here")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    add_settings(parser, IdentifySettings)


def identify(arguments: Namespace) -> int:
    need("identifying", "pyulog", "scipy")
    from uav_rl_control.analysis.identify import airframe_text, read_log
    from uav_rl_control.analysis.identify_plane import identify_plane
    from uav_rl_control.analysis.identify_quadrotor import identify_quadrotor

    path = arguments.out or Path(f"{arguments.log.stem}.yaml")
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: an airframe file's name ends in .yaml")
    settings = settings_from(IdentifySettings, arguments)
    settings, log = dataclasses.replace(settings, name=settings.name or path.stem), read_log(arguments.log)
    with blaming(arguments.log):
        plane = log.vehicle.kind == "plane"
        text = airframe_text(
            log, identify_plane(log, settings, arguments.log) if plane else identify_quadrotor(log, settings)
        )
    reserve([path], arguments.overwrite)
    with blaming(path):
        path.write_text(text, encoding="utf-8")
    print(f"{text}Wrote {path}.")
    return 0
