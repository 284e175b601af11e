"""Waypoints, figures and streams, each controller, and where the weights come from."""

import dataclasses
import json

import numpy as np
import pytest

from uav_rl_control.attitude.tracking import figure_eight
from uav_rl_control.bench.trial import Trial
from uav_rl_control.cli.main import main
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import check_mission
from uav_rl_control.flight.learned import given_weights
from uav_rl_control.flight.messages import pack_pose, pack_stamped
from uav_rl_control.flight.status import Phase
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import attitude_error, from_euler, heading_rad
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.lockstep import AUTOSTART


def stream(trial, seconds, topic, message):
    """At 25 Hz. Returns the true state at each message's time."""
    states = []
    for time_s in np.arange(0, seconds, 0.04):
        trial.post([(getattr(trial.pilot.topics, topic), message(time_s))])
        states.append(trial.px4.onboard.model.state)
        trial.wait(0.04)
    return states


def attitude_message(attitude):
    return pack_stamped(0, np.roll(attitude, -1))


def test_waypoints_are_passed_in_turn_and_it_lands_at_the_last():
    trial = Trial(load_mission("waypoints"), mission_only=False).until_phase(Phase.MISSION)
    trial.forget()
    assert trial.to_the_end() == (Phase.DONE, "reached the goal")
    distances = norm(np.array(trial.path) - np.array(trial.pilot.briefing.mission.scenario.waypoints_m))
    assert (distances.min(axis=0) < 0.5).all() and (np.diff(distances.argmin(axis=0)) > 0).all()


@pytest.mark.parametrize(
    ("controller", "within_m"), [("actor-critic", 0.06), ("mlp", 0.06), ("pid", 0.1), ("indi", 0.1), ("px4", 0.25)]
)
def test_each_controller_flies_the_figure_eight(controller, within_m):
    trial = Trial(load_mission("figure_eight", controller)).wait(9)
    scenario = trial.pilot.briefing.mission.scenario
    wanted = figure_eight(scenario.figure_eight, np.array(scenario.start_m), trial.world.mission_s)
    assert norm(trial.position - scenario.start_m) > 2.5 and norm(trial.position - wanted.position_m) < within_m
    assert any("vehicle_attitude_setpoint" in topic for topic in trial.sent) == (controller == "px4")


def test_the_paper_as_printed_hovers_but_is_lost_once_its_utility_is_not_zero(mission):
    trial = Trial(dataclasses.replace(mission(start_m=[0, 0, 20]), controller="paper")).wait(4)
    assert norm(trial.position - [0, 0, 20]) < 0.3 and not np.any(trial.pilot.control.attitude.weights["critic"])
    beside = [{"shape": "sphere", "center_m": [1.9, 0, 20], "radius_m": 1}]
    trial = Trial(dataclasses.replace(mission(start_m=[0, 0, 20], obstacles=beside), controller="paper"))
    assert trial.wait(4).pilot.phase is not Phase.MISSION


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"figure_eight": {"period_s": 4}}, "period_s: needs up to 16.6 m/s²"),
        ({"figure_eight": {"size_m": [30, 0, 0], "period_s": 20}}, "period_s: it reaches 9.4 m/s"),
        ({"figure_eight": {"size_m": [1, 0, 2.5]}}, "size_m: a height of 0.5 m"),
        ({"figure_eight": {}, "goal_m": [1, 1, 3]}, "cannot be flown together"),
        ({"waypoints_m": [[1, 1, 3], [1, 1, -3]]}, r"waypoints_m\[1\]: a height of -3 m"),
    ],
)
def test_a_mission_that_cannot_be_flown_is_refused(mission, keys, says):
    with pytest.raises(InputError, match=says):
        check_mission(mission(**keys))


def test_a_pose_stream_is_followed_and_it_holds_when_that_stops(mission):
    def pose(time_s):
        return np.array([2 * np.sin(0.6 * time_s), 2 - 2 * np.cos(0.6 * time_s), 3]), from_euler(0, 0, 0.3 * time_s)

    trial = Trial(mission()).wait(1)
    last = stream(trial, 6.01, "pose_setpoint", lambda time_s: pack_pose(0, *pose(time_s)))[-1]
    assert norm(last.position_m - pose(6)[0]) < 0.15 and heading_rad(last.attitude) == pytest.approx(1.8, abs=0.25)
    assert trial.wait(4).pilot.status == (Phase.GUIDED, "the stream stopped; holding")
    assert norm(trial.px4.onboard.model.state.velocity_m_s) < 0.1 and norm(trial.position - last.position_m) < 1.5


@pytest.mark.parametrize("output", ["torque", "rates"])
def test_an_attitude_stream_is_followed_at_the_height_it_began(mission, output):
    trial = Trial(mission(wind={"mean_m_s": [4, 0, 0]}), settings=dataclasses.replace(AUTOSTART, output=output)).wait(2)
    wanted = from_euler(0.08, -0.12, 0.2)
    last = stream(trial, 2, "attitude_setpoint", lambda _: attitude_message(wanted))[-1]
    assert np.degrees(norm(attitude_error(wanted, last.attitude))) < 1 and abs(last.position_m[2] - 3) < 0.1


@pytest.mark.parametrize("topic", ["pose_setpoint", "attitude_setpoint"])
def test_no_stream_flies_it_into_an_obstacle(mission, topic):
    wall = [{"shape": "box", "base_m": [9, 0, 0], "size_m": [2, 40, 20]}]
    trial, attitude = Trial(mission(obstacles=wall)).wait(1), from_euler(0, 0.5, 0)
    message = attitude_message(attitude) if "attitude" in topic else pack_pose(0, np.array([20, 0, 3]), attitude)
    stream(trial, 7, topic, lambda _: message)
    assert 4 < np.array(trial.path)[:, 0, 0].max() < 8 - 0.35


def test_a_stream_that_points_into_an_obstacle_waits_until_it_points_elsewhere(mission):
    trial = Trial(mission(obstacles=[{"shape": "sphere", "center_m": [4, 0, 3], "radius_m": 1}])).wait(1)
    stream(trial, 2, "pose_setpoint", lambda _: pack_pose(0, np.array([4, 0, 3]), from_euler(0, 0, 0)))
    assert "inside an obstacle" in trial.pilot.status.detail
    stream(trial, 4, "pose_setpoint", lambda _: pack_pose(0, np.array([0, 2, 3]), from_euler(0, 0, 0)))
    assert trial.pilot.status.detail == "following the pose stream" and norm(trial.position - [0, 2, 3]) < 0.1


def test_a_bad_setpoint_is_ignored_and_a_stream_cannot_undo_a_landing(mission):
    trial, level = Trial(mission()).wait(1), from_euler(0, 0, 0)
    for position in ([np.nan, 0, 3], [0, 0, -3], [1e4, 0, 3]):
        trial.post([(trial.pilot.topics.pose_setpoint, pack_pose(0, np.array(position), level))])
        assert "ignored a streamed pose" in trial.wait(0.1).pilot.status.detail
    stream(trial, 0.2, "attitude_setpoint", lambda _: attitude_message(0 * level))
    assert "unit quaternion" in trial.pilot.status.detail and norm(trial.position - [0, 0, 3]) < 0.05
    trial.request("land")
    stream(trial.wait(0.05), 1.5, "pose_setpoint", lambda _: pack_pose(0, np.array([0, 0, 5]), level))
    assert trial.pilot.phase is Phase.LANDING


def test_weights_start_fresh_frozen_or_from_a_file(tmp_path, scenario_file, real_airframe, capsys):
    scenario = scenario_file(duration_s=3, goal_m=[3, 0, 3])

    def fly(name, *arguments):
        return main(["simulate", scenario, "--out", str(tmp_path / name), *arguments])

    def saved(name):
        return given_weights(Briefing(load_mission(scenario), "quad", dataclasses.replace(AUTOSTART, weights=name)))

    first = str(tmp_path / "first/weights.npz")
    assert fly("first") in (0, 1) and np.any(saved(first)["rate_actor"])
    fly("frozen", "--weights", "frozen")
    assert not np.any([*saved(str(tmp_path / "frozen/weights.npz")).values()])
    fly("again", "--weights", first)
    errors = [
        json.loads((tmp_path / name / "summary.json").read_text())["estimated_tilt_rmse_deg"]
        for name in ("first", "again")
    ]
    assert errors[0] != errors[1]

    capsys.readouterr()
    for arguments, says in [
        (["--weights", "frozn"], "did you mean frozen?"),
        (["--weights", first, "--output", "rates"], "learned with another output"),
        (["--weights", first, "--controller", "pid"], "only the actor-critic"),
    ]:
        assert fly("refused", *arguments) == 2 and says in capsys.readouterr().err
    assert not (tmp_path / "refused").exists()
    real = load_mission(scenario, vehicle=real_airframe(name="x500", source="identified"))
    real = dataclasses.replace(real, airframe=dataclasses.replace(real.airframe, name="x500"))
    with pytest.raises(InputError, match="not flown on a real vehicle"):
        given_weights(Briefing(real, "quad", PilotSettings(output="torque", weights=first)))
