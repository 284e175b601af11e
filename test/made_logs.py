"""Logs of a made-up flight by other software, written from the formats' specifications."""

import json
import sqlite3
import struct
from contextlib import closing

import numpy as np

from uav_rl_control.cli.main import main
from uav_rl_control.geometry.rotations import from_euler
from uav_rl_control.px4.layouts import layouts

EPOCH_S, BOOT_S = 1_800_000_000, 100
CLIMB_M, ROLL_DEG = 12.0, 20.0


def flight(duration_s=20, north_m=0.0, origin_lat=47.0, kind=1, utc_s=None):
    """By message: its times, and its fields. It climbs CLIMB_M, flies east at 10 m/s and rolls to ROLL_DEG and back."""
    fast, slow = (np.arange(round(duration_s * hz) + 1) / hz for hz in (100, 2))
    roll = np.radians(ROLL_DEG) * np.sin(np.pi * fast / duration_s)
    position = np.column_stack([north_m + 0 * fast, 10 * fast, -CLIMB_M * fast / duration_s])
    q, rates = from_euler(roll, 0, np.pi / 2), np.outer(np.gradient(roll, fast), [1, 0, 0])
    local = dict(zip("xyz", position.T, strict=True)) | {"xy_global": 1, "ref_lat": origin_lat, "ref_lon": 8.0}
    messages = {
        "VehicleOdometry": (fast, {"position": position, "q": q, "angular_velocity": rates}),
        "VehicleAttitude": (fast, {"q": q}),
        "VehicleLocalPosition": (fast, local),
        "VehicleStatus": (slow, {"arming_state": 2, "nav_state": 4, "vehicle_type": kind}),
    }
    if utc_s:
        messages["SensorGps"] = slow, {"time_utc_usec": np.round(1e6 * (utc_s + slow))}
    return messages


def _records(message, time_s, fields, release, zero_s):
    records = np.zeros(len(time_s), layouts(release)[message].dtype)
    for field, values in ({"timestamp": np.round(1e6 * (zero_s + time_s))} | fields).items():
        records[field] = values
    return records


def rows(messages, release="1.17", namespace=""):
    """Topic, type, arrival and payload, by arrival."""
    found = []
    for message, (time_s, fields) in messages.items():
        layout, records = layouts(release)[message], _records(message, time_s, fields, release, EPOCH_S)
        for at_s, record in zip(time_s, records, strict=True):
            payload = layout.pack(**{field: record[field] for field in ("timestamp", *fields)})
            found.append((namespace + layout.topic, layout.type, EPOCH_S * 10**9 + round(1e9 * at_s), payload))
    return sorted(found, key=lambda row: row[2])


def rows_of(bag, keep=lambda topic: True, later_s=0):
    found = [
        (topic, messages.channel.type, time_ns + round(1e9 * later_s), payload)
        for topic, messages in bag.topics.items()
        if keep(topic)
        for time_ns, payload in messages
    ]
    return sorted(found, key=lambda row: row[2])


def write_bag(path, messages, definitions=None):
    """A bare sqlite3 file, with no definitions unless they are given, as Humble writes it."""
    path.parent.mkdir(exist_ok=True)
    numbers = {row[:2]: number for number, row in enumerate(messages)}
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT)")
        database.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        database.executemany("INSERT INTO topics VALUES (?, ?, ?)", [(n, *topic) for topic, n in numbers.items()])
        database.executemany(
            "INSERT INTO messages VALUES (NULL, ?, ?, ?)", [(numbers[row[:2]], *row[2:]) for row in messages]
        )
        if definitions:
            database.execute("CREATE TABLE message_definitions(topic_type, encoding, encoded_message_definition)")
            database.executemany("INSERT INTO message_definitions VALUES (?, 'ros2msg', ?)", definitions.items())
    return path


def write_ulog(path, messages, said=(), boot_s=BOOT_S):
    def message(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    names = {"float32": "float", "float64": "double", "bool": "bool"}
    formats, additions, samples = [], [], []
    for number, (name, (time_s, fields)) in enumerate(messages.items()):
        layout, records = layouts("1.17")[name], _records(name, time_s, fields, "1.17", boot_s)
        topic = (layout.unversioned_topic.split("/")[-1] or "vehicle_angular_velocity").encode()
        kinds = ((field, *kind.partition("[")) for field, kind in layout.fields.items())
        listed = "".join(f"{names.get(base, base + '_t')}{mark}{size} {field};" for field, base, mark, size in kinds)
        formats.append(message(b"F", topic + b":" + listed.encode()))
        additions.append(message(b"A", struct.pack("<BH", 0, number) + topic))
        packed = records.astype([(field, records.dtype[field]) for field in layout.fields])
        for at_s, record in zip(time_s, packed, strict=True):
            samples.append((at_s, message(b"D", struct.pack("<H", number) + record.tobytes())))
    for at_s, text in said:
        samples.append((at_s, message(b"L", struct.pack("<cQ", b"3", round(1e6 * (boot_s + at_s))) + text.encode())))
    head = b"ULog\x01\x12\x35\x01" + struct.pack("<Q", round(1e6 * boot_s))
    path.write_bytes(b"".join([head, *formats, *additions, *(each for _, each in sorted(samples))]))
    return path


def report(out, *arguments, status=0):
    assert main(["report", *map(str, arguments), "--out", str(out), "--overwrite"]) == status
    return json.loads((out / "summary.json").read_text())
