"""What the commands share. A command imports what it needs only when it runs, so that --help is quick."""

import argparse
import dataclasses
import importlib.util
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from uav_rl_control.settings.schema import InputError, parse

T = TypeVar("T")
Command = Callable[[Namespace], int]  # returns the exit status


class Commands:
    def __init__(self, parser: ArgumentParser, what: str = "COMMAND") -> None:
        self._subparsers = parser.add_subparsers(required=True, metavar=what)

    def add(self, name: str, summary: str, run: Command | None = None) -> ArgumentParser:
        parser = self._subparsers.add_parser(name, help=summary, description=summary)
        parser.set_defaults(run=run)
        return parser


def add_output(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--out", type=Path, required=True, help=what)
    parser.add_argument("--overwrite", action="store_true", help="replace what an earlier run wrote there")


def add_settings(parser: ArgumentParser, kind: type, *left_out: str) -> ArgumentParser:
    for field in (field for field in dataclasses.fields(kind) if field.name not in left_out):
        switch = {"action": argparse.BooleanOptionalAction} if isinstance(field.default, bool) else {}
        parser.add_argument("--" + field.name.replace("_", "-"), help=field.metadata["doc"], **switch)  # type: ignore[arg-type]
    return parser


def settings_from(kind: type[T], arguments: Namespace) -> T:
    names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return parse(kind, {key: value for key, value in vars(arguments).items() if key in names and value is not None})


def need(purpose: str, *packages: str) -> None:
    if missing := [package for package in packages if not importlib.util.find_spec(package)]:
        raise InputError(f"{purpose} needs more packages: pip install {' '.join(missing)}")
