"""The flight record. Times are seconds on the record's one axis; units are SI, and frames ENU and FLU."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.status import Status
from uav_rl_control.geometry.arrays import Array, Indices, Mask

Kind = Literal["multicopter", "plane", "unknown"]
Span = tuple[float, float]


class Series(NamedTuple):
    time_s: Array  # never falls
    values: Array  # a row for each time; NaN where there is no value

    def where(self, kept: Mask | Indices | slice) -> "Series":
        return Series(self.time_s[kept], self.values[kept])

    def held(self, time_s: Array, stale_s: float = np.inf) -> Array:
        """The latest row at each time: NaN before the first, and once it is older than stale_s."""
        latest = np.searchsorted(self.time_s, time_s, "right") - 1
        fresh = (latest >= 0) & (time_s - self.time_s[latest] <= stale_s)
        return np.where(fresh[:, None], self.values[latest], np.nan)

    def at(self, time_s: Array, stale_s: float = 1.0) -> Array:
        """Interpolated: NaN outside the series, and in a gap once the latest row is older than stale_s."""
        if time_s is self.time_s:
            return self.values
        rows = np.column_stack([np.interp(time_s, self.time_s, each, right=np.nan) for each in self.values.T])
        return np.where(np.isnan(self.held(time_s, stale_s)), np.nan, rows)

    def spans(self, active: Mask, joined_s: float = 0.0) -> list[Span]:
        """From each run of active rows to the row after it. Runs less than joined_s apart are one."""
        edges = np.flatnonzero(np.diff(active, prepend=False, append=False))
        starts, ends = self.time_s[np.minimum(edges, len(active) - 1)].reshape(-1, 2).T
        apart = np.flatnonzero(starts[1:] - ends[:-1] > joined_s)
        return list(
            zip(
                [*starts[:1].tolist(), *starts[apart + 1].tolist()],
                [*ends[apart].tolist(), *ends[-1:].tolist()],
                strict=True,
            )
        )


def within(spans: list[Span], time_s: Array) -> Mask:
    """Which times lie in one of the spans, ends included."""
    starts, ends = np.sort(np.array(spans).reshape(-1, 2), axis=0).T
    return np.searchsorted(starts, time_s, "right") > np.searchsorted(ends, time_s, "left")


class Level(IntEnum):
    NOTE = 0
    WARNING = 1
    PROBLEM = 2  # the flight failed


class Event(NamedTuple):
    time_s: float
    level: Level
    kind: str
    text: str
    vehicle: str = ""
    duration_s: float = 0.0


@dataclass
class Vehicle:
    name: str
    kind: Kind = "unknown"
    signals: dict[str, Series] = field(default_factory=dict)  # none is empty; analysis/signals.py lists them
    events: list[Event] = field(default_factory=list)  # what the log itself tells of
    statuses: list[tuple[float, Status]] = field(default_factory=list)  # of this project's pilot
    fingerprints: dict[str, Series] = field(default_factory=dict)  # of the radio's messages, sent and heard

    def best(self, quantity: str) -> str | None:
        """The name of the best signal for position, attitude or euler: the truth, or else an estimate."""
        names = (f"{source}/{quantity}" for source in ("truth", "shared", "estimate"))
        return next((name for name in names if name in self.signals), None)

    def state(self, quantity: str) -> Series | None:
        return self.signals.get(self.best(quantity) or "")

    @property
    def true(self) -> bool:
        """Whether a simulator recorded where it really was."""
        return "truth/position" in self.signals

    @property
    def position_m(self) -> Array:
        return self.signals[self.best("position") or "estimate/position"].values

    @property
    def attitude(self) -> Array:
        return self.signals[self.best("attitude") or "estimate/attitude"].values

    @property
    def span_s(self) -> Span | None:
        """Of its state samples."""
        times = [each.time_s for each in map(self.state, ("position", "attitude")) if each]
        return (float(min(each[0] for each in times)), float(max(each[-1] for each in times))) if times else None

    def flag(self, name: str, time_s: Array, otherwise: bool) -> Mask:
        """A one-column signal as true or false at each time. Its first value also holds before it."""
        if (series := self.signals.get(name)) is None:
            return np.full(len(time_s), otherwise)
        return series.held(np.maximum(time_s, series.time_s[0]))[:, 0] > 0

    def flying(self, time_s: Array) -> Mask:
        """Armed and off the ground, as far as the log tells."""
        return self.flag("px4/armed", time_s, True) & ~self.flag("px4/landed", time_s, False)


@dataclass
class FlightRecord:
    name: str
    source: str  # the format and the firmware, in words
    vehicles: list[Vehicle]
    briefings: list[Briefing] = field(default_factory=list)  # empty unless this project flew it
    events: list[Event] = field(default_factory=list)  # of no one vehicle
    notes: list[str] = field(default_factory=list)  # what could not be read, and why
    start_utc_s: float | None = None  # time zero, by the recorder's clock
    mission_began: bool = False  # time zero is then its beginning, and otherwise the first state sample
    moving_obstacles_m: Array = field(default_factory=lambda: np.zeros((0, 0, 3)))  # at time_s: time, obstacle, axis
    ending: Status | None = None  # the simulator's verdict
    ending_s: float = np.inf
    whole: bool = True  # False where the log is cut short
    alignment: list["Alignment"] = field(default_factory=list)  # of merged logs

    @property
    def briefing(self) -> Briefing:
        return self.briefings[0]

    def scenario(self, kind: str) -> Any:
        """None unless this project flew a scenario of that kind."""
        scenario = self.briefing.mission.scenario if self.briefings else None
        return scenario if scenario and scenario.kind == kind else None

    @property
    def time_s(self) -> Array:
        """Of the first vehicle's position_m. With a simulator's truth, of every vehicle's position_m and attitude."""
        position = self.vehicles[0].state("position")
        return position.time_s if position else np.zeros(0)

    @property
    def span_s(self) -> Span:
        spans = [span for each in self.vehicles if (span := each.span_s)] or [
            (float(series.time_s[0]), float(series.time_s[-1]))
            for each in self.vehicles
            for series in each.signals.values()
        ]
        return min(span[0] for span in spans), max(span[1] for span in spans)


class Alignment(NamedTuple):
    log: str
    by: str
    offset_s: float  # added to its times
    error_s: float | None  # None where nothing in the logs bounds it


def told_apart(records: list[FlightRecord]) -> list[FlightRecord]:
    """Those that share a name are numbered."""
    counts = Counter(record.name for record in records)
    for number, record in enumerate(records, 1):
        record.name += f" ({number})" * (counts[record.name] > 1)
    return records
