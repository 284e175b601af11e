"""A flight's figures and its verdict. All come from the simulator's truth, unless named as an estimate."""

from itertools import combinations
from typing import Any

import numpy as np

from uav_rl_control.analysis.record import FlightRecord, Vehicle
from uav_rl_control.avoidance.obstacles import Field, Obstacles
from uav_rl_control.flight.status import Phase
from uav_rl_control.formation.state import Aircraft, Relative, outside_band_m, relative, reward
from uav_rl_control.geometry.arrays import Array, Mask, norm
from uav_rl_control.geometry.rotations import tilt_rad, to_euler

GOAL_RADIUS_M = 0.5
MIN_SEPARATION_M = 10.0
_IN_THE_AIR_M = 2.0
_SETTLED_S = 30.0
_DISTANCES_AT_ONCE = 100_000

Summary = dict[str, Any]


def mission_window(record: FlightRecord) -> tuple[float, float]:
    """From the mission's beginning until the first vehicle leaves it. Empty if it never began."""
    if not record.mission_began:
        return np.inf, np.inf
    statuses = record.vehicles[0].statuses
    begun = next((index for index, (_, status) in enumerate(statuses) if status.phase is Phase.MISSION), len(statuses))
    ends = (time_s for time_s, status in statuses[begun:] if status.phase is not Phase.MISSION)
    return 0.0, next(ends, float(record.time_s[-1]))


def _on_mission(record: FlightRecord, time_s: Array) -> Mask:
    first_s, last_s = mission_window(record)
    return (time_s >= first_s) & (time_s <= last_s)


def clearance_m(record: FlightRecord) -> Array:
    """From the quadrotor's hull to the nearest surface, at each time."""
    mission = record.briefing.mission
    field, path = Field(mission.scenario.obstacles), record.vehicles[0].position_m
    start: Obstacles = field.at(0.0)
    rows, nearest = max(1, _DISTANCES_AT_ONCE // len(start.shape)), []
    for first in range(0, len(path), rows):
        points = path[first : first + rows]
        positions = np.tile(start.position_m, (len(points), 1, 1))
        positions[:, field.moving] = record.moving_obstacles_m[first : first + rows]
        nearest.append(start._replace(position_m=positions).surface(points)[0].min(axis=-1))
    return np.concatenate(nearest) - mission.airframe.radius_m


def relative_to_leader(record: FlightRecord, follower: Vehicle) -> Relative:
    def aircraft(vehicle: Vehicle) -> Aircraft:
        roll, _, yaw = to_euler(vehicle.attitude)
        return Aircraft(vehicle.position_m[:, 0], vehicle.position_m[:, 1], yaw, roll, np.full_like(yaw, np.nan))

    return relative(aircraft(record.vehicles[0]), aircraft(follower), np.array(np.nan))


def separation_m(record: FlightRecord) -> Array:
    """Between the closest two aircraft of which at least one is in the air, at each time."""
    closest = np.full(len(record.time_s), np.inf)
    for a, b in combinations((vehicle.position_m for vehicle in record.vehicles), 2):
        closest = np.minimum(closest, np.where(np.maximum(a[:, 2], b[:, 2]) > _IN_THE_AIR_M, norm(a - b), np.inf))
    return closest


def _figure(values: Array, reduce: Any) -> float | None:
    values = values[np.isfinite(values)]
    return round(float(reduce(values)), 4) if len(values) else None


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _quadrotor(record: FlightRecord, summary: Summary, problems: list[str]) -> None:
    scenario, quad = record.briefing.mission.scenario, record.vehicles[0]
    on_mission = _on_mission(record, record.time_s)
    distance = norm(quad.position_m - (scenario.goal_m or scenario.start_m))[on_mission]
    if scenario.obstacles:
        summary["least_clearance_m"] = _figure(clearance_m(record), np.min)
        if summary["least_clearance_m"] < 0:
            problems.append("it touched an obstacle")
    if scenario.goal_m:
        arrivals = np.flatnonzero(distance < GOAL_RADIUS_M)[:1]
        summary["reached_goal"] = bool(len(arrivals))
        summary["time_to_goal_s"] = _figure(record.time_s[on_mission][arrivals], np.min)
        steps = norm(np.diff(quad.position_m[on_mission], axis=0))
        summary["path_length_m"] = _figure(steps[: arrivals[0]], np.sum) if len(arrivals) else None
        redirected = any(status.phase is Phase.GUIDED or "on request" in status.detail for _, status in quad.statuses)
        if not len(arrivals) and not redirected:
            problems.append("it did not reach the goal")
    else:
        summary["position_rmse_m"] = _figure(distance, _rms)
    if errors := quad.signals.get("control/attitude_error"):
        tilt_error = np.degrees(norm(errors.values[_on_mission(record, errors.time_s), :2]))
        summary["estimated_tilt_rmse_deg"] = _figure(tilt_error, _rms)


def _formation(record: FlightRecord, summary: Summary, problems: list[str]) -> None:
    scenario, on_mission = record.briefing.mission.scenario, _on_mission(record, record.time_s)
    settled = on_mission & (record.time_s >= mission_window(record)[1] - _SETTLED_S)
    leader_height = record.vehicles[0].position_m[:, 2]
    base = np.maximum(leader_height, scenario.height_m) if scenario.leader.roll_deg == "external" else scenario.height_m
    for number, (vehicle, figures) in enumerate(zip(record.vehicles, summary["vehicles"], strict=True)):
        height_error = np.abs(vehicle.position_m[:, 2] - base - number * scenario.layer_m)
        figures["max_height_error_m"] = _figure(height_error[on_mission], np.max)
        if number:
            state = relative_to_leader(record, vehicle)
            inside = 1.0 * (outside_band_m(state.distance_m, scenario.band_m) == 0)
            figures["in_band"] = _figure(inside[on_mission], np.mean)
            figures["in_band_last_30_s"] = _figure(inside[settled], np.mean)
            figures["mean_reward"] = _figure(reward(state, scenario.band_m)[on_mission], np.mean)
    for key, reduce in (
        ("in_band", np.mean),
        ("in_band_last_30_s", np.mean),
        ("mean_reward", np.mean),
        ("max_height_error_m", np.max),
    ):
        summary[key] = _figure(np.array([each.get(key) for each in summary["vehicles"]], dtype=float), reduce)
    summary["least_separation_m"] = closest = _figure(separation_m(record), np.min)
    if closest is not None and closest < MIN_SEPARATION_M:
        problems.append(f"two aircraft came within {closest:.1f} m")


def summarise(record: FlightRecord) -> Summary:
    briefing, problems = record.briefing, []
    scenario = briefing.mission.scenario
    summary: Summary = {
        "scenario": briefing.mission.name,
        "kind": scenario.kind,
        "controller": briefing.mission.controller,
        "seed": scenario.seed,
        "simulator": briefing.simulator,
        "px4_release": briefing.release,
        "vehicles": [
            {
                "name": vehicle.name,
                "duration_s": _figure(record.time_s, np.ptp),
                "height_range_m": _figure(vehicle.position_m[:, 2], np.ptp),
                "max_tilt_deg": _figure(np.degrees(tilt_rad(vehicle.attitude)), np.max),
            }
            for vehicle in record.vehicles
        ],
    }
    if not record.whole:
        problems.append(f"the bag is cut short, and ends at {record.time_s[-1]:.1f} s")
    if record.ending and record.ending.phase is Phase.FAILED:
        problems.append(record.ending.detail)
    elif not record.ending and not briefing.mission_only:
        problems.append("the flight was stopped before it ended")
    (_quadrotor if scenario.kind == "quadrotor" else _formation)(record, summary, problems)
    return {"passed": not problems, "problems": problems, **summary}


_HEADLINES = {
    "time_to_goal_s": "reached the goal in {:.1f} s",
    "path_length_m": "path {:.1f} m",
    "least_clearance_m": "least clearance {:.2f} m",
    "position_rmse_m": "position error {:.2f} m rms",
    "estimated_tilt_rmse_deg": "estimated tilt error {:.2f}° rms",
    "in_band": "in band {:.0%} of the mission",
    "in_band_last_30_s": "{:.0%} of its last 30 s",
    "max_height_error_m": "height within {:.1f} m",
    "least_separation_m": "least separation {:.1f} m",
}


def headline(summary: Summary) -> str:
    verdict = "Passed" if summary["passed"] else f"Failed ({'; '.join(summary['problems'])})"
    figures = ", ".join(text.format(summary[key]) for key, text in _HEADLINES.items() if summary.get(key) is not None)
    return f"{verdict}: {figures}." if figures else f"{verdict}."
