import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.analysis.replay import replay
from uav_rl_control.bench import missions
from uav_rl_control.cli.main import main

ROOT = Path(__file__).parents[1]


def simulate(scenario, out, *options, status=0):
    assert main(["simulate", scenario, "--out", str(out), *options]) == status
    return json.loads((out / "summary.json").read_text())


def truth(out, vehicle):
    with (out / "truth.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row.pop("vehicle") == vehicle]
    assert list(rows[0]) == ["t_s", "east_m", "north_m", "up_m", "qw", "qx", "qy", "qz"]
    table = np.array([list(row.values()) for row in rows], dtype=float)
    return table[:, 0], table[:, 1:4]


@pytest.fixture(scope="module", params=["paper_dynamic", "paper_formation"])
def flown(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("flown")
    return request.param, out, simulate(request.param, out)


@pytest.mark.parametrize("scenario", ["paper_static", "paper_dynamic"])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_quadrotor_reaches_the_goal_with_room_to_spare(scenario, seed):
    summary = missions.fly(scenario, "", seed)
    assert summary["passed"] and summary["reached_goal"]
    assert summary["least_clearance_m"] > 0.3


def test_followers_hold_the_band_over_seeds():
    flights = [missions.fly("paper_formation", "", seed) for seed in range(1, 4)]
    assert np.mean([each["in_band_last_30_s"] for each in flights]) >= 0.7
    assert min(each["least_separation_m"] for each in flights) > 10


def test_the_summary_agrees_with_an_independent_reading_of_the_truth(flown):
    scenario, out, summary = flown
    if scenario == "paper_dynamic":
        time_s, path = truth(out, "quad")
        centre = [5, 8, 5] + np.array([3, 3, 1]) * np.sin(0.5 * time_s[:, None] + [0, 1.571, 0])
        assert summary["least_clearance_m"] == pytest.approx(
            np.linalg.norm(path - centre, axis=1).min() - 1.85, abs=1e-3
        )
        assert path[0].tolist() == [0, 2, 5]
    else:
        (time_s, leader), (_, path) = truth(out, "leader"), truth(out, "follower_2")
        inside = np.abs(np.linalg.norm((path - leader)[:, :2], axis=1) - 50) <= 10
        assert summary["vehicles"][2]["in_band"] == pytest.approx(inside.mean(), abs=1e-3)
    assert summary["vehicles"][-1]["height_range_m"] == pytest.approx(np.ptp(path[:, 2]), abs=1e-3)
    assert (time_s[0], time_s[-1]) == (0, 30 if scenario == "paper_dynamic" else 60)
    assert np.diff(time_s).max() < 0.1


def test_a_seed_fixes_the_flight(flown, tmp_path):
    scenario, out, _ = flown
    simulate(scenario, tmp_path)
    assert (tmp_path / "truth.csv").read_bytes() == (out / "truth.csv").read_bytes()
    simulate(scenario, tmp_path, "--seed", "1", "--overwrite")
    assert (tmp_path / "truth.csv").read_bytes() != (out / "truth.csv").read_bytes()


def test_the_bag_decodes_from_its_own_definitions(flown):
    with AnyReader([flown[1] / "bag"]) as reader:
        used = [connection for connection in reader.connections if connection.msgcount]
        assert len(used) > 15
        for connection in used:
            _, _, payload = next(reader.messages([connection]))
            assert reader.deserialize(payload, connection.msgtype).__msgtype__ == connection.msgtype


def test_the_bag_replays_to_the_byte(flown):
    bag = read_bag(flown[1] / "bag")
    for briefing in bag.briefings:
        replayed = [packet for packet in replay(bag, briefing) if "/fmu/in/" in packet[0].name]
        assert len(replayed) > 1000
        for topic in {topic for topic, _ in replayed}:
            assert [payload for each, payload in replayed if each == topic] == [
                payload for _, payload in bag.topics[topic.name]
            ]


def test_report_gives_the_same_summary_and_nothing_is_overwritten_unasked(flown, tmp_path, capsys):
    scenario, out, summary = flown
    assert main(["report", str(out / "bag"), "--out", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    assert main(["report", str(out / "bag"), "--out", str(tmp_path)]) == 2
    assert main(["simulate", scenario, "--out", str(out)]) == 2
    assert "from an earlier flight" in capsys.readouterr().err
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "other")]) == 2


def test_a_failed_flight_exits_1_and_says_why(scenario_file, tmp_path):
    rock = {"shape": "sphere", "center_m": [-9, 0, 3], "radius_m": 3, "velocity_m_s": [30, 0, 0]}
    assert "hit obstacles[0]" in simulate(scenario_file(obstacles=[rock]), tmp_path / "a", status=1)["problems"][0]
    dead_motor = [{"at_s": 1, "motor_loss": {"motor": 0, "fraction": 1}}]
    assert not simulate(scenario_file(events=dead_motor), tmp_path / "b", status=1)["passed"]
    summary = simulate(scenario_file(goal_m=[99, 0, 3], duration_s=2), tmp_path / "c", status=1)
    assert summary["problems"] == ["it did not reach the goal"]


def test_a_files_name_stays_text_in_the_report(tmp_path):
    path = tmp_path / "<img src=x onerror=a> $x.yaml"
    path.write_text("kind: quadrotor\nduration_s: 1")
    simulate(str(path), tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<h1>&lt;img src=x onerror=a&gt; $x</h1>" in page
    assert "<img src=x" not in page


def test_a_wheel_flies_outside_the_checkout_with_no_ros_and_no_torch(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "flights", "install", "log", "*.egg-info")
    )
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        source,
    ]
    subprocess.run(install, check=True)
    shutil.rmtree(source)
    script = f"""
import sys
sys.path.insert(0, {str(site)!r})
sys.modules.update(dict.fromkeys(["rclpy", "px4_msgs", "torch", "std_msgs"]))
from uav_rl_control.cli.main import main
from uav_rl_control.settings.files import share_dir
assert share_dir().is_relative_to({str(site)!r})
sys.exit(sum(main(["simulate", name, "--out", name]) for name in ("paper_static", "paper_formation")))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "paper_formation" / "report.html").stat().st_size > 1e6


def test_a_route_that_ends_where_it_starts_is_reached_only_after_its_waypoints(scenario_file, tmp_path):
    keys = {"waypoints_m": [[4, 0, 3]], "goal_m": [0, 0, 3]}
    assert 6 < simulate(scenario_file(duration_s=12, **keys), tmp_path / "a")["path_length_m"] < 9
    assert not simulate(scenario_file(duration_s=1, **keys), tmp_path / "b", status=1)["reached_goal"]


def test_a_figure_eight_is_judged_against_its_path(scenario_file, tmp_path):
    summary = simulate(scenario_file(duration_s=8, figure_eight={"ease_in_s": 3}), tmp_path)
    assert np.ptp(truth(tmp_path, "quad")[1][:, 0]) > 3 and 0 < summary["position_rmse_m"] < 0.2


def test_a_launchs_report_needs_only_plotly_beside_what_rosdep_installs(flown, tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["rosbags", "pyulog", "pyarrow", "scipy", "numba", "joblib", "tqdm", "gymnasium"]))
from uav_rl_control.cli.main import main
sys.exit(main(["report", {str(flown[1])!r}, "--out", {str(tmp_path)!r}]))
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
    assert json.loads((tmp_path / "summary.json").read_text()) == flown[2]
