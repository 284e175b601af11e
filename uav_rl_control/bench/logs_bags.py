"""Long bags, and bags in every storage, made from a short simulated flight."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uav_rl_control.analysis.record import Bag
from uav_rl_control.flight.bag import BagWriter
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.topics import TRUTH_COLUMNS, truth_topic
from uav_rl_control.px4.layouts import layouts

_ONCE = ("/flight/manifest", "/flight/status")


def _laps(bag: Bag, lap_s: float, laps: int, spikes_rad_s: list[float]) -> Iterator[list[tuple[int, str, bytes]]]:
    begun_ns = int(bag.topics["/control/attitude_error"].time_ns[0])
    for lap in range(laps):
        rows, later_s = [], lap * lap_s
        for name, messages in bag.topics.items():
            data, size = bytearray(messages.data), messages.usual_length()
            if name == truth_topic("").name:
                np.ndarray((len(messages), 2), "<f8", data, size - 8 * len(TRUTH_COLUMNS), (size, 8))[:] += later_s
            elif layout := layouts(bag.briefings[0].release).get(messages.channel.type.removeprefix("px4_msgs/msg/")):
                records = np.ndarray(len(messages), layout.dtype, data, strides=(size,))
                records["timestamp"] += round(1e6 * later_s)
                if layout.name == "VehicleOdometry" and lap < len(spikes_rad_s):
                    records["angular_velocity"][len(records) // 2, 0] = spikes_rad_s[lap]
            for time_ns, end, length in zip(
                *(each.tolist() for each in (messages.time_ns, messages.ends, messages.lengths)), strict=True
            ):
                if time_ns < begun_ns + 1e9 * lap_s and (not lap or (time_ns >= begun_ns and not name.endswith(_ONCE))):
                    rows.append((time_ns + round(1e9 * later_s), name, bytes(data[end - length : end])))
        yield sorted(rows, key=lambda row: row[0])


def repeat(bag: Bag, lap_s: float, laps: int, spikes_rad_s: list[float], folder: Path) -> None:
    """A hover of more than lap_s, over and over. Each of the first laps has one sample of roll rate replaced."""
    topics = {name: Topic(name, messages.channel.type) for name, messages in bag.topics.items()}
    writer = BagWriter(folder, topics.values(), bag.briefings[0].release)
    for rows in _laps(bag, lap_s, laps, spikes_rad_s):
        for time_ns, name, payload in rows:
            writer.write(topics[name], time_ns, payload)
        writer.flush()
    writer.close()


def convert(source: Path, target: Path, storage: str, compression: str = "") -> None:
    """By rosbags' writer. storage is sqlite3 or mcap; compression is file, message or, for mcap, storage."""
    from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer

    writer = Writer(target, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    with Reader(source) as reader, writer:
        copies = {
            each.id: writer.add_connection(each.topic, each.msgtype, msgdef=each.msgdef.data, rihs01=each.digest)
            for each in reader.connections
        }
        for connection, time_ns, payload in reader.messages():
            writer.write(copies[connection.id], time_ns, payload)
