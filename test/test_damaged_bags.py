import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from made_logs import flight, rows, write_bag, write_ulog

from uav_rl_control.analysis.metrics import summarise
from uav_rl_control.analysis.record import read_flight
from uav_rl_control.bench.logs_bags import convert
from uav_rl_control.cli.main import main
from uav_rl_control.flight.bag import BagWriter
from uav_rl_control.flight.program import Topic
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.simulate import simulate


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    bag = tmp_path_factory.mktemp("whole") / "bag"
    simulate(load_mission("paper_static", duration_s=15), bag)
    return bag


@pytest.fixture
def database(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "my bag #1?") / "bag_0.db3"


def report(database, out):
    before = {path: path.read_bytes() for path in database.parent.iterdir()}
    status = main(["report", str(database.parent), "--out", str(out)])
    assert {path: path.read_bytes() for path in database.parent.iterdir()} == before
    return status


def test_neither_metadata_nor_definitions_are_needed(database, tmp_path):
    (database.parent / "metadata.yaml").unlink()
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("DROP TABLE message_definitions")
    assert report(database, tmp_path / "out") == 0


def test_a_cut_bag_gives_what_is_there_and_says_where_it_ends(database, tmp_path):
    data = database.read_bytes()
    database.write_bytes(data[: round(0.9 * len(data))])
    assert report(database, tmp_path / "out") == 1
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["problems"][0].startswith("the bag is cut short, and ends at 1")
    assert 10 < summary["vehicles"][0]["duration_s"] < 15


def test_a_cut_at_any_byte_gives_a_report_or_one_line(database, tmp_path, capsys):
    data = database.read_bytes()
    for size in (0, 50, 5000, *np.random.default_rng(0).integers(len(data), size=12)):
        database.write_bytes(data[:size])
        status = report(database, tmp_path / str(size))
        assert status in (1, 2) and len(capsys.readouterr().err.splitlines()) == status - 1


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """One flight by other software, in each kind of file."""
    folder = tmp_path_factory.mktemp("logs")
    made = rows(flight(8))
    topics = {row[0]: Topic(*row[:2]) for row in made}
    writer = BagWriter(folder / "db3", topics.values(), "1.17")
    for topic, _, time_ns, payload in made:
        writer.write(topics[topic], time_ns, payload)
    writer.close()
    for storage, compression in (("mcap", ""), ("mcap", "storage"), ("sqlite3", "file")):
        convert(folder / "db3", folder / f"{storage}_{compression}", storage, compression)
    files = {each.parent.name: each for each in folder.glob("*/*") if each.name != "metadata.yaml"}
    return files | {"ulog": write_ulog(folder / "a.ulg", flight(8))}


@pytest.mark.parametrize("kind", ["db3", "mcap_", "mcap_storage", "sqlite3_file", "ulog"])
def test_any_log_cut_at_any_byte_gives_only_true_samples_or_a_reason(logs, tmp_path, kind):
    data, cut, reached_s = logs[kind].read_bytes(), tmp_path / "cut", []
    whole = read_flight(logs[kind]).vehicles[0].signals
    for size in (*range(0, 130, 7), *np.random.default_rng(0).integers(len(data), size=60), len(data) - 1):
        cut.write_bytes(data[:size])
        try:
            record = read_flight(cut)
        except InputError as error:
            assert "\n" not in str(error)
            continue
        for name in {"estimate/position", "estimate/attitude"} & set(signals := record.vehicles[0].signals):
            assert signals[name].values == pytest.approx(whole[name].values[: len(signals[name].values)])
        # A ULog has no end mark, so a cut between two of its messages cannot be seen.
        if not record.whole or kind != "ulog":
            (said,) = (each["text"] for each in summarise(record)["findings"] if each["kind"] == "cut")
            assert said.endswith(f"cut short, and ends at {record.span_s[1]:.1f} s")
            reached_s.append(record.span_s[1])
    assert len(reached_s) > 15 and min(reached_s) < 6 < max(reached_s)


@pytest.mark.parametrize("kind", ["db3", "mcap_", "mcap_storage", "ulog"])
def test_damage_in_the_middle_gives_a_page_or_a_reason(logs, tmp_path, kind):
    rng, data = np.random.default_rng(1), np.frombuffer(logs[kind].read_bytes(), np.uint8)
    for _ in range(8):
        damaged = data.copy()
        damaged[rng.integers(len(data), size=30)] = rng.integers(256, size=30)
        (tmp_path / "log").write_bytes(damaged.tobytes())
        assert main(["report", str(tmp_path / "log"), "--out", str(tmp_path), "--overwrite"]) in (0, 1, 2)


@pytest.mark.parametrize("command", ["report", "export", "replay"])
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (b"t,x\n0,1\n", "neither a rosbag2 nor a ULog"),
        (b"#ROSBAG V2.0\n", "ROS 1"),
        (None, "No such file"),
    ],
)
def test_what_is_no_log_gets_exit_2_and_the_reason(tmp_path, capsys, command, content, reason):
    if content is not None:
        (tmp_path / "log.ulg").write_bytes(content)
    assert main([command, str(tmp_path / "log.ulg"), "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line and "log.ulg" in line and not (tmp_path / "out").exists()


def test_a_bag_with_nothing_from_px4_names_its_topics(tmp_path, capsys):
    bag = write_bag(tmp_path / "a.db3", [("/camera", "sensor_msgs/msg/Image", 1, b"\0\1\0\0")])
    assert main(["report", str(bag), "--out", str(tmp_path)]) == 2
    assert "its topics are /camera" in capsys.readouterr().err
