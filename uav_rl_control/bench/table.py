"""A benchmark's rows, and how they are printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from uav_rl_control.settings.schema import setting


@dataclass(frozen=True)
class BenchSettings:
    seed: int = setting(0, "Draws fresh cases", 0, 2**32 - 1)
    quick: bool = setting(False, "Leave out the rows that take minutes or need ROS")


class Row(NamedTuple):
    case: str
    measure: str
    value: float
    spread: str = ""
    target: str = ""
    met: bool | None = None  # None for a row with no target


def render(rows: Sequence[Row]) -> str:
    verdicts = {None: "", True: "met", False: "MISSED"}
    cells = [("Case", "Measure", "Value", "Range", "Target", "")]
    cells += [(row.case, row.measure, f"{row.value:.3g}", row.spread, row.target, verdicts[row.met]) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)
