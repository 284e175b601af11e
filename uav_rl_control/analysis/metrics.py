"""A flight's summary: its verdict, findings and figures."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from uav_rl_control.analysis.figures import FIGURES, WAYPOINT_RADIUS_M, Figures, flight_figures, vehicle_figures
from uav_rl_control.analysis.findings import findings, unchecked
from uav_rl_control.analysis.model import Event, FlightRecord, Level
from uav_rl_control.analysis.stages import mission_window
from uav_rl_control.flight.status import ARRIVED, Phase

Summary = dict[str, Any]
_MOST_OF_A_KIND = 200
_HEADLINES = {
    "time_to_goal_s": "reached the goal in {}",
    "path_length_m": "path {}",
    "least_clearance_m": "least clearance {}",
    "position_rmse_m": "position error {} rms",
    "estimated_tilt_rmse_deg": "estimated tilt error {} rms",
    "in_band": "in band {} of the mission",
    "in_band_last_30_s": "{} of its last 30 s",
    "slot_error_m": "slot error {}",
    "max_height_error_m": "height within {}",
    "least_separation_m": "least separation {}",
}
_PLAIN_HEADLINES = {"duration_s": "{} long", "height_range_m": "height range {}", "max_tilt_deg": "largest tilt {}"}


def _outcome(record: FlightRecord, figures: Figures) -> Iterator[Event]:
    """A simulated mission must be seen through to its end. Of any other log, the end may just not have been kept."""
    end_s, simulated = record.span_s[1], record.vehicles[0].true
    if not record.whole:
        text = f"the {'ULog' if record.source.startswith('ULog') else 'bag'} is cut short, and ends at {end_s:.1f} s"
        yield Event(end_s, Level.PROBLEM if simulated else Level.WARNING, "cut", text)
    if record.ending and record.ending.phase is Phase.FAILED:
        yield Event(record.ending_s, Level.PROBLEM, "mission", record.ending.detail)
    elif simulated and not record.ending and not record.briefing.mission_only:
        yield Event(end_s, Level.PROBLEM, "mission", "the flight was stopped before it ended")
    statuses = [status for _, status in record.vehicles[0].statuses]
    redirected = any(status.phase is Phase.GUIDED or "on request" in status.detail for status in statuses)
    if figures.get("reached_goal") is False and not (redirected and simulated):
        held = [f": {status.detail}" for status in statuses if "hovering" in status.detail]
        failed, text = simulated, "it did not reach the goal" + "".join(held[-1:])
        # A controller can be no nearer than its estimate, and a simulated GPS may wander by a metre.
        missed_m = figures.get("goal_missed_by_m") or math.inf
        if simulated and ARRIVED in statuses and missed_m < WAYPOINT_RADIUS_M:
            failed, text = False, f"it reached the goal by PX4's estimate, but in truth missed it by {missed_m:.2f} m"
        yield Event(min(mission_window(record)[1], end_s), Level.PROBLEM if failed else Level.WARNING, "mission", text)


def _judged(record: FlightRecord, figures: Figures) -> list[Event]:
    """The outcome first, then the rest by time."""
    events = list(_outcome(record, figures))
    for event in sorted(findings(record)):
        if event.kind == "fallback" and event.level is Level.PROBLEM and record.ending:
            if event.text in record.ending.detail:
                continue
            # The simulator has given its verdict, and nodes that are then stopped complain of each other.
            event = event._replace(level=Level.WARNING) if event.time_s >= record.ending_s else event
        if (
            event.kind in ("estimator reset", "clock jump")
            and record.briefings
            and record.briefing.simulator == "built-in"
        ):
            event = event._replace(level=Level.NOTE, kind="injected", text=f"as a test, {event.text.partition(';')[0]}")
        events.append(event)
    return events


def summarise(record: FlightRecord) -> Summary:
    vehicles = [vehicle_figures(record, each) for each in record.vehicles]
    figures = flight_figures(vehicles) | {key: vehicles[0][key] for key in ("reached_goal",) if key in vehicles[0]}
    if in_fallback := [each["in_fallback"] for each in vehicles if "in_fallback" in each]:
        figures["in_fallback"] = flight_figures(in_fallback)
    events, listed, counts = _judged(record, figures), [], Counter[tuple[str, Level]]()
    for event in events:
        counts[event.kind, event.level] += 1
        if counts[event.kind, event.level] <= _MOST_OF_A_KIND:
            listed.append(event)
    notes = record.notes + [
        f"{count - _MOST_OF_A_KIND} later findings of the kind '{kind}' are not listed; `uav-rl export` writes them all"
        for (kind, _), count in counts.items()
        if count > _MOST_OF_A_KIND
    ]
    named = len(record.vehicles) > 1
    problems = [
        f"{each.vehicle}: " * bool(named and each.vehicle) + each.text for each in listed if each.level is Level.PROBLEM
    ]
    summary: Summary = {"passed": not problems, "problems": list(dict.fromkeys(problems)), "source": record.source}
    if record.briefings:
        briefing, mission = record.briefing, record.briefing.mission
        summary |= {"scenario": mission.name, "kind": mission.scenario.kind, "controller": mission.controller}
        summary |= {"seed": mission.scenario.seed, "simulator": briefing.simulator, "px4_release": briefing.release}
    return summary | {
        **figures,
        "vehicles": vehicles,
        "warnings": sum(event.level is Level.WARNING for event in events) + len(record.notes),
        "findings": [
            each._asdict()
            | {
                "time_s": round(each.time_s, 3),
                "duration_s": round(each.duration_s, 3),
                "level": each.level.name.lower(),
            }
            for each in sorted(listed)
        ],
        "notes": notes,
        "unchecked": unchecked(record),
        "whole": record.whole,
        **({"alignment": [each._asdict() for each in record.alignment]} if record.alignment else {}),
    }


def headline(summary: Summary) -> str:
    simulated, count = summary["vehicles"][0]["state"] == "truth", summary["warnings"]
    if not summary["passed"]:
        verdict = f"Failed ({'; '.join(summary['problems'][:3])})"
    else:
        verdict = ("Passed" if simulated else "No failure found") + (
            f", with {count} warning{'s' * (count > 1)}" if count else ""
        )
    texts = _HEADLINES if simulated else _PLAIN_HEADLINES | _HEADLINES
    figures = [
        text.format(FIGURES[key][1].format(summary[key])) for key, text in texts.items() if summary.get(key) is not None
    ]
    if summary["fallback_s"]:
        figures.append(f"{summary['fallback_s']:.1f} s in fallback, kept apart")
    return (
        f"{verdict}: {', '.join(figures)}{'' if simulated else ' (by its own estimates)'}."
        if figures
        else f"{verdict}."
    )


def compare(names: list[str], summaries: list[Summary]) -> Summary:
    """Each figure of each flight over the first flight's."""
    first = summaries[0]
    return {
        "passed": all(each["passed"] for each in summaries),
        "vehicles": [
            {**vehicle, "log": name}
            for name, each in zip(names, summaries, strict=True)
            for vehicle in each["vehicles"]
        ],
        "ratios": {
            key: [
                round(each[key] / first[key], 4) if first.get(key) and each.get(key) is not None else None
                for each in summaries
            ]
            for key in FIGURES
            if any(each.get(key) is not None for each in summaries)
        },
        "flights": [{"log": name, **each} for name, each in zip(names, summaries, strict=True)],
    }
