"""Who was flying when: the mission, PX4's modes, and the time spent in fallback."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from uav_rl_control.analysis.model import FlightRecord, Series, Span, Vehicle
from uav_rl_control.flight.envelope import STEP_NAMES, Fallback
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.px4.constants import Mode, describe

_OUT_OF_CONTROL = (Phase.WAITING, Phase.READY, Phase.ENGAGING, Phase.RELEASED, Phase.DONE)


class Stage(NamedTuple):
    start_s: float
    end_s: float
    label: str


def mission_window(record: FlightRecord) -> Span:
    """From the mission's beginning until the first vehicle leaves it. Empty if it never began."""
    if not record.mission_began:
        return np.inf, np.inf
    statuses = next((each.statuses for each in record.vehicles if each.statuses), [])
    begun = next((index for index, (_, status) in enumerate(statuses) if status.phase is Phase.MISSION), len(statuses))
    ends = (time_s for time_s, status in statuses[begun:] if status.phase is not Phase.MISSION)
    return 0.0, next(ends, record.span_s[1])


def _restrained(status: Status) -> bool:
    return any(name in status.detail for name in STEP_NAMES[Fallback.FROZEN :])


def falls_back(status: Status) -> bool:
    unasked = status.phase is Phase.LOITERING and "on request" not in status.detail
    return status.phase is Phase.FAILED or unasked or _restrained(status)


def _spans(vehicle: Vehicle, active: list[bool], end_s: float) -> list[Span]:
    """active has a value for each status."""
    times_s = np.array([*(time_s for time_s, _ in vehicle.statuses), end_s])
    return Series(np.maximum.accumulate(times_s), times_s).spans(np.array([*active, False]))


def loitering_spans(vehicle: Vehicle, end_s: float) -> list[Span]:
    return _spans(vehicle, [status.phase is Phase.LOITERING for _, status in vehicle.statuses], end_s)


def fallback_spans(vehicle: Vehicle, end_s: float) -> list[Span]:
    """While the chosen controller was restrained or replaced, by the envelope, a failure or PX4's failsafe."""
    active, restrained = [], False
    for _, status in vehicle.statuses:
        # The envelope's step outlasts the status that tells of it.
        lifted = status.phase in _OUT_OF_CONTROL or STEP_NAMES[Fallback.NONE] in status.detail
        restrained = _restrained(status) or (restrained and not lifted)
        active.append(restrained or falls_back(status))
    spans = [(event.time_s, event.time_s + event.duration_s) for event in vehicle.events if event.kind == "failsafe"]
    spans += _spans(vehicle, active, end_s)
    joined: list[Span] = []
    for start_s, stop_s in sorted(spans):
        if joined and start_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(stop_s, joined[-1][1])
        else:
            joined.append((start_s, stop_s))
    return joined


def stages(vehicle: Vehicle, span_s: Span) -> list[Stage]:
    """PX4's mode, or in offboard the phase of this project's pilot."""
    modes, told_s = vehicle.signals.get("px4/mode"), [time_s for time_s, _ in vehicle.statuses]
    changes = [span_s[0], *told_s]
    for series in filter(None, (modes, vehicle.signals.get("px4/armed"))):
        changes += series.time_s[1:][np.diff(series.values[:, 0]) != 0].tolist()
    times = np.unique(np.clip(changes, *span_s))
    numbers = modes.held(np.maximum(times, modes.time_s[0]))[:, 0] if modes else np.full(len(times), Mode.OFFBOARD)
    found: list[Stage] = []
    for time_s, number, armed in zip(
        times.tolist(), numbers.tolist(), vehicle.flag("px4/armed", times, True), strict=True
    ):
        latest = bisect_right(told_s, time_s)
        if not armed:
            label = "disarmed"
        elif number == Mode.OFFBOARD and latest:
            label = f"offboard: {vehicle.statuses[latest - 1][1].phase.value}"
        else:
            label = describe(Mode, int(number)).replace("number", "mode") if modes else ""
        if not found or found[-1].label != label:
            found[-1:] = [*(each._replace(end_s=time_s) for each in found[-1:]), Stage(time_s, span_s[1], label)]
    return [each for each in found if each.label and each.end_s > each.start_s]
