"""A bag as a flight record: PX4's topics in any namespaces, and this project's own where it flew."""

import re
import zlib
from collections import defaultdict
from contextlib import suppress
from itertools import groupby

import numpy as np

from uav_rl_control.analysis.model import Event, FlightRecord, Level, Series, Vehicle
from uav_rl_control.analysis.reading.bag import Bag, Messages
from uav_rl_control.analysis.reading.clocks import BagClock, stamp_jumps
from uav_rl_control.analysis.reading.px4 import STATE_MESSAGES, Table, add_loop_timing, clock_message, px4_vehicle
from uav_rl_control.analysis.reading.releases import Decoded, decode, message_name
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.guardian import WATCHING
from uav_rl_control.flight.messages import VECTOR, unpack_table, unpack_text
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import TRUTH_COLUMNS, VehicleTopics, ending_topic, truth_topic, vehicle_namespace
from uav_rl_control.geometry.arrays import Array, Indices
from uav_rl_control.px4.layouts import DEFAULT_RELEASE, layouts
from uav_rl_control.settings.schema import InputError

_PX4_TOPIC = re.compile(r"(.*?)(?:/shadow(?=/fmu/in/))?(?:/fmu(?:/(in|out))?)?/([^/]*?)(?:_v\d+)?")
_OWN_TOPICS = ("/flight/manifest", "/flight/status", "/flight/guardian", "/world/truth", "/world/ending", "/pose")
_VECTOR_BYTES, _POSE_BYTES = 44, 76  # at least
_RADIO = {"sent": "radio/out", "heard": "radio/in"}
# Of these, the last that a controller sends in each step times its loop.
_COMMANDS = (
    "VehicleTorqueSetpoint",
    "VehicleRatesSetpoint",
    "VehicleAttitudeSetpoint",
    "FixedWingLateralSetpoint",
    "ActuatorMotors",
    "TrajectorySetpoint",
)


def wanted(name: str, kind: str) -> bool:
    return kind == VECTOR or bool(message_name(kind)) or name.endswith((*_OWN_TOPICS, *_RADIO.values()))


def _by_namespace(bag: Bag) -> dict[str, dict[str, Messages]]:
    """Of several topics of one type, such as a ground truth beside the estimate, the one with PX4's usual name."""
    ranked: dict[str, dict[str, list[tuple[bool, int, str]]]] = defaultdict(lambda: defaultdict(list))
    for topic, messages in bag.topics.items():
        if (name := message_name(messages.channel.type)) and (parts := _PX4_TOPIC.fullmatch("/" + topic.lstrip("/"))):
            namespace, way, leaf = parts.groups()
            usual = name in layouts(DEFAULT_RELEASE) and layouts(DEFAULT_RELEASE)[name].unversioned_topic.endswith(
                f"/{leaf}"
            )
            if not (way == "in" and name in STATE_MESSAGES):  # that is an outside estimate, sent to PX4
                ranked[namespace][name].append((usual, len(messages), topic))
    return {
        namespace: {name: bag.topics[max(options)[2]] for name, options in ranked[namespace].items()}
        for namespace in sorted(ranked, key=lambda each: (len(each), each))
    }


def _numbers(messages: Messages, which: Indices, count: int) -> Array:
    """The float64s that these messages end with."""
    numbers = np.ascontiguousarray(messages.tails(8 * count, which)).view("<f8")
    return np.where(np.isinf(numbers), np.nan, numbers)


def _truth(messages: Messages, bodies: int) -> tuple[Indices, Array] | None:
    """Which messages are whole, and their time, body and column."""
    if len(messages) < 2 or (length := messages.usual_length()) < 8 * bodies * len(TRUTH_COLUMNS):
        return None
    which = np.flatnonzero(messages.lengths == length)
    shape = unpack_table(messages[which[0]][1], len(TRUTH_COLUMNS)).shape
    return which, _numbers(messages, which, shape[0] * shape[1]).reshape(-1, *shape)


def _statuses(messages: Messages, clock: BagClock) -> list[tuple[float, Status]]:
    statuses = []
    for time_s, (_, payload) in zip(clock.times(messages).tolist(), messages, strict=True):
        with suppress(ValueError, KeyError, TypeError):
            statuses.append((time_s, Status.unpack(payload)))
    return statuses


class _Reader:
    def __init__(self, bag: Bag, name: str, release: str | None) -> None:
        self._bag, self.record = bag, FlightRecord(name, "rosbag2", [], notes=list(bag.damage), whole=bag.whole)
        record = self.record
        try:
            record.briefings = bag.briefings
        except InputError as error:
            record.notes.append(f"The mission was not judged: {error}")
        own = {vehicle_namespace(each.namespace, each.vehicle).rstrip("/"): each for each in record.briefings}
        self._decoded: dict[str, dict[str, Decoded]] = {}
        releases = set()
        for namespace, topics in _by_namespace(bag).items():
            decoded, possible = decode(topics, own[namespace].release if namespace in own else release, record.notes)
            if decoded:
                self._decoded[namespace] = decoded
                releases.add(f"PX4 {' or '.join(possible)}" if possible else "PX4 of another release")
        record.source += "".join(f", {each}" for each in sorted(releases))
        self._own, self._first_s = own, -np.inf
        scenario = record.briefing.mission.scenario if own else None
        self._truth_topic = bag.topics[truth_topic(record.briefing.namespace if own else "").name]
        self._truth = _truth(self._truth_topic, len(scenario.vehicles)) if scenario else None
        self._names = {namespace: each.vehicle for namespace, each in own.items()}
        if scenario and self._truth:
            self._names = {
                vehicle_namespace(record.briefing.namespace, each).rstrip("/"): each for each in scenario.vehicles
            }
        stateful = [key for key, each in self._decoded.items() if clock_message(each) in STATE_MESSAGES]
        for namespace in stateful or self._decoded:
            self._names.setdefault(namespace, namespace.lstrip("/") or "vehicle")
        if not (self._truth or self._decoded):
            found = "; ".join(record.notes) or f"its topics are {', '.join(sorted(bag.names)[:8]) or 'none'}"
            raise InputError(
                f"holds no message from PX4 that a report can use{'' if bag.whole else ' before its cut'}; {found}"
            )
        self._clock = self._make_clock(stateful or list(self._decoded))

    def _make_clock(self, namespaces: list[str]) -> BagClock:
        record, decoded = self.record, self._decoded[namespaces[0]] if namespaces else {}
        reference = decoded[clock_message(decoded)] if decoded else None
        clock = BagClock(reference.messages if reference else self._truth_topic, reference)
        if self._truth:
            which, rows = self._truth
            arrival_s, time_s, began_s = (
                clock.times(self._truth_topic)[which],
                rows[:, 0, 0],
                rows[:, 0, 0] - rows[:, 0, 1],
            )
            record.mission_began = bool(np.isfinite(began_s).any())
            clock.follow(arrival_s, time_s)
            clock.zero_s = began_s[np.isfinite(began_s)][0] if record.mission_began else time_s[0]
            record.start_utc_s = clock.start_utc_s + float(np.interp(clock.zero_s, time_s, arrival_s))
            self._first_s = 0.0 if record.mission_began and record.briefing.mission_only else -np.inf
        else:
            statuses = (
                _statuses(self._bag.topics[self._topics(record.briefing).status.name], clock) if self._own else []
            )
            began = [time_s for time_s, status in statuses if status.phase is Phase.MISSION]
            record.mission_began, clock.zero_s = bool(began), next(iter(began), 0.0)
            record.start_utc_s = clock.start_utc_s + clock.zero_s
        record.events += clock.events()
        return clock

    @staticmethod
    def _topics(briefing: Briefing) -> VehicleTopics:
        return VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release)

    def _in_order(self, time_s: Array) -> slice | Indices:
        """Selects the messages that belong to the flight, by time."""
        if (np.diff(time_s, prepend=self._first_s) >= 0).all():
            return slice(None)
        order = np.argsort(time_s, kind="stable")
        return order[time_s[order] >= self._first_s]

    def _series(self, time_s: Array, values: Array) -> Series:
        kept = self._in_order(time_s)
        return Series(time_s[kept], values[kept])

    def _px4(self, name: str, decoded: dict[str, Decoded]) -> Vehicle:
        tables, jumps = {}, []
        for message, each in decoded.items():
            time_s = self._clock.times(each.messages)[each.which]
            if message == clock_message(decoded):
                jumps = list(stamp_jumps(each, time_s))
            if len(time_s[kept := self._in_order(time_s)]):
                tables[message] = Table(time_s[kept], {field: values[kept] for field, values in each.fields.items()})
        vehicle = px4_vehicle(name, tables)
        vehicle.events += jumps
        sent = (each for each in _COMMANDS if each in tables and "/fmu/in/" in decoded[each].messages.channel.name)
        if (command := next(sent, None)) and clock_message(tables) in STATE_MESSAGES:
            add_loop_timing(vehicle, tables[clock_message(tables)].time_s, tables[command].time_s)
        return vehicle

    def _add_pilot(self, vehicle: Vehicle, briefing: Briefing) -> None:
        topics, bag = self._topics(briefing), self._bag
        vehicle.statuses = _statuses(bag.topics[topics.status.name], self._clock)
        guardian = bag.topics[topics.guardian.name]
        times_s, index = self._clock.times(guardian), 0
        for payload, repeats in groupby(map(bytes, guardian.payloads())):
            if (said := unpack_text(payload)) != WATCHING:
                text = f"the guardian stepped in: {said}"
                vehicle.events.append(Event(float(times_s[index]), Level.PROBLEM, "fallback", text))
            index += len(list(repeats))
        if poses := bag.topics[topics.pose.name]:
            which = np.flatnonzero(poses.lengths >= _POSE_BYTES)
            vehicle.signals["map/position"] = self._series(
                self._clock.times(poses)[which], _numbers(poses, which, 7)[:, :3]
            )
        for way, name in _RADIO.items():
            if messages := bag.topics[f"{topics.namespace.rstrip('/')}/{name}"]:
                sums = list(map(zlib.crc32, messages.payloads()))
                vehicle.fingerprints[way] = self._series(self._clock.times(messages), np.array(sums, float)[:, None])

    def _add_vectors(self, vehicles: dict[str, Vehicle]) -> None:
        """Each belongs to the vehicle with the longest namespace above it, or else to the first."""
        for topic, messages in self._bag.topics.items():
            if messages.channel.type == VECTOR and len(which := np.flatnonzero(messages.lengths >= _VECTOR_BYTES)):
                namespace = max((each for each in vehicles if topic.startswith(f"{each}/")), key=len, default=None)
                series = self._series(self._clock.times(messages)[which], _numbers(messages, which, 3))
                if len(series.time_s):
                    vehicle = next(iter(vehicles.values())) if namespace is None else vehicles[namespace]
                    name = topic.removeprefix(namespace or "").lstrip("/")
                    # The record's own names are not for another program's topics to take.
                    taken = name.startswith(
                        ("truth/", "shared/", "estimate/", "setpoint/", "command/", "px4/", "timing/")
                    )
                    vehicle.signals[f"topic/{name}" if taken else name] = series

    def read(self) -> FlightRecord:
        record, vehicles = self.record, {}
        for namespace, name in self._names.items():
            vehicles[namespace] = vehicle = self._px4(name, self._decoded.get(namespace, {}))
            if record.briefings and name in record.briefing.mission.scenario.vehicles:
                vehicle.kind = "plane" if record.briefing.output == "plane" else "multicopter"
            if namespace in self._own:
                self._add_pilot(vehicle, self._own[namespace])
        self._add_vectors(vehicles)
        if self._truth:
            rows = self._truth[1]
            time_s = np.round(rows[:, 0, 0] - self._clock.zero_s, 6)
            time_s, rows = self._series(time_s, rows)
            names = record.briefing.mission.scenario.vehicles
            for number, vehicle in enumerate(list(vehicles.values())[: len(names)]):
                vehicle.signals["truth/position"] = Series(time_s, rows[:, number, 2:5])
                vehicle.signals["truth/attitude"] = Series(time_s, rows[:, number, 5:])
            record.moving_obstacles_m = rows[:, len(names) :, 2:5]
            endings = _statuses(self._bag.topics[ending_topic(record.briefing.namespace).name], self._clock)
            record.ending_s, record.ending = next(iter(endings), (np.inf, None))
        for vehicle in vehicles.values():
            vehicle.signals = {name: series for name, series in vehicle.signals.items() if len(series.time_s)}
        record.vehicles = [vehicle for vehicle in vehicles.values() if vehicle.signals]
        return record


def bag_flight(bag: Bag, name: str, release: str | None = None) -> FlightRecord:
    return _Reader(bag, name, release).read()
