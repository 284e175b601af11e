"""A benchmark's rows, and how they are printed."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.schema import SettingError, setting, suggest

_COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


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

    def against(self, sign: str, bound: float, each: ArrayLike | None = None) -> "Row":
        """With a target for its value, or for each of the values that it stands for."""
        met = np.all(_COMPARISONS[sign](np.asarray(self.value if each is None else each), bound))
        return self._replace(target=f"{sign} {bound:.3g}" if bound % 1 else f"{sign} {bound:g}", met=bool(met))


def span(values: ArrayLike) -> str:
    return f"{np.min(values):.3g} to {np.max(values):.3g}" if np.size(values) > 1 else ""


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
