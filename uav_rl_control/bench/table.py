"""A benchmark's rows, and how they are printed."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.schema import SettingError, setting, suggest

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class BenchSettings:
    seed: int = setting(0, "Draws fresh cases", 0, MAX_SEED)
    quick: bool = setting(False, "Fewer cases, and none that take minutes or need ROS")
    retrain: bool = setting(False, "Train the models anew, in place of scoring the stored ones")
    only: str = setting("", "Run only these parts of the suite, separated by commas")


class Row(NamedTuple):
    case: str
    measure: str
    value: float
    spread: str = ""
    target: str = ""
    met: bool | None = None  # None for a row with no target


def run_parts(parts: Mapping[str, Callable[[BenchSettings], Iterable[Row]]], settings: BenchSettings) -> list[Row]:
    names = settings.only.split(",") if settings.only else list(parts)
    for name in names:
        if name not in parts:
            raise SettingError("only", f"this suite has no part {name!r}; {suggest(name, parts)}")
    return [row for name in names for row in parts[name](settings)]


def render(rows: Sequence[Row]) -> str:
    verdicts = {None: "", True: "met", False: "MISSED"}
    cells = [("Case", "Measure", "Value", "Range", "Target", "")]
    cells += [(row.case, row.measure, f"{row.value:.3g}", row.spread, row.target, verdicts[row.met]) for row in rows]
    return columns(cells)


def columns(cells: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)
