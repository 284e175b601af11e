"""Writes a rosbag2 (sqlite3, with message definitions) using only the standard library, so that any install records."""

import copy
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import yaml

from uav_rl_control.flight.messages import SCHEMAS, Schema
from uav_rl_control.flight.pilot import Pilot
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.topics import ending_topic, truth_topic
from uav_rl_control.px4.layouts import layouts

_TABLES = """
CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
CREATE TABLE metadata(id INTEGER PRIMARY KEY, metadata_version INTEGER NOT NULL, metadata TEXT NOT NULL);
CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
    serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL, type_description_hash TEXT NOT NULL);
CREATE TABLE message_definitions(id INTEGER PRIMARY KEY, topic_type TEXT NOT NULL, encoding TEXT NOT NULL,
    encoded_message_definition TEXT NOT NULL, type_description_hash TEXT NOT NULL);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL,
    timestamp INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
INSERT INTO schema VALUES (4, 'uav_rl_control');
"""
_DATABASE = "bag_0.db3"
_METADATA_VERSION = 8


def recorded_topics(pilots: Iterable[Pilot]) -> list[Topic]:
    topics: list[Topic] = []
    for pilot in pilots:
        namespace = pilot.briefing.namespace
        topics += truth_topic(namespace), ending_topic(namespace), *pilot.inputs, *pilot.outputs
    return list(dict.fromkeys(topics))


class BagWriter:
    def __init__(self, folder: Path, topics: Iterable[Topic], release: str) -> None:
        folder.mkdir(parents=True)
        self._folder = folder
        self._ids = {topic: number for number, topic in enumerate(topics, 1)}
        # ROS hashes a .msg file's char as uint8, and rosbags as another type; both agree once it is spelled out.
        schemas = SCHEMAS | {
            each.type: Schema(each.definition.replace("char[", "uint8["), each.type_hash)
            for each in layouts(release).values()
        }
        self._descriptions = {
            topic: {
                "name": topic.name,
                "type": topic.type,
                "serialization_format": "cdr",
                "offered_qos_profiles": "",
                "type_description_hash": schemas[topic.type].type_hash,
            }
            for topic in self._ids
        }
        self._counts = dict.fromkeys(self._ids, 0)
        self._span_ns: tuple[int, int] | None = None
        self._rows: list[tuple[int, int, bytes]] = []
        self._database = sqlite3.connect(folder / _DATABASE)
        self._database.executescript(f"BEGIN; {_TABLES}")
        self._database.executemany(
            "INSERT INTO topics VALUES (?, ?, ?, ?, ?, ?)",
            [(number, *self._descriptions[topic].values()) for topic, number in self._ids.items()],
        )
        self._database.executemany(
            "INSERT INTO message_definitions VALUES (NULL, ?, 'ros2msg', ?, ?)",
            [(kind, *schemas[kind]) for kind in sorted({topic.type for topic in self._ids})],
        )
        self.flush()

    def write(self, topic: Topic, time_ns: int, payload: bytes) -> None:
        self._rows.append((self._ids[topic], time_ns, payload))
        self._counts[topic] += 1

    def flush(self) -> None:
        """Leaves the bag whole on disk, metadata included, in case the recorder is then killed."""
        if self._rows:
            times = [*(self._span_ns or ()), *(row[1] for row in self._rows)]
            self._span_ns = min(times), max(times)
        self._database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", self._rows)
        self._database.commit()
        self._rows = []
        first_ns, last_ns = self._span_ns or (0, 0)
        span = {
            "starting_time": {"nanoseconds_since_epoch": first_ns},
            "duration": {"nanoseconds": last_ns - first_ns},
            "message_count": sum(self._counts.values()),
        }
        information = {
            "version": _METADATA_VERSION,
            "storage_identifier": "sqlite3",
            "ros_distro": "uav_rl_control",
            "compression_format": "",
            "compression_mode": "",
            "custom_data": None,
            "relative_file_paths": [_DATABASE],
            "files": [{"path": _DATABASE, **copy.deepcopy(span)}],
            **span,
            "topics_with_message_count": [
                {"topic_metadata": self._descriptions[topic], "message_count": count}
                for topic, count in self._counts.items()
            ],
        }
        partial = self._folder / "metadata.partial"
        partial.write_text(yaml.safe_dump({"rosbag2_bagfile_information": information}))
        partial.replace(self._folder / "metadata.yaml")

    def close(self) -> None:
        self.flush()
        self._database.close()
