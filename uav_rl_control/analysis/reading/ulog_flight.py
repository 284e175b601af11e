"""A ULog as a flight record."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyulog import ULog

from uav_rl_control.analysis.model import Event, FlightRecord, Level
from uav_rl_control.analysis.reading.px4 import FIELDS, FIRST_UTC_US, Table, clock_message, px4_vehicle
from uav_rl_control.analysis.ulog import ends_whole, open_ulog
from uav_rl_control.geometry.arrays import Array, Mask
from uav_rl_control.settings.schema import InputError

_TOPICS = {re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "_", name).lower(): name for name in FIELDS} | {
    "vehicle_gps_position": "SensorGps"
}
del (
    _TOPICS["vehicle_odometry"],
    _TOPICS["sensor_gps"],
)  # seldom logged, and then slower than the topics that repeat them
_HELD = ("VehicleStatus", "VehicleLandDetected", "FailsafeFlags")  # a value from before the log began still stands
_MARGIN_S, _LONGEST_PAUSE_S, _FEWEST_IN_A_RUN = 2.0, 6 * 3600.0, 50
_WARNING = ord("4")


def _in_flight(stamp_s: Array) -> Mask:
    """The longest run of stamps, and the runs before and after it that continue it."""
    steps = np.abs(np.diff(stamp_s))
    break_s = max(0.5, 5 * float(np.median(steps))) if len(steps) else 0.0
    edges = [0, *(np.flatnonzero(steps > break_s) + 1).tolist(), len(stamp_s)]
    runs = [slice(*pair) for pair in pairwise(edges)]
    longest, kept = int(np.diff(edges).argmax()), np.zeros(len(stamp_s), bool)
    kept[runs[longest]] = True
    for way in (1, -1):
        reached_s = stamp_s[runs[longest]][::way][-1]
        for run in runs[longest::way][1:]:
            stamps = stamp_s[run][::way]
            pause_s = way * (stamps[0] - reached_s)
            if -break_s <= pause_s <= (_LONGEST_PAUSE_S if len(stamps) >= _FEWEST_IN_A_RUN else break_s):
                kept[run], reached_s = True, stamps[-1]
    return kept


def _fields(data: dict[str, NDArray[Any]], names: tuple[str, ...]) -> Iterator[tuple[str, NDArray[Any]]]:
    for name in names:
        if name in data:
            yield name, data[name]
        elif parts := [values for key, values in data.items() if key.startswith(f"{name}[")]:
            yield name, np.column_stack(parts)


def _events(log: ULog, zero_s: float, end_s: float) -> Iterator[Event]:
    def time_s(stamp_us: int) -> float:
        return min(max(1e-6 * stamp_us - zero_s, 0.0), end_s)

    for dropout in log.dropouts:
        text = f"PX4's logger dropped {dropout.duration} ms of data"
        yield Event(time_s(dropout.timestamp), Level.NOTE, "dropout", text)
    for message in (*log.logged_messages, *(each for tag in log.logged_messages_tagged.values() for each in tag)):
        level = Level.WARNING if message.log_level <= _WARNING else Level.NOTE
        yield Event(time_s(message.timestamp), level, "message", f"PX4 said: {message.message.strip()}")
    if "hardfault_plain" in log.msg_info_multiple_dict:
        yield Event(
            end_s, Level.WARNING, "crash dump", "the autopilot crashed: a hard fault's dump is appended to the log"
        )


def ulog_flight(path: Path) -> FlightRecord:
    log = open_ulog(path, _TOPICS)
    whole, sets = ends_whole(path, log), {}
    for each in sorted(log.data_list, key=lambda each: -each.multi_id):
        if "timestamp" in each.data and each.data["timestamp"].any():
            sets[_TOPICS[each.name]] = each.data
    if not sets:
        cause = (
            "it holds none of PX4's state topics"
            if whole and log.initial_parameters
            else "it is cut before its first sample"
        )
        raise InputError(f"{path}: {cause}")

    stamps = {name: 1e-6 * data["timestamp"].astype(float) for name, data in sets.items()}
    kept = {name: stamp_s > 0 for name, stamp_s in stamps.items()}
    states: list[str] = [name for name in ("VehicleAttitude", "VehicleLocalPosition") if name in sets] or [
        clock_message(sets)
    ]
    for name in states:
        kept[name][kept[name]] = _in_flight(stamps[name][kept[name]])
    zero_s, end_s = (
        min(stamps[name][kept[name]][0] for name in states),
        max(stamps[name][kept[name]][-1] for name in states),
    )
    tables, strays = {}, []
    for name, stamp_s in stamps.items():
        inside = kept[name] & (stamp_s > zero_s - _MARGIN_S) & (stamp_s < end_s + _MARGIN_S)
        inside[0] |= name in _HELD and stamp_s[0] < zero_s
        if len(which := np.flatnonzero(inside)):
            which = which[np.argsort(stamp_s[which], kind="stable")]
            time_s = np.round(np.maximum(stamp_s[which] - zero_s, 0.0 if name in _HELD else -np.inf), 6)
            tables[name] = Table(time_s, {key: values[which] for key, values in _fields(sets[name], FIELDS[name])})
            if name in states and len(which) < len(stamp_s):
                before_s = time_s[max(np.count_nonzero(inside[: inside.argmin()]) - 1, 0)]
                text = (
                    f"{len(stamp_s) - len(which)} samples of {name} are stamped outside the flight, and were left out"
                )
                strays.append(Event(float(before_s), Level.NOTE, "clock jump", text))

    system = log.initial_parameters.get("MAV_SYS_ID", 1)
    vehicle = px4_vehicle("vehicle" if system == 1 else f"vehicle_{system}", tables)
    vehicle.events += *strays, *_events(log, zero_s, end_s - zero_s)
    numbers = {key: value for key, value in log.msg_info_dict.items() if isinstance(value, int)}
    version = ".".join(map(str, numbers.get("ver_sw_release", 0).to_bytes(12, "big", signed=True)[8:11]))
    board = log.msg_info_dict.get("ver_hw", "an unnamed board")
    source = f"ULog, PX4 {'of an unnamed release' if version == '0.0.0' else version} on {board}"
    start_utc_s = zero_s if zero_s > 1e-6 * FIRST_UTC_US else zero_s + 1e-6 * numbers.get("boot_time_utc_us", 0)
    notes = ["Parts of the file are damaged, and were skipped"] * (log.file_corruption and whole)
    return FlightRecord(
        path.name,
        source,
        [vehicle] if vehicle.signals else [],
        notes=notes,
        whole=whole,
        start_utc_s=float(start_utc_s) if start_utc_s > 1e-6 * FIRST_UTC_US else None,
    )
