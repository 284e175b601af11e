"""The project's bytes against ROS's own generators and serialiser, and against PX4's recorded facts."""

import csv
import json

import numpy as np
import px4_msgs.msg
import pytest
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosidl_adapter.msg import convert_msg_to_idl
from rosidl_generator_type_description import generate_type_hash
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String, UInt8MultiArray

from uav_rl_control.flight import messages
from uav_rl_control.launching.interfaces import px4_definitions
from uav_rl_control.px4.clock import VehicleClock
from uav_rl_control.px4.layouts import RELEASES, layouts, release_of


@pytest.mark.parametrize("release", RELEASES)
def test_generated_messages_have_px4s_type_hashes(release, tmp_path):
    (tmp_path / "msg").mkdir()
    tuples = []
    for name, definition in px4_definitions(release).items():
        (tmp_path / "msg" / f"{name}.msg").write_text(definition)
        convert_msg_to_idl(
            tmp_path, "px4_msgs", tmp_path.joinpath("msg", f"{name}.msg").relative_to(tmp_path), tmp_path / "msg"
        )
        tuples.append(f"{tmp_path}:msg/{name}.idl")
    arguments = {
        "package_name": "px4_msgs",
        "output_dir": str(tmp_path / "out"),
        "idl_tuples": tuples,
        "include_paths": [],
    }
    (tmp_path / "arguments.json").write_text(json.dumps(arguments))
    generate_type_hash(str(tmp_path / "arguments.json"))
    for name, layout in layouts(release).items():
        (generated,) = json.loads((tmp_path / "out" / "msg" / f"{name}.json").read_text())["type_hashes"]
        assert generated["hash_string"] == layout.type_hash, name


@pytest.mark.parametrize("release", RELEASES)
def test_the_table_matches_px4(release, wire):
    assert set(layouts(release)) == set(wire[release]["messages"])
    for name, layout in layouts(release).items():
        facts = wire[release]["messages"][name]
        # The recorded hashes take char as a type of its own. ROS's generator reads it as uint8, so for the two
        # MessageFormat messages PX4's own px4_msgs has another hash, which is the one in the table.
        store = get_typestore(Stores.EMPTY)
        store.register(get_types_from_msg(layout.definition, layout.type))
        assert store.hash_rihs01(layout.type) == facts["rihs01"]
        assert (layout.type_hash == facts["rihs01"]) == ("char[" not in layout.definition)
        assert layout.px4_hash == facts["px4_message_hash"]
        assert layout.dtype.itemsize == 4 + facts["cdr_bytes"]
        assert layout.topic in [topic["name"] for topic in facts["topics"]] or not facts["topics"]


def test_px4_bytes_are_those_of_rclpy():
    rng = np.random.default_rng(0)
    for name, layout in layouts(release_of(px4_msgs.msg)).items():
        values = {
            field: rng.integers(1, 100, layout.dtype[field].shape).astype(layout.dtype[field].base)
            for field in layout.fields
        }
        message = deserialize_message(layout.pack(**values), getattr(px4_msgs.msg, name))
        back = layout.unpack(serialize_message(message))
        for field, value in values.items():
            assert np.array_equal(getattr(message, field), value), (name, field)
            assert np.array_equal(back[field], value), (name, field)


@pytest.mark.parametrize("frame", ["", "map", "odom", "a/longer/frame"])
def test_stamped_bytes_are_those_of_rclpy(frame):
    vector = deserialize_message(messages.pack_stamped(3_000_000_004, (1, 2, 3), frame), Vector3Stamped)
    assert (vector.header.stamp.sec, vector.header.stamp.nanosec, vector.header.frame_id, vector.vector.z) == (
        3,
        4,
        frame,
        3,
    )
    pose = deserialize_message(messages.pack_pose(0, np.array([1, 2, 3]), np.array([4, 5, 6, 7])), PoseStamped)
    assert (pose.pose.position.y, pose.pose.orientation.w, pose.pose.orientation.z) == (2, 4, 7)
    pose.header.frame_id = frame
    found, position, attitude = messages.unpack_pose(serialize_message(pose))
    assert (found, *position, *attitude) == (frame, 1, 2, 3, 4, 5, 6, 7)


@pytest.mark.parametrize("labels", [(), ("a",), ("rows", "columns")])
@pytest.mark.parametrize("data", [[], [1.0, 2.0, 3.0, 4.0]])
def test_table_bytes_are_those_of_rclpy(labels, data):
    table = deserialize_message(messages.pack_table(data), Float64MultiArray)
    assert list(table.data) == data
    table.layout.dim = [MultiArrayDimension(label=label, size=2) for label in labels]
    assert messages.unpack_table(serialize_message(table), 2).ravel().tolist() == data


def test_text_and_blob_bytes_are_those_of_rclpy():
    assert deserialize_message(messages.pack_text("5 °C"), String).data == "5 °C"
    assert messages.unpack_text(serialize_message(String(data="5 °C"))) == "5 °C"
    assert bytes(deserialize_message(messages.pack_blob(b"\0ab"), UInt8MultiArray).data) == b"\0ab"


def test_standard_definitions_have_ross_hashes():
    for kind, schema in messages.SCHEMAS.items():
        store = get_typestore(Stores.EMPTY)
        store.register(get_types_from_msg(schema.definition, kind))
        assert store.hash_rihs01(kind) == schema.type_hash == get_typestore(Stores.ROS2_JAZZY).hash_rihs01(kind)


@pytest.mark.parametrize("real_time_factor", [0.5, 1, 3])
def test_the_clock_rides_out_jumps_at_any_speed(real_time_factor):
    clock, offset_us = VehicleClock(), 1_800_000_000_000_000
    for sample in range(1001):
        offset_us += {300: 4_400_000, 600: -600_000}.get(sample, 0)
        if not 800 < sample < 850:  # a real gap
            tick = clock.advance(10_000 * sample + offset_us * (sample != 299), 0.01 * sample / real_time_factor)
            assert tick.smooth == (sample not in (0, 299, 300, 600, 850))
    assert clock.time_s == pytest.approx(10.0, abs=0.01)
    assert clock.advance(10_000 * 1000 + offset_us, 99) is None
    assert clock.advance(10_000 * 999 + offset_us, 99) is None


def test_the_clock_follows_real_px4s_stamps(shared):
    with (shared / "px4/recordings/gz_odometry_stamps.csv").open() as file:
        rows = list(csv.DictReader(file))
    clock = VehicleClock()
    steps = [clock.advance(int(row["timestamp_sample_us"]), float(row["recv_wall_s"])).dt_s for row in rows]
    assert max(steps) < 0.06  # the stamps themselves step by 0.22 s
    assert np.mean(steps) == pytest.approx(0.01, rel=0.02)
