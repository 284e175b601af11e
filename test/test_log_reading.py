import shutil
import sqlite3
import struct
from contextlib import closing

import lz4.frame
import numpy as np
import pytest
from made_logs import CLIMB_M, EPOCH_S, ROLL_DEG, flight, report, rows, rows_of, write_bag, write_ulog
from pyulog import ULog
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from uav_rl_control.analysis.metrics import summarise
from uav_rl_control.analysis.record import read_bag, read_flight
from uav_rl_control.bench.logs_bags import convert
from uav_rl_control.cli.main import main
from uav_rl_control.flight.messages import VECTOR, pack_stamped
from uav_rl_control.px4.layouts import RELEASES, layouts
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.simulate import simulate

THE_FLIGHT = pytest.approx([20, CLIMB_M, ROLL_DEG], abs=1e-3)


def basics(summary):
    return [summary["vehicles"][0][key] for key in ("duration_s", "height_range_m", "max_tilt_deg")]


def read(path, release=None):
    return summarise(read_flight(path, release))


def largest_tilt_deg(q):
    return np.degrees(np.arccos(Rotation.from_quat(np.roll(q, -1, axis=1)).as_matrix()[:, 2, 2])).max()


def test_every_shared_ulog_agrees_with_an_independent_reading(shared, tmp_path):
    paths = list(shared.glob("*/**/*.ulg"))
    assert len(paths) >= 7
    for path in paths:
        log = ULog(str(path), ["vehicle_attitude", "vehicle_local_position"])
        attitude, position = (log.get_dataset(name).data for name in ("vehicle_attitude", "vehicle_local_position"))
        stamps = np.concatenate([attitude["timestamp"], position["timestamp"]])
        tilt = largest_tilt_deg(np.column_stack([attitude[f"q[{part}]"] for part in range(4)]))
        expected = [np.ptp(stamps) / 1e6, np.ptp(position["z"]), tilt]
        assert basics(report(tmp_path, path)) == pytest.approx(expected, abs=1e-3), path.name


def test_the_shared_bags_agree_with_an_independent_reading(shared, tmp_path):
    summary = report(tmp_path, shared / "logs/humble_bag")
    assert basics(summary) == [pytest.approx(60.8, abs=0.01), pytest.approx(27.01, abs=0.005), None]
    assert summary["source"] == "rosbag2, PX4 1.16" and summary["fallback_s"] is None
    assert summary["unchecked"] == ["failsafes", "saturation", "oscillation", "tilt"]
    assert sum("boot time" in each["text"] for each in summary["findings"]) == 2

    topics = {}
    with AnyReader([path := shared / "px4/recordings/gz_x500_bag"]) as reader:
        for connection, time_ns, payload in reader.messages():
            topics.setdefault(connection.topic, []).append((time_ns, reader.deserialize(payload, connection.msgtype)))
    attitude, position = topics["/fmu/out/vehicle_attitude"], topics["/fmu/out/vehicle_local_position_v1"]
    expected = [
        np.ptp([time_ns for time_ns, _ in attitude + position]) / 1e9,
        np.ptp([each.z for _, each in position]),
        largest_tilt_deg([each.q for _, each in attitude]),
    ]
    assert basics(summary := report(tmp_path, path)) == pytest.approx(expected, abs=1e-3)
    assert summary["notes"] == []


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_is_read_with_no_definitions_in_any_namespace(release, tmp_path):
    summary = read(write_bag(tmp_path / "a.db3", rows(flight(), release, "/fleet/px4_2")))
    assert basics(summary) == THE_FLIGHT
    assert summary["source"] == f"rosbag2, PX4 {release}" and summary["notes"] == summary["findings"] == []
    assert [summary["vehicles"][0][key] for key in ("name", "kind", "state")] == [
        "fleet/px4_2",
        "multicopter",
        "estimate",
    ]


def test_a_ulog_and_a_bag_of_one_flight_give_one_record_in_enu(tmp_path):
    for path in (write_ulog(tmp_path / "a.ulg", flight()), write_bag(tmp_path / "a.db3", rows(flight()))):
        (vehicle,) = read_flight(path).vehicles
        assert vehicle.position_m[-1] == pytest.approx([200, 0, CLIMB_M])
        assert np.degrees(vehicle.signals["estimate/euler"].at(np.array([10.0]))[0]) == pytest.approx(
            [ROLL_DEG, 0, 0], abs=1e-3
        )


@pytest.fixture(scope="module")
def hover(tmp_path_factory):
    simulate(load_mission("hover", duration_s=3), bag := tmp_path_factory.mktemp("hover") / "bag")
    return bag


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("sqlite3", "file"),
        ("sqlite3", "message"),
        ("mcap", ""),
        ("mcap", "file"),
        ("mcap", "message"),
        ("mcap", "storage"),
    ],
)
def test_every_storage_gives_the_same_summary_as_a_folder_or_a_bare_file(hover, tmp_path, storage, compression):
    convert(hover, tmp_path / "copy", storage, compression)
    (file,) = (each for each in (tmp_path / "copy").iterdir() if each.name != "metadata.yaml")
    assert read(tmp_path / "copy") == read(file.rename(tmp_path / "renamed.bin")) == read(hover)


def test_lz4_chunks_and_messages_outside_any_chunk_are_read(hover, tmp_path):
    convert(hover, tmp_path / "copy", "mcap")
    data, offset, records = next((tmp_path / "copy").glob("*.mcap")).read_bytes(), 8, []
    while offset < len(data) - 8:
        opcode, length = struct.unpack_from("<BQ", data, offset)
        records.append((opcode, data[offset + 9 : (offset := offset + 9 + length)]))

    def record(opcode, body):
        return struct.pack("<BQ", opcode, len(body)) + body

    def compressed(chunk):
        packed = lz4.frame.compress(chunk[40:])
        return record(6, chunk[:28] + struct.pack("<I3sQ", 3, b"lz4", len(packed)) + packed)

    for rewrite in (compressed, lambda chunk: chunk[40:]):
        body = b"".join(rewrite(each) if opcode == 6 else record(opcode, each) for opcode, each in records)
        (tmp_path / "a.mcap").write_bytes(data[:8] + body + data[:8])
        assert read(tmp_path / "a.mcap") == read(hover)


def test_a_split_bag_is_read_in_order_and_a_lost_part_is_named(tmp_path):
    every = rows(flight())
    for number in range(12):
        write_bag(tmp_path / "bag" / f"x_{number}.db3", every[number * 504 : (number + 1) * 504])
    (tmp_path / "bag/metadata.yaml").write_text("".join(f"  - x_{number}.db3\n" for number in range(12)))
    assert basics(summary := read(tmp_path / "bag")) == THE_FLIGHT and summary["findings"] == []
    (tmp_path / "bag/x_4.db3").unlink()
    summary = read(tmp_path / "bag")
    assert summary["notes"] == ["part 4 of the bag is missing"]
    assert [each["kind"] for each in summary["findings"]] == ["link gap"]


def test_messages_left_in_a_write_ahead_log_are_read_and_left_there(tmp_path):
    with closing(sqlite3.connect(write_bag(tmp_path / "live/x_0.db3", rows(flight())))) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 3000").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 3000; PRAGMA journal_mode = WAL")
        with database:
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        folder = shutil.copytree(tmp_path / "live", tmp_path / "after the power cut")
    before = {each: each.read_bytes() for each in folder.iterdir()}
    assert basics(read(folder)) == THE_FLIGHT
    assert {each: each.read_bytes() for each in folder.iterdir()} == before


def test_a_layout_that_the_bag_leaves_open_is_not_guessed_and_an_option_settles_it(tmp_path, capsys):
    # 1.15's fd_motor_failure is the byte of 1.16's fd_imbalanced_prop, and both messages are padded to one size.
    time_s = np.arange(20.0)
    messages = {
        "VehicleOdometry": flight()["VehicleOdometry"],
        "FailsafeFlags": (time_s, {"fd_motor_failure": time_s > 9}),
    }
    bag = write_bag(tmp_path / "a.db3", rows(messages, "1.15"))
    summary = report(tmp_path, bag)
    assert summary["findings"] == [] and basics(summary) == THE_FLIGHT
    assert "may be from PX4 1.15 or 1.16" in (note := summary["notes"][0]) and "--px4" in note
    assert note in capsys.readouterr().out and note in (tmp_path / "report.html").read_text()
    summary = report(tmp_path, bag, "--px4", "1.15", status=1)
    assert summary["problems"] == ["PX4 found a failed motor"] and summary["notes"] == []
    for wrong in ("1.17", "1.14"):
        assert main(["report", str(bag), "--px4", wrong, "--out", str(tmp_path / "other")]) == 2
        assert wrong in capsys.readouterr().err


def test_an_unknown_layout_is_read_by_its_definition_and_otherwise_left_out(tmp_path):
    layout = layouts("1.17")["VehicleLocalPosition"]
    longer = [
        (*row[:3], row[3][:12] + bytes(8) + row[3][12:]) if row[1] == layout.type else row
        for row in rows({key: value for key, value in flight().items() if key != "VehicleOdometry"})
    ]
    definition = layout.definition.replace("uint64 timestamp\n", "uint64 timestamp  # us\nfloat64 novelty\n")
    assert basics(read(write_bag(tmp_path / "a.db3", longer, {layout.type: definition}))) == THE_FLIGHT
    for name, definitions in (("none.db3", None), ("stale.db3", {layout.type: layout.definition})):
        summary = read(write_bag(tmp_path / name, longer, definitions))
        assert basics(summary)[1] is None and any("228-byte messages fit none" in note for note in summary["notes"])


def test_an_outside_estimate_sent_to_px4_is_not_taken_for_its_state(tmp_path):
    vision = [
        ("/fmu/in/vehicle_visual_odometry", *row[1:])
        for row in rows({"VehicleOdometry": flight(30)["VehicleOdometry"]})
    ]
    own = rows({"VehicleLocalPosition": flight()["VehicleLocalPosition"]})
    assert basics(read(write_bag(tmp_path / "a.db3", sorted(vision + own, key=lambda row: row[2])))) == [
        20,
        CLIMB_M,
        None,
    ]


@pytest.mark.parametrize("stray_s", [-99.9, -100, 1200, 1.8e9])
@pytest.mark.parametrize("where", [slice(0, 1), slice(700, 701), slice(700, 712), slice(2000, 2001)])
def test_stray_stamps_in_a_ulog_distort_nothing(tmp_path, stray_s, where):
    messages = flight()
    for time_s, fields in (messages["VehicleAttitude"], messages["VehicleLocalPosition"]):
        fields["timestamp"] = 1e6 * (100 + time_s)
        fields["timestamp"][where] = 1e6 * (100 + stray_s)
    summary = read(write_ulog(tmp_path / "a.ulg", messages))
    assert basics(summary) == pytest.approx([20, CLIMB_M, ROLL_DEG], abs=0.011)
    assert any("stamped outside the flight" in each["text"] for each in summary["findings"])


def test_stamps_that_fall_to_boot_time_or_step_distort_nothing(tmp_path):
    messages = flight()
    time_s, fields = messages["VehicleOdometry"]
    fields["timestamp"] = 1e6 * np.where(
        np.isin(np.arange(2001), [0, 500]), 800, EPOCH_S + time_s + 0.7 * (time_s >= 12)
    )
    summary = read(write_bag(tmp_path / "a.db3", rows(messages)))
    assert basics(summary) == THE_FLIGHT
    assert [(round(each["time_s"]), each["kind"]) for each in summary["findings"]] == [
        (at_s, "clock jump") for at_s in (0, 5, 12)
    ]


@pytest.mark.parametrize("step_s", [-7, 3e7])
def test_a_step_of_the_recorders_clock_is_taken_out(tmp_path, step_s):
    late_ns = (EPOCH_S + 8) * 10**9
    stepped = [(*row[:2], row[2] + round(1e9 * step_s) * (row[2] >= late_ns), row[3]) for row in rows(flight())]
    summary = read(write_bag(tmp_path / "a.db3", stepped))
    assert basics(summary) == THE_FLIGHT
    assert [(each["time_s"], each["kind"]) for each in summary["findings"]] == [(8, "clock jump")]


def test_a_recorder_that_stalls_is_not_taken_for_a_clock_that_steps(tmp_path):
    first_ns, last_ns = ((EPOCH_S + at_s) * 10**9 for at_s in (4, 11))
    stalled = [(*row[:2], last_ns if first_ns < row[2] < last_ns else row[2], row[3]) for row in rows(flight())]
    assert basics(read(write_bag(tmp_path / "a.db3", stalled))) == THE_FLIGHT


def test_a_real_vehicles_bag_is_judged_by_its_estimates(tmp_path):
    simulate(load_mission("paper_static", duration_s=15), tmp_path / "bag")
    bag = write_bag(tmp_path / "real.db3", rows_of(read_bag(tmp_path / "bag"), lambda topic: "/world/" not in topic))
    true, real = read(tmp_path / "bag"), report(tmp_path / "out", bag)
    assert real["vehicles"][0]["state"] == "estimate" and not (tmp_path / "out/truth.csv").exists()
    assert "least_clearance_m" not in real
    assert real["estimated_least_clearance_m"] == pytest.approx(true["least_clearance_m"], abs=0.3)
    for key in ("time_to_goal_s", "estimated_tilt_rmse_deg", "max_tilt_deg"):
        assert real[key] == pytest.approx(true[key], rel=0.1)


def test_any_vector_topic_becomes_a_signal_of_its_vehicle(tmp_path):
    mine = [("/b/learning/one_two_three", VECTOR, EPOCH_S * 10**9, pack_stamped(0, (1, 2, 3), "a longer frame"))]
    record = read_flight(write_bag(tmp_path / "a.db3", mine + rows(flight(2)) + rows(flight(2), namespace="/b")))
    first, second = (each.signals.get("learning/one_two_three") for each in record.vehicles)
    assert first is None and second.values.tolist() == [[1, 2, 3]]
