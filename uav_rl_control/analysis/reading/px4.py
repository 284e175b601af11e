"""PX4's messages, from a bag or a ULog, as one vehicle's signals and events."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uav_rl_control.analysis.model import Event, Kind, Level, Series, Vehicle
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array, norm
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu, swap_ned_enu
from uav_rl_control.geometry.rotations import from_euler
from uav_rl_control.px4.constants import ARMED, VehicleType

# FailsafeFlags' field: what it means, and whether it is worth telling of when it causes no failsafe.
ALARMS = {
    "offboard_control_signal_lost": ("the offboard heartbeat was lost", False),
    "manual_control_signal_lost": ("manual control was lost", False),
    "gcs_connection_lost": ("the ground station was lost", False),
    "global_position_invalid": ("the global position became invalid", False),
    "local_position_invalid": ("the position estimate became invalid", True),
    "attitude_invalid": ("the attitude estimate became invalid", True),
    "battery_warning": ("the battery ran low", True),
    "geofence_breached": ("PX4's geofence was breached", True),
    "wind_limit_exceeded": ("the wind passed its limit", True),
    "fd_critical_failure": ("PX4's failure detector tripped on the attitude", True),
    "fd_imbalanced_prop": ("PX4 found a propeller out of balance", True),
    "fd_motor_failure": ("PX4 found a failed motor", True),
}
# Counter: what it counts, the field with the step, its unit, and the least step that is worth a warning.
_RESETS = {
    "xy_reset_counter": ("horizontal position", "delta_xy", " m", 0.2),
    "z_reset_counter": ("height", "delta_z", " m", 0.2),
    "vxy_reset_counter": ("horizontal velocity", "delta_vxy", " m/s", 0.2),
    "vz_reset_counter": ("climb rate", "delta_vz", " m/s", 0.2),
    "heading_reset_counter": ("heading", "delta_heading", "°", 5.0),
}
_RATES = ("roll", "pitch", "yaw")
_EULER = ("roll_body", "pitch_body", "yaw_body")
_ORIGIN = ("ref_lat", "ref_lon", "ref_alt")
# The messages that are read, and the fields used of each. The first that a log has is its clock and measures its link.
FIELDS: dict[str, tuple[str, ...]] = {
    "VehicleOdometry": ("position", "q", "velocity", "angular_velocity", "reset_counter"),
    "VehicleAttitude": ("q", "quat_reset_counter", "rollspeed", "pitchspeed", "yawspeed"),
    "VehicleLocalPosition": (
        *("x", "y", "z", "vx", "vy", "vz", "xy_global", *_ORIGIN, *_RESETS),
        *(delta for _, delta, _, _ in _RESETS.values()),
    ),
    "SensorCombined": ("gyro_rad",),
    "VehicleAngularVelocity": ("xyz",),
    "VehicleGlobalPosition": ("lat", "lon", "alt"),
    "VehicleStatus": ("nav_state", "arming_state", "failsafe", "vehicle_type", "is_rotary_wing"),
    "VehicleLandDetected": ("landed",),
    "FailsafeFlags": tuple(ALARMS),
    "AirspeedValidated": ("true_airspeed_m_s",),
    "BatteryStatus": ("voltage_v",),
    "SensorGps": ("time_utc_usec", "timestamp_time_relative"),
    "VehicleLocalPositionSetpoint": ("x", "y", "z"),
    "TrajectorySetpoint": ("position",),
    "VehicleAttitudeSetpoint": ("q_d", *_EULER, "thrust_body"),
    "VehicleRatesSetpoint": (*_RATES, "thrust_body"),
    "VehicleThrustSetpoint": ("xyz",),
    "VehicleTorqueSetpoint": ("xyz",),
    "ActuatorMotors": ("control",),
    "ActuatorControls0": ("control",),
    "FixedWingLateralSetpoint": ("lateral_acceleration",),
}
STATE_MESSAGES = tuple(FIELDS)[:7]
_CAUSE_S = 7.0  # PX4 holds for five seconds before some failsafes
FIRST_UTC_US = 1e15  # a receiver with no fix counts from 1970


class Table(NamedTuple):
    """One topic's messages, by field."""

    time_s: Array
    fields: Mapping[str, NDArray[Any]]


class _Tables:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables

    def __call__(self, message: str, *fields: str) -> Series | None:
        """These fields side by side, if the log has them all."""
        table = self._tables.get(message)
        if table is None or not len(table.time_s) or not all(field in table.fields for field in fields):
            return None
        with np.errstate(invalid="ignore"):  # a damaged float may be a signalling NaN
            values = np.column_stack([table.fields[field] for field in fields]).astype(float)
        values[np.isinf(values)] = np.nan
        return Series(table.time_s, values)


def _converted(series: Series | None, convert: Any) -> Series | None:
    return series and Series(series.time_s, convert(series.values))


def _enu(values: Array) -> Array:
    """A NaN stays on its own axis: a setpoint may give only a height."""
    return np.where(swap_ned_enu(1.0 * np.isnan(values)) != 0, np.nan, swap_ned_enu(np.nan_to_num(values)))


def _attitude(series: Series | None) -> Series | None:
    if series is None or not (valid := np.abs((length := norm(series.values)) - 1) < 0.1).any():
        return None
    return Series(series.time_s[valid], swap_attitude(series.values[valid] / length[valid, None]))


def _thrust(vector: Array) -> Array:
    return norm(vector)[:, None]


def _signals(take: _Tables) -> dict[str, Series | None]:
    local, odometry, early = "VehicleLocalPosition", "VehicleOdometry", take("ActuatorControls0", "control")
    origin, gps = take(local, *_ORIGIN, "xy_global"), take("SensorGps", "time_utc_usec", "timestamp_time_relative")
    if origin:
        origin = origin.where(origin.values[:, 3] > 0)
        origin = origin.where(np.flatnonzero(np.diff(origin.values, axis=0, prepend=np.zeros((1, 4))).any(axis=1)))
    rate = (
        take("VehicleAngularVelocity", "xyz")
        or take(odometry, "angular_velocity")
        or take("VehicleAttitude", "rollspeed", "pitchspeed", "yawspeed")
        or take("SensorCombined", "gyro_rad")
    )
    angles = _converted(take("VehicleAttitudeSetpoint", *_EULER), lambda euler: from_euler(*euler.T))
    thrust = (
        take("VehicleThrustSetpoint", "xyz")
        or take("VehicleRatesSetpoint", "thrust_body")
        or take("VehicleAttitudeSetpoint", "thrust_body")
        or _converted(early, lambda control: control[:, 3:4])
    )
    torque = take("VehicleTorqueSetpoint", "xyz") or _converted(early, lambda control: control[:, :3])
    target = take("VehicleLocalPositionSetpoint", "x", "y", "z") or take("TrajectorySetpoint", "position")
    return {
        "estimate/position": _converted(take(local, "x", "y", "z") or take(odometry, "position"), _enu),
        "estimate/velocity": _converted(take(odometry, "velocity") or take(local, "vx", "vy", "vz"), _enu),
        "estimate/attitude": _attitude(take("VehicleAttitude", "q")) or _attitude(take(odometry, "q")),
        "estimate/rate": _converted(rate, swap_frd_flu),
        "estimate/airspeed": take("AirspeedValidated", "true_airspeed_m_s"),
        "estimate/origin": _converted(origin, lambda values: values[:, :3]),
        "estimate/geodetic": take("VehicleGlobalPosition", "lat", "lon", "alt"),
        "setpoint/position": _converted(target, _enu),
        "setpoint/attitude": _attitude(take("VehicleAttitudeSetpoint", "q_d")) or _attitude(angles),
        "setpoint/rate": _converted(take("VehicleRatesSetpoint", *_RATES), swap_frd_flu),
        "command/roll": _converted(
            take("FixedWingLateralSetpoint", "lateral_acceleration"), lambda lateral: np.arctan(lateral / GRAVITY_M_S2)
        ),
        "command/thrust": _converted(thrust, _thrust),
        "command/torque": _converted(torque, swap_frd_flu),
        "command/motors": _converted(
            take("ActuatorMotors", "control"), lambda control: control[:, np.isfinite(control).any(axis=0)]
        ),
        "px4/mode": take("VehicleStatus", "nav_state"),
        "px4/armed": _converted(take("VehicleStatus", "arming_state"), lambda state: 1.0 * (state == ARMED)),
        "px4/failsafe": take("VehicleStatus", "failsafe"),
        "px4/landed": take("VehicleLandDetected", "landed"),
        "px4/battery": take("BatteryStatus", "voltage_v"),
        "px4/utc": gps
        and _converted(gps.where(gps.values[:, 0] > FIRST_UTC_US), lambda us: 1e-6 * (us[:, :1] - us[:, 1:])),
    }


def _kind(take: _Tables) -> Kind:
    if kind := take("VehicleStatus", "vehicle_type"):
        kinds: dict[float, Kind] = {VehicleType.QUADROTOR: "multicopter", VehicleType.PLANE: "plane"}
        return kinds.get(float(np.median(kind.values)), "unknown")
    rotary = take("VehicleStatus", "is_rotary_wing")
    return "unknown" if rotary is None else "multicopter" if np.median(rotary.values) else "plane"


def _changes(series: Series) -> list[int]:
    return (np.flatnonzero(np.diff(series.values[:, 0])) + 1).tolist()


def _resets(take: _Tables, vehicle: Vehicle) -> Iterator[Event]:
    """Counters that step together are one reset."""
    parts: dict[float, list[str]] = {}
    large = set()
    for counter, (what, delta, unit, least) in _RESETS.items():
        if series := take("VehicleLocalPosition", counter, delta):
            for index in _changes(series):
                time_s, size = float(series.time_s[index]), norm(series.values[index, 1:])
                size = np.degrees(size) if unit == "°" else size
                parts.setdefault(time_s, []).append(f"{what} by {size:.2f}{unit}")
                large |= {time_s} if size > least else set()
    for message, counter, what in (
        ("VehicleAttitude", "quat_reset_counter", "attitude"),
        ("VehicleOdometry", "reset_counter", "state"),
    ):
        if series := take(message, counter):
            told = np.sort([-np.inf, *parts, np.inf])
            for time_s in series.time_s[_changes(series)].tolist():
                if told[np.searchsorted(told, time_s - 0.3)] > time_s + 0.3:
                    parts[time_s] = [what]
                    large.add(time_s)  # for all that is known
    for (time_s, said), flying in zip(parts.items(), vehicle.flying(np.array(list(parts))), strict=True):
        text = f"the estimator reset its {', '.join(said)}" + ("" if flying else ", on the ground")
        yield Event(time_s, Level.WARNING if flying and time_s in large else Level.NOTE, "estimator reset", text)


def _failsafes(take: _Tables, vehicle: Vehicle) -> Iterator[Event]:
    raised: list[tuple[float, str]] = []
    for field, (text, worth_telling) in ALARMS.items():
        if series := take("FailsafeFlags", field):
            times = series.time_s[1:][np.diff(series.values[:, 0]) > 0]
            raised += ((time_s, text) for time_s in times.tolist())
            for time_s in times[vehicle.flying(times) & worth_telling].tolist():
                yield Event(time_s, Level.PROBLEM if field.endswith("_failure") else Level.WARNING, "alarm", text)
    if failsafe := vehicle.signals.get("px4/failsafe"):
        for start_s, end_s in failsafe.spans(
            (failsafe.values[:, 0] > 0) & vehicle.flag("px4/armed", failsafe.time_s, True)
        ):
            causes = dict.fromkeys(text for time_s, text in raised if -0.6 < start_s - time_s < _CAUSE_S)
            text = "PX4 entered its failsafe" + (f" after {' and '.join(causes)}" if causes else "")
            yield Event(start_s, Level.WARNING, "failsafe", text, duration_s=end_s - start_s)


def _intervals(time_s: Array) -> Series:
    return Series(time_s[1:], np.diff(time_s)[:, None])


def clock_message(tables: Mapping[str, object]) -> str:
    return next(message for message in FIELDS if message in tables)


def px4_vehicle(name: str, tables: Mapping[str, Table]) -> Vehicle:
    take = _Tables(tables)
    signals = _signals(take)
    if tables and (clock := clock_message(tables)) in STATE_MESSAGES[:-1]:
        signals["timing/state_interval"] = _intervals(tables[clock].time_s)
    vehicle = Vehicle(
        name, _kind(take), {key: each for key, each in signals.items() if each and np.isfinite(each.values).any()}
    )
    vehicle.events += *_resets(take, vehicle), *_failsafes(take, vehicle)
    return vehicle


def add_loop_timing(vehicle: Vehicle, state_s: Array, command_s: Array) -> None:
    """Of an offboard controller, as the recorder saw its messages. A second's silence is a pause, not a step."""
    intervals = _intervals(command_s)
    if (running := intervals.values[:, 0] < 1.0).any():
        vehicle.signals["timing/command_interval"] = intervals.where(running)
        age_s = command_s[:, None] - Series(state_s, state_s[:, None]).held(command_s, 1.0)
        if np.isfinite(age_s).any():
            vehicle.signals["timing/state_age"] = Series(command_s, age_s)
