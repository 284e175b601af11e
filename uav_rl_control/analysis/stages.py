"""Who was flying when: the mission, PX4's modes, and the time spent in fallback."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from uav_rl_control.analysis.model import FlightRecord, Span, Vehicle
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


def falls_back(status: Status) -> bool:
    return status.phase is Phase.FAILED or any(name in status.detail for name in STEP_NAMES[Fallback.FROZEN :])


def fallback_spans(vehicle: Vehicle, end_s: float) -> list[Span]:
    """While something other than the chosen controller flew: frozen learning, the classical law, or PX4's failsafe."""
    spans = [(event.time_s, event.time_s + event.duration_s) for event in vehicle.events if event.kind == "failsafe"]
    since_s = None
    for time_s, status in vehicle.statuses:
        if falls_back(status):
            since_s = time_s if since_s is None else since_s
        elif since_s is not None and (status.phase in _OUT_OF_CONTROL or STEP_NAMES[Fallback.NONE] in status.detail):
            spans.append((since_s, time_s))
            since_s = None
    if since_s is not None:
        spans.append((since_s, end_s))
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
