"""Signals that are worked out from the logged ones, whatever the log's format."""

from itertools import combinations

import numpy as np

from uav_rl_control.analysis.model import FlightRecord, Series, Vehicle
from uav_rl_control.avoidance.obstacles import Field
from uav_rl_control.formation.state import Aircraft, relative, reward
from uav_rl_control.geometry.arrays import Array, Mask, norm
from uav_rl_control.geometry.geodesy import Geodetic, to_enu
from uav_rl_control.geometry.rotations import attitude_error, to_euler

_STALE_SETPOINT_S = 0.5
_IN_THE_AIR_M = 2.0
_GRID_S, _MOST_IN_GRID = 0.04, 500_000
_DISTANCES_AT_ONCE = 100_000


def _keep(vehicle: Vehicle, name: str, time_s: Array, values: Array) -> None:
    if np.isfinite(values).any():
        vehicle.signals.setdefault(name, Series(time_s, values.reshape(len(time_s), -1)))


def _tracking(vehicle: Vehicle) -> None:
    signals = vehicle.signals
    for source in ("truth", "estimate", "setpoint"):
        if attitude := signals.get(f"{source}/attitude"):
            _keep(vehicle, f"{source}/euler", attitude.time_s, np.column_stack(to_euler(attitude.values)))
    for quantity, error in (("attitude", attitude_error), ("position", lambda wanted, actual: actual - wanted)):
        actual, setpoint = signals.get(f"estimate/{quantity}"), signals.get(f"setpoint/{quantity}")
        if quantity == "position" and vehicle.kind == "plane":
            continue  # its setpoint is the waypoint ahead, not where it should be now
        if actual and setpoint and f"control/{quantity}_error" not in signals:
            # At the setpoint's own times: a slowly logged one that was held in between would add an error of its own.
            armed = setpoint.where(vehicle.flag("px4/armed", setpoint.time_s, True))
            errors = error(armed.values, actual.held(armed.time_s, _STALE_SETPOINT_S))
            _keep(vehicle, f"control/{quantity}_error", armed.time_s, errors)


def _clearance(record: FlightRecord) -> None:
    """From the quadrotor's hull to the nearest surface."""
    mission, quad = record.briefing.mission, record.vehicles[0]
    field, path = Field(mission.scenario.obstacles), quad.position_m
    start = field.at(0.0)
    rows, nearest = max(1, _DISTANCES_AT_ONCE // len(start.shape)), []
    for first in range(0, len(path), rows):
        points = path[first : first + rows]
        positions = np.tile(start.position_m, (len(points), 1, 1))
        positions[:, field.moving] = record.moving_obstacles_m[first : first + rows]
        nearest.append(start._replace(position_m=positions).surface(points)[0].min(axis=-1))
    _keep(quad, "truth/clearance", record.time_s, np.concatenate(nearest) - mission.airframe.radius_m)


def _share_frame(record: FlightRecord) -> None:
    """Each estimate counts from its own origin. The first vehicle's becomes everyone's."""
    common = None
    for vehicle in (each for each in record.vehicles if not each.true):
        origins, position = vehicle.signals.get("estimate/origin"), vehicle.signals.get("estimate/position")
        if not (origins and position) or any(each.true for each in record.vehicles):
            record.notes.append(f"{vehicle.name} is left out of the distances: no origin places it among the others")
            continue
        common = common or Geodetic(*origins.values[-1])
        offsets = Series(origins.time_s, np.array([to_enu(common, Geodetic(*each)) for each in origins.values]))
        _keep(vehicle, "shared/position", position.time_s, position.values + offsets.held(position.time_s))


def _aloft(vehicle: Vehicle, time_s: Array, position_m: Array) -> Mask:
    return position_m[:, 2] > _IN_THE_AIR_M if vehicle.true else vehicle.flying(time_s)


def _between(record: FlightRecord) -> None:
    placed = [
        (each, series)
        for each in record.vehicles
        if (series := each.signals.get("truth/position") or each.signals.get("shared/position"))
    ]
    if len(placed) < 2:
        return
    first_s, last_s = record.span_s
    grid = np.linspace(first_s, last_s, min(int((last_s - first_s) / _GRID_S) + 2, _MOST_IN_GRID))
    vehicles, time_s = [each for each, _ in placed], record.time_s if record.vehicles[0].true else grid
    paths = [series.at(time_s) for _, series in placed]
    aloft = [_aloft(each, time_s, path) for each, path in zip(vehicles, paths, strict=True)]
    nearest = np.full((len(vehicles), len(time_s)), np.nan)
    for a, b in combinations(range(len(vehicles)), 2):
        nearest[[a, b]] = np.fmin(nearest[[a, b]], np.where(aloft[a] | aloft[b], norm(paths[a] - paths[b]), np.nan))
    for vehicle, distance in zip(vehicles, nearest, strict=True):
        _keep(vehicle, "relative/separation", time_s, distance)

    def aircraft(vehicle: Vehicle, path: Array) -> Aircraft:
        euler, unknown = vehicle.state("euler"), np.full(len(time_s), np.nan)
        roll, _, yaw = euler.held(time_s, 1.0).T if euler else (unknown,) * 3
        return Aircraft(path[:, 0], path[:, 1], yaw, roll, unknown)

    if vehicles[0] is record.vehicles[0] and (vehicles[0].name == "leader" or not record.briefings):
        leader = aircraft(vehicles[0], paths[0])
        for vehicle, path in zip(vehicles[1:], paths[1:], strict=True):
            state = relative(leader, aircraft(vehicle, path), np.array(np.nan))
            _keep(vehicle, "relative/distance", time_s, state.distance_m)
            _keep(vehicle, "relative/heading", time_s, state.heading_rad)
            _keep(vehicle, "relative/place", time_s, np.column_stack([state.ahead_m, state.left_m]))
            if slot := vehicle.signals.get("slot/east_north_layer"):
                _keep(vehicle, "relative/slot_error", time_s, norm((path - paths[0] - slot.at(time_s))[:, :2]))
            if record.briefings:
                _keep(vehicle, "relative/reward", time_s, reward(state, record.briefing.mission.scenario.band_m))


def derive(record: FlightRecord) -> FlightRecord:
    for vehicle in record.vehicles:
        _tracking(vehicle)
    if record.vehicles[0].true and (scenario := record.scenario("quadrotor")) and scenario.obstacles:
        _clearance(record)
    if len(record.vehicles) > 1:
        _share_frame(record)
        _between(record)
    return record
