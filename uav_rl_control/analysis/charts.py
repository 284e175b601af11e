"""A panel before it is drawn, and its data thinned to fit the page."""

import base64
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.analysis.model import Series
from uav_rl_control.geometry.arrays import Array, Indices

COLOURS = ("#1f77b4", "#ff7f0e", "#2ca02c", "#9467bd", "#17becf", "#e377c2", "#8c564b", "#bcbd22", "#7f7f7f", "#393b79")
ALERT, GOOD = "#d62728", "#2ca02c"
Json = dict[str, Any]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


class Line(NamedTuple):
    name: str
    colour: str
    series: Series  # of one column
    dotted: bool = False


@dataclass
class Panel:
    """Lines over time; or, with no lines, any plotly traces."""

    section: str
    title: str
    basis: str = ""  # where its numbers come from
    lines: list[Line] = field(default_factory=list)
    traces: list[Json] = field(default_factory=list)
    layout: Json = field(default_factory=dict)


def label(text: str) -> str:
    """Plotly reads tags and links in its labels."""
    return escape(text, quote=False)


def packed(values: Array, kind: str = "f4") -> Json:
    """As plotly takes a typed array."""
    with np.errstate(over="ignore"):
        return {"dtype": kind, "bdata": base64.b64encode(np.asarray(values, f"<{kind}").tobytes()).decode()}


def peaks(values: Array, most: int) -> Indices:
    """At most about this many rows: the ends, and in each stretch those where a column is least and greatest."""
    if len(values) <= most:
        return np.arange(len(values))
    size = -(-2 * values.shape[1] * len(values) // most)
    picks = [np.array([0, len(values) - 1])]
    for column in values.T:
        stretches = np.pad(column, (0, -len(column) % size), mode="edge").reshape(-1, size)
        missing, starts = np.isnan(stretches), size * np.arange(len(stretches))
        picks += (starts + np.where(missing, np.inf, sign * stretches).argmin(axis=1) for sign in (1, -1))
    return np.unique(np.minimum(np.concatenate(picks), len(values) - 1))


def trace(line: Line, most: int) -> Json:
    """The line is broken where the log has a gap, so that nothing is drawn that was not measured."""
    time_s, values = line.series
    kept, steps_s = peaks(values, most), np.diff(time_s)
    gaps = np.flatnonzero(steps_s > max(1.0, 10 * np.median(steps_s))) if len(steps_s) else kept[:0]
    after = np.unique(np.searchsorted(kept, gaps, "right"))[: most // 10]
    return {
        "x": packed(np.insert(time_s[kept], after, time_s[kept[after - 1]])),
        "y": packed(np.insert(values[kept, 0], after, np.nan)),
        "name": label(line.name),
        "mode": "lines" if len(kept) > 2 * len(after) + 1 else "markers",
        "line": {"width": 1.3, "color": line.colour, "dash": "3px,2px" if line.dotted else "solid", "simplify": False},
    }
