"""A setting is declared once, as a dataclass field. This module turns plain data into checked dataclasses."""

import dataclasses
import difflib
import math
import re
import types
import typing
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar

T = TypeVar("T")
REQUIRED: Any = dataclasses.MISSING


class InputError(Exception):
    """Bad input from the user. The message is one line and names the cause."""

    def __str__(self) -> str:
        return " ".join(super().__str__().splitlines())


class SettingError(InputError):
    """A wrong value under a key. The key's path grows as the error travels outwards."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key}: {cause}" if key else cause)
        self.key, self.cause = key, cause

    def under(self, parent: str) -> "SettingError":
        dot = "." if self.key and not self.key.startswith("[") else ""
        return SettingError(f"{parent}{dot}{self.key}", self.cause)


def setting(default: Any, doc: str, low: float = -1e6, high: float = 1e6, most: int = 10_000) -> Any:
    """Declare a field. low and high bound every number in it; most bounds the length of a list."""
    return dataclasses.field(default=default, metadata={"doc": doc, "low": low, "high": high, "most": most})


def suggest(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    near = difflib.get_close_matches(word, choices, n=1, cutoff=0.5)
    return f"did you mean {near[0]}?" if near else f"choose from {', '.join(choices)}"


def _show(value: object) -> str:
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    return "nothing" if value is None else repr(str(value)[:40])


@cache
def hints(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls)


def parse(cls: type[T], data: object) -> T:
    """Build a settings dataclass from a mapping whose scalars may still be text."""
    if not isinstance(data, Mapping):
        raise SettingError("", f"expected keys and values, got {_show(data)}")
    fields = {field.name: field for field in dataclasses.fields(cls)}  # type: ignore[arg-type]
    values = {}
    for key, value in data.items():
        if key not in fields:
            raise SettingError(str(key), f"unknown key; {suggest(str(key), fields)}")
        try:
            values[key] = _convert(hints(cls)[key], value, fields[key].metadata)  # type: ignore[arg-type]
        except SettingError as error:
            raise error.under(key) from None
    for key, field in fields.items():
        if key not in values and field.default is REQUIRED:
            raise SettingError(key, f"missing ({field.metadata['doc']})")
    return cls(**values)


def _convert(kind: Any, value: object, limits: Mapping[str, Any]) -> Any:
    origin, options = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        # Unions here are `X | None` or `Literal[...] | list`: the value's own shape says which is meant.
        if value is None and type(None) in options:
            return None
        return _convert(
            options[-1] if isinstance(value, list | tuple) and type(None) not in options else options[0], value, limits
        )
    if origin is Literal:
        if value not in options:
            raise SettingError("", f"{_show(value)} is not allowed; {suggest(str(value), options)}")
        return value
    if origin is tuple:
        return _sequence(options, value, limits)
    if dataclasses.is_dataclass(kind):
        return parse(kind, {} if value is None else value)  # type: ignore[arg-type]
    if kind is str:
        if not isinstance(value, str):
            raise SettingError("", f"expected text, got {_show(value)}")
        return value
    return _flag(value) if kind is bool else _number(kind, value, limits)


def _sequence(kinds: tuple[Any, ...], value: object, limits: Mapping[str, Any]) -> tuple[Any, ...]:
    any_length = kinds[-1] is Ellipsis
    if any_length and value is None:
        return ()
    if not isinstance(value, list | tuple) or not (any_length or len(value) == len(kinds)):
        raise SettingError("", f"expected a list{'' if any_length else f' of {len(kinds)}'}, got {_show(value)}")
    if len(value) > limits["most"]:
        raise SettingError("", f"{len(value)} entries is over the limit of {limits['most']}")
    items = []
    for index, item in enumerate(value):
        try:
            items.append(_convert(kinds[0 if any_length else index], item, limits))
        except SettingError as error:
            raise error.under(f"[{index}]") from None
    return tuple(items)


def _flag(value: object) -> bool:
    words = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
    if not isinstance(value, str | int) or str(value).lower() not in words:
        raise SettingError("", f"expected true or false, got {_show(value)}")
    return words[str(value).lower()]


def _number(kind: type, value: Any, limits: Mapping[str, Any]) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise SettingError("", f"expected a {'whole ' if kind is int else ''}number, got {_show(value)}")
    if not limits["low"] <= number <= limits["high"]:
        raise SettingError("", f"{number:.10g} is outside {limits['low']:.10g} to {limits['high']:.10g}")
    return kind(number)


def check_namespace(name: str, may_be_empty: bool) -> None:
    fits = re.fullmatch(r"/?([A-Za-z]\w*(/[A-Za-z]\w*)*/?)?", name, re.ASCII) and "__" not in name
    if not (fits and (name or may_be_empty)):
        raise SettingError("namespace", f"{name!r} is not a ROS namespace")
