"""Several logs of one flight, put on one time axis."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from uav_rl_control.analysis.model import Alignment, FlightRecord, Series, Vehicle
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.schema import InputError

_FEWEST_MATCHES = 20
_GPS_DELAY_S = 0.05  # receivers differ by about this much in how late they report, which no log shows
_BLEND = np.array([1.0, np.pi, np.e])


class _Offset(NamedTuple):
    error_s: float
    offset_s: float
    by: str


def _delays_s(first: Series | None, second: Series | None) -> Array | None:
    """How much later the first has each row that both have exactly once."""
    if not (first and second):
        return None
    once = []
    for series in (first, second):
        keys, where, counts = np.unique(
            (series.values * _BLEND[: series.values.shape[1]]).sum(axis=1), return_index=True, return_counts=True
        )
        kept = (counts == 1) & np.isfinite(keys)
        once.append((keys[kept], series.time_s[where[kept]]))
    _, ours, theirs = np.intersect1d(once[0][0], once[1][0], assume_unique=True, return_indices=True)
    return once[0][1][ours] - once[1][1][theirs] if len(ours) >= _FEWEST_MATCHES else None


def _spread_s(values: Array) -> float:
    return float(np.percentile(np.abs(values - np.median(values)), 95))


def _same_samples(known: Vehicle, new: Vehicle) -> _Offset | None:
    """Two logs of one aircraft, such as its bag and its ULog, hold the very same numbers."""
    for name in ("truth/position", "estimate/position"):
        if (delays := _delays_s(known.signals.get(name), new.signals.get(name))) is not None:
            return _Offset(_spread_s(delays), float(np.median(delays)), "the samples that both logs hold")
    return None


def _offsets(known: Vehicle, new: Vehicle) -> Iterator[_Offset]:
    if same := _same_samples(known, new):
        yield same
    there = _delays_s(known.fingerprints.get("sent"), new.fingerprints.get("heard"))
    back = _delays_s(known.fingerprints.get("heard"), new.fingerprints.get("sent"))
    if there is not None and back is not None:
        # No message is heard before it is sent, which bounds the offset from both sides.
        low, high = np.percentile(there, 90), np.percentile(back, 10)
        yield _Offset(float(abs(high - low) / 2), float((high + low) / 2), "radio messages, both ways")
    clocks = [each.values[:, 0] - each.time_s for vehicle in (known, new) if (each := vehicle.signals.get("px4/utc"))]
    if len(clocks) == 2:
        error_s = _GPS_DELAY_S + sum(map(_spread_s, clocks))
        yield _Offset(error_s, float(np.median(clocks[1]) - np.median(clocks[0])), "GPS time")


def _align(flight: FlightRecord, record: FlightRecord) -> Alignment | None:
    offsets = [offset for pair in product(flight.vehicles, record.vehicles) for offset in _offsets(*pair)]
    if not offsets:
        return None
    error_s, offset_s, by = min(offsets)
    return Alignment(record.name, by, offset_s, error_s)


def _by_wall_clock(flight: FlightRecord, record: FlightRecord) -> Alignment:
    starts = [
        each.start_utc_s
        or next(
            (
                float(np.median(utc.values[:, 0] - utc.time_s))
                for one in each.vehicles
                if (utc := one.signals.get("px4/utc"))
            ),
            None,
        )
        for each in (flight, record)
    ]
    if starts[0] is None or starts[1] is None:
        raise InputError(
            f"{record.name} cannot be aligned with {flight.name}: they share no GPS time, sample or radio message"
        )
    return Alignment(record.name, "the recorders' clocks", starts[1] - starts[0], None)


def _shifted(vehicle: Vehicle, by_s: float) -> Vehicle:
    def shift(named: dict[str, Series]) -> dict[str, Series]:
        return {name: Series(time_s + by_s, values) for name, (time_s, values) in named.items()}

    return replace(
        vehicle,
        signals=shift(vehicle.signals),
        fingerprints=shift(vehicle.fingerprints),
        events=[event._replace(time_s=event.time_s + by_s) for event in vehicle.events],
        statuses=[(time_s + by_s, status) for time_s, status in vehicle.statuses],
    )


def _absorb(flight: FlightRecord, record: FlightRecord, alignment: Alignment) -> None:
    (first_s, last_s), (begins_s, ends_s) = flight.span_s, np.add(record.span_s, alignment.offset_s)
    if (apart_s := max(begins_s - last_s, first_s - ends_s)) > 0:
        raise InputError(
            f"{record.name} and {flight.name} are {apart_s:.0f} s apart by {alignment.by}, so they are not one flight; "
            "leave out --merge to compare them"
        )
    earlier = list(flight.vehicles)
    for vehicle in (_shifted(each, alignment.offset_s) for each in record.vehicles):
        if same := next((each for each in earlier if _same_samples(each, vehicle)), None):
            told = {event.kind for event in same.events}
            same.events += (event for event in vehicle.events if event.kind not in told)
            same.signals, same.fingerprints = vehicle.signals | same.signals, vehicle.fingerprints | same.fingerprints
            same.statuses = same.statuses or vehicle.statuses
            continue
        while any(each.name == vehicle.name for each in flight.vehicles):
            vehicle.name += f" ({record.name})"
        flight.vehicles.append(vehicle)
    flight.briefings += (
        each for each in record.briefings if all(each.vehicle != had.vehicle for had in flight.briefings)
    )
    flight.events += (event._replace(time_s=event.time_s + alignment.offset_s) for event in record.events)
    flight.notes += (f"{record.name}: {note}" for note in record.notes)
    flight.notes += [f"{record.name} is cut short, and ends at {ends_s:.1f} s"] * (not record.whole)
    flight.source += "" if record.source in flight.source else f"; {record.source}"
    flight.alignment.append(alignment)


def _rank(record: FlightRecord) -> float:
    return record.briefing.mission.scenario.vehicles.index(record.briefing.vehicle) if record.briefings else np.inf


def merge(records: list[FlightRecord]) -> FlightRecord:
    """On the axis of the leader's log, or else the first."""
    flight, *waiting = sorted(records, key=_rank)
    while waiting:
        # A log may share nothing with the first, but something with one that was aligned since.
        aligned = ((index, found) for index, each in enumerate(waiting) if (found := _align(flight, each)))
        index, alignment = next(aligned, None) or (0, _by_wall_clock(flight, waiting[0]))
        _absorb(flight, waiting.pop(index), alignment)
    return flight
