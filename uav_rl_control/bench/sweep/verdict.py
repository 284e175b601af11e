"""What a sweep found: a table, each controller's limit in words, and every flight as CSV."""

import csv
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from statistics import median

from uav_rl_control.analysis.export import inert
from uav_rl_control.bench.sweep.flights import Result
from uav_rl_control.bench.sweep.grid import Axis, Point, show
from uav_rl_control.bench.table import columns

_SHOWN = (
    "position_rmse_m",
    "estimated_tilt_rmse_deg",
    "time_to_goal_s",
    "least_clearance_m",
    "in_band_last_30_s",
    "least_separation_m",
)
Flown = Sequence[tuple[Point, list[Result]]]


def table(axes: Sequence[Axis], flown: Flown) -> str:
    """Figures are medians over the seeds."""
    shown = [key for key in _SHOWN if any(key in result for _, results in flown for result in results)]
    rows = [["controller", *(axis.key for axis in axes), "works", *shown]]
    for point, results in flown:
        figures = ([result[key] for result in results if key in result] for key in shown)
        works = f"{sum(result['works'] for result in results)} of {len(results)}"
        rows.append(
            [
                point.controller,
                *map(show, point.values),
                works,
                *(f"{median(each):.3g}" if each else "" for each in figures),
            ]
        )
    return columns(rows)


def limits(axes: Sequence[Axis], flown: Flown) -> Iterator[str]:
    """Along the first axis, in the order given, for each controller and each value of the others."""
    for (controller, others), group in groupby(flown, lambda each: (each[0].controller, each[0].values[1:])):
        given = (f"{axis.key}={show(value)}" for axis, value in zip(axes[1:], others, strict=True))
        subject, last = ", ".join([controller, *given]), ""
        for point, results in group:
            here = f"{axes[0].key}={show(point.values[0])}" if axes else "the scenario as it is"
            if failed := [result for result in results if not result["works"]]:
                count, first = f"{len(failed)} of {len(results)} flights fail at {here}", failed[0]
                reach = f"works up to {last}; " if last else ""
                yield f"{subject}: {reach}{count} (seed {first['seed']}: {first['trouble']})"
                break
            last = here
        else:
            yield f"{subject}: every flight works"


def write_csv(axes: Sequence[Axis], flown: Flown, path: Path) -> None:
    rows = [
        {"controller": point.controller, **{axis.key: value for axis, value in zip(axes, point.values, strict=True)}}
        | {key: value for key, value in result.items() if key != "point"}
        for point, results in flown
        for result in results
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(
            {key: inert(cell, "csv") if isinstance(cell, str) else cell for key, cell in row.items()} for row in rows
        )
