"""A bag read into arrays on one time axis: simulated seconds since the mission began."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.messages import VECTOR, unpack_json, unpack_stamped, unpack_table
from uav_rl_control.flight.status import Status
from uav_rl_control.flight.topics import TRUTH_COLUMNS, VehicleTopics, ending_topic, truth_topic
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.schema import InputError

Messages = list[tuple[int, bytes]]


class Bag(NamedTuple):
    briefings: list[Briefing]
    topics: dict[str, Messages]
    whole: bool


class Series(NamedTuple):
    time_s: Array
    values: Array


@dataclass(frozen=True)
class Vehicle:
    name: str
    position_m: Array  # the simulator's truth, at the record's times
    attitude: Array
    statuses: list[tuple[float, Status]]
    signals: dict[str, Series]  # the pilot's own view


@dataclass(frozen=True)
class FlightRecord:
    briefing: Briefing
    time_s: Array
    vehicles: list[Vehicle]
    moving_obstacles_m: Array  # time, obstacle, axis
    mission_began: bool
    ending: Status | None
    whole: bool  # False where the bag is cut short


def _read_database(path: Path, wanted: Callable[[str, str], bool], topics: dict[str, Messages]) -> bool:
    """Returns whether it was whole. It is opened as immutable, so even a power cut's journal is left alone."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a file shorter than its header says is refused outright
        rows = database.execute("SELECT id, name, type FROM topics").fetchall()
        names = {number: name for number, name, kind in rows if wanted(name, kind)}
        try:
            for number, time_ns, payload in database.execute("SELECT topic_id, timestamp, data FROM messages"):
                if number in names:
                    topics[names[number]].append((time_ns, payload))
        except sqlite3.DatabaseError:
            return False
    return True


def read_bag(folder: Path, wanted: Callable[[str, str], bool] = lambda name, kind: True) -> Bag:
    """wanted picks topics by name and type. Neither metadata.yaml nor the message definitions are needed."""
    topics: dict[str, Messages] = defaultdict(list)
    with blaming(folder):
        files = [folder] if folder.is_file() else sorted(folder.glob("*.db3"))
        if not files:
            raise InputError("not a rosbag2 folder: there is no .db3 file in it")
        try:
            whole = sum(_read_database(path, wanted, topics) for path in files) == len(files)
        except sqlite3.Error as error:
            raise InputError(f"not a readable rosbag2 database: {error}") from None
        manifests = [messages[0][1] for name, messages in topics.items() if name.endswith("/flight/manifest")]
        if not manifests:
            raise InputError("holds no flight/manifest, so it is not a flight of this project's nodes")
        briefings = [Briefing.from_manifest(unpack_json(manifest)) for manifest in manifests]
    return Bag(sorted(briefings, key=lambda each: each.mission.scenario.vehicles.index(each.vehicle)), topics, whole)


def read_flight(folder: Path) -> FlightRecord:
    bag = read_bag(
        folder, lambda name, kind: kind == VECTOR or name.endswith(("/manifest", "/status", "/truth", "/ending"))
    )
    briefing = bag.briefings[0]
    samples = bag.topics[truth_topic(briefing.namespace).name]
    if len(samples) < 2:
        raise InputError(f"{folder}: holds no simulator's truth, which a report is judged from")
    truth = np.array([unpack_table(payload, len(TRUTH_COLUMNS)) for _, payload in samples])
    time_s, began_s = truth[:, 0, 0], truth[:, 0, 0] - truth[:, 0, 1]
    began = bool(np.isfinite(began_s).any())
    time_s = np.round(time_s - (began_s[np.isfinite(began_s)][0] if began else time_s[0]), 6)
    kept = time_s >= (0 if began and briefing.mission_only else -np.inf)
    sample_ns = np.array([time_ns for time_ns, _ in samples])

    def times(messages: Messages) -> Array:
        return np.interp([time_ns - sample_ns[0] for time_ns, _ in messages], sample_ns - sample_ns[0], time_s)

    vehicles = []
    for number, name in enumerate(briefing.mission.scenario.vehicles):
        topics = VehicleTopics(briefing.namespace, name, briefing.release)
        prefix, reports = topics.namespace.rstrip("/") + "/", bag.topics[topics.status.name]
        signals = {
            topic.removeprefix(prefix): Series(
                times(messages), np.array([unpack_stamped(each, 3)[1] for _, each in messages])
            )
            for topic, messages in bag.topics.items()
            if messages and topic.startswith(prefix) and not topic.startswith((f"{prefix}flight/", f"{prefix}world/"))
        }
        statuses = list(zip(times(reports).tolist(), (Status.unpack(each) for _, each in reports), strict=True))
        vehicles.append(Vehicle(name, truth[kept, number, 2:5], truth[kept, number, 5:], statuses, signals))
    endings = [Status.unpack(payload) for _, payload in bag.topics[ending_topic(briefing.namespace).name]]
    return FlightRecord(
        briefing, time_s[kept], vehicles, truth[kept, len(vehicles) :, 2:5], began, next(iter(endings), None), bag.whole
    )
