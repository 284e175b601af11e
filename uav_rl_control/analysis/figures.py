"""A flight's figures. One that is not from a simulator's truth says so in its name, or in its vehicle's `state`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uav_rl_control.analysis.model import FlightRecord, Series, Vehicle, within
from uav_rl_control.analysis.stages import fallback_spans, loitering_spans, mission_window
from uav_rl_control.formation.state import outside_band_m
from uav_rl_control.geometry.arrays import Array, Mask, norm, rms
from uav_rl_control.geometry.rotations import tilt_rad

Figures = dict[str, Any]
Chooser = Callable[[Array], Mask]  # of times
GOAL_RADIUS_M, WAYPOINT_RADIUS_M = 0.5, 1.5  # the pilot turns early, and by its estimate
_SETTLED_S = 30.0
_FOLLOWING = "formation/error_override_age"

# Key: its label, its format, and how the flight's figure comes from its vehicles'.
FIGURES: dict[str, tuple[str, str, Any]] = {
    "duration_s": ("Duration", "{:.1f} s", np.max),
    "height_range_m": ("Height range", "{:.2f} m", np.max),
    "max_tilt_deg": ("Largest tilt", "{:.1f}°", np.max),
    "time_to_goal_s": ("Time to the goal", "{:.1f} s", np.max),
    "path_length_m": ("Path to the goal", "{:.1f} m", np.max),
    "goal_missed_by_m": ("Goal missed by", "{:.2f} m", np.max),
    "least_clearance_m": ("Least clearance", "{:.2f} m", np.min),
    "estimated_least_clearance_m": ("Least sensed clearance", "{:.2f} m", np.min),
    "position_rmse_m": ("Position error, rms", "{:.3f} m", np.max),
    "estimated_position_rmse_m": ("Estimated position error, rms", "{:.3f} m", np.max),
    "estimated_tilt_rmse_deg": ("Estimated tilt error, rms", "{:.2f}°", np.max),
    "estimated_tilt_peak_deg": ("Estimated tilt error, peak", "{:.2f}°", np.max),
    "in_band": ("In band", "{:.0%}", np.mean),
    "in_band_last_30_s": ("In band, last 30 s", "{:.0%}", np.mean),
    "mean_reward": ("Mean reward", "{:.2f}", np.mean),
    "mean_distance_m": ("Mean distance to the leader", "{:.1f} m", np.mean),
    "slot_error_m": ("Mean slot error", "{:.1f} m", np.mean),
    "estimated_slot_error_m": ("Mean slot error, by its own view", "{:.1f} m", np.mean),
    "filter_override_share": ("Overridden by the separation filter", "{:.1%}", np.mean),
    "max_height_error_m": ("Largest height error", "{:.1f} m", np.max),
    "least_separation_m": ("Least separation", "{:.1f} m", np.min),
    "fallback_s": ("Time in fallback", "{:.1f} s", np.max),
    "state_rate_hz": ("Rate of the state", "{:.0f} Hz", np.min),
    "longest_state_gap_ms": ("Longest gap in the state", "{:.0f} ms", np.max),
    "command_interval_p99_ms": ("Command interval, p99", "{:.1f} ms", np.max),
}


def figure(values: Array, reduce: Any) -> float | None:
    values = values[np.isfinite(values)]
    return round(float(reduce(values)), 4) if len(values) else None


def _tracking(record: FlightRecord, vehicle: Vehicle, chosen: Chooser) -> Figures:
    """How well it was flown at the chosen times."""

    def rows(name: str) -> Series | None:
        series = vehicle.signals.get(name)
        return series and series.where(chosen(series.time_s))

    found: Figures = {}
    quadrotor, formation = record.scenario("quadrotor"), record.scenario("formation")
    if vehicle.kind != "plane" and (errors := rows("control/attitude_error")):
        tilt_deg = np.degrees(2 * np.arcsin(np.minimum(0.5 * norm(errors.values[:, :2]), 1.0)))
        found |= {
            "estimated_tilt_rmse_deg": figure(tilt_deg, rms),
            "estimated_tilt_peak_deg": figure(tilt_deg, np.max),
        }
    # On the way to a goal, that error is only the distance that is left.
    if not (quadrotor and quadrotor.route_m and record.mission_began) and (errors := rows("control/position_error")):
        given = errors.values[np.isfinite(errors.values).any(axis=1)]
        found["estimated_position_rmse_m"] = figure(norm(np.nan_to_num(given)), rms)
    if quadrotor and not quadrotor.route_m and (path := rows("truth/position")):
        target_m = quadrotor.start_m
        believed, errors = vehicle.signals.get("map/position"), vehicle.signals.get("control/position_error")
        if quadrotor.figure_eight and believed and errors:
            target_m = Series(errors.time_s, believed.at(errors.time_s) - errors.values).at(path.time_s)
        found["position_rmse_m"] = figure(norm(path.values - target_m), rms)
    if distance := rows("relative/distance"):
        found["mean_distance_m"] = figure(distance.values, np.mean)
        if formation:
            inside = 1.0 - np.sign(outside_band_m(distance.values[:, 0], formation.band_m))
            if slot := vehicle.signals.get("slot/east_north_layer"):
                # Beyond the first ring, a slot is outside the band by design.
                inside[norm(slot.held(distance.time_s)[:, :2]) > formation.band_m[1]] = np.nan
            settled = distance.time_s >= mission_window(record)[1] - _SETTLED_S
            found |= {"in_band": figure(inside, np.mean), "in_band_last_30_s": figure(inside[settled], np.mean)}
    for key, name, column in (
        ("mean_reward", "relative/reward", 0),
        ("slot_error_m", "relative/slot_error", 0),
        ("estimated_slot_error_m", "" if "relative/slot_error" in vehicle.signals else _FOLLOWING, 0),
        ("filter_override_share", _FOLLOWING, 1),
    ):
        if series := rows(name):
            found[key] = figure(series.values[:, column], np.mean)
    if (command := rows("control/roll_airspeed_height")) and (path := vehicle.signals.get("truth/position")):
        found["max_height_error_m"] = figure(np.abs(path.at(command.time_s)[:, 2] - command.values[:, 2]), np.max)
    return found


def _arrival(record: FlightRecord, vehicle: Vehicle) -> Figures:
    """At the route's last point, having passed the others in turn."""
    scenario = record.scenario("quadrotor")
    path = vehicle.signals.get("truth/position") or vehicle.signals.get("map/position")
    if not (scenario and scenario.route_m and path and (vehicle.true or record.mission_began)):
        return {}
    (time_s, position_m), index = path.where(within([mission_window(record)], path.time_s)), 0
    for left, point in enumerate(scenario.route_m, 1 - len(scenario.route_m)):
        distance_m = norm(position_m[index:] - point)
        near = np.flatnonzero(distance_m < (WAYPOINT_RADIUS_M if left else GOAL_RADIUS_M))
        if not len(near):
            missed = {} if left else {"goal_missed_by_m": figure(distance_m, np.min)}
            return {"reached_goal": False, "time_to_goal_s": None, "path_length_m": None, **missed}
        index += int(near[0])
    length_m = round(float(norm(np.diff(position_m[: index + 1], axis=0)).sum()), 4)
    return {"reached_goal": True, "time_to_goal_s": round(float(time_s[index]), 4), "path_length_m": length_m}


def vehicle_figures(record: FlightRecord, vehicle: Vehicle) -> Figures:
    """Tracking is judged over the mission, or else in flight, with the time in fallback kept apart."""
    span, position, attitude = vehicle.span_s, vehicle.state("position"), vehicle.state("attitude")
    height = vehicle.signals.get("truth/position") or vehicle.signals.get("estimate/position") or position
    fallback = fallback_spans(vehicle, (span or record.span_s)[1])
    told = vehicle.statuses or "px4/failsafe" in vehicle.signals
    found: Figures = {
        "name": vehicle.name,
        "kind": vehicle.kind,
        "state": "truth" if vehicle.true else "estimate",
        "duration_s": span and round(span[1] - span[0], 4),
        "height_range_m": height and figure(height.values[:, 2], np.ptp),
        "max_tilt_deg": attitude and figure(np.degrees(tilt_rad(attitude.values)), np.max),
        "fallback_s": round(float(sum(end_s - start_s for start_s, end_s in fallback)), 4) if told else None,
    }
    for key, name, reduce in (
        ("least_clearance_m", "truth/clearance", np.min),
        ("estimated_least_clearance_m", "" if vehicle.true else "avoidance/clearance_risk_correction", np.min),
        ("least_separation_m", "relative/separation", np.min),
        ("state_rate_hz", "timing/state_interval", lambda each: len(each) / max(each.sum(), 1e-6)),
        ("longest_state_gap_ms", "timing/state_interval", lambda each: 1e3 * each.max()),
        ("command_interval_p99_ms", "timing/command_interval", lambda each: 1e3 * np.percentile(each, 99)),
    ):
        if series := vehicle.signals.get(name):
            found[key] = figure(series.values[:, 0], reduce)

    def as_planned(time_s: Array) -> Mask:
        judged = (
            within([mission_window(record)], time_s) if record.mission_began or vehicle.true else vehicle.flying(time_s)
        )
        return judged & ~within(fallback + loitering_spans(vehicle, record.span_s[1]), time_s)

    found |= _arrival(record, vehicle) | _tracking(record, vehicle, as_planned)
    if fallback:
        found["in_fallback"] = _tracking(record, vehicle, lambda time_s: within(fallback, time_s))
    return found


def flight_figures(vehicles: list[Figures]) -> Figures:
    """The worst of its vehicles' figures, or for shares and rewards their mean."""
    return {
        key: figure(np.array([each.get(key) for each in vehicles], dtype=float), reduce)
        for key, (_, _, reduce) in FIGURES.items()
        if any(key in each for each in vehicles)
    }
