"""The uav-rl command's entry point."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from uav_rl_control import __version__
from uav_rl_control.cli import bench, flying, identify, logs, sweep, train
from uav_rl_control.cli.options import Commands
from uav_rl_control.settings.schema import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="uav-rl", description="Learned flight control for PX4.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = Commands(parser)
    for module in (flying, sweep, logs, identify, train, bench):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parser().parse_args(argv)
        return arguments.run(arguments)
    except InputError as error:
        print(f"uav-rl: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
