"""Whole flights by lidar in the built-in simulator, and each reason for which the vehicle stops and says why."""

import numpy as np
import pytest

from uav_rl_control.bench.avoidance_sensing import local_position
from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.messages import pack_pose
from uav_rl_control.flight.status import Phase
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import IDENTITY
from uav_rl_control.px4.layouts import DEFAULT_RELEASE
from uav_rl_control.settings.mission import load_mission

POLE = {"shape": "cylinder", "base_m": [4, 0, 0], "radius_m": 1, "height_m": 20}


def least_clearance_m(flight):
    return flight.world.field.at(0).surface(np.array(flight.path)[::10, 0])[0].min() - 0.35


def until_it_says(flight, text, within_s):
    deadline_s = flight.world.time_s + within_s
    flight.until(lambda: text in flight.pilot.status.detail or flight.world.time_s > deadline_s)
    assert text in flight.pilot.status.detail
    return flight


def assert_it_hovers(flight):
    place = flight.wait(2.5).position
    assert norm(flight.wait(1).position - place) < 0.2
    assert "hovering" in flight.pilot.status.detail and flight.world.ending is None


def test_a_scan_from_a_turned_mount_finds_the_way_out_of_a_dead_end():
    lidar = {"roll_pitch_yaw_deg": [180, 0, 120], "offset_m": [0.1, 0, -0.1]}
    flight = Trial(load_mission("dead_end", start_m=[4, 0, 3], lidar=lidar))
    flight.until(lambda: norm(flight.position - [11, 0, 3]) < 0.4 or flight.world.time_s > 40)
    assert flight.position == pytest.approx([11, 0, 3], abs=0.4)
    assert least_clearance_m(flight) > 0.25
    assert not flight.sent["/obstacle_tracks"]


def test_by_cloud_alone_it_takes_off_crosses_and_lands(mission):
    rock = {"shape": "sphere", "center_m": [3.5, 0, 2], "radius_m": 1}
    keys = {"start_m": [0, 0, 2], "goal_m": [7, 0, 2], "obstacles": [rock], "lidar": {"beams": 120}}
    flight = Trial(mission(sensors=["cloud"], **keys), mission_only=False)
    assert flight.to_the_end() == (Phase.DONE, "reached the goal")
    assert least_clearance_m(flight) > 0.6


def test_from_a_hover_it_makes_way_for_another_px4_vehicle(mission):
    flight, gaps = Trial(mission(neighbours=[{"namespace": "/px4_1"}])), []
    topic = VehicleTopics("/px4_1", "quad", DEFAULT_RELEASE).px4("VehicleLocalPosition")
    while flight.world.time_s < 9:
        velocity = np.array([2.0, 0, 0])
        other = np.array([-12.0, 0, 3]) + velocity * flight.world.time_s
        flight.post([(topic, local_position(np.array([50.0, 50, 0]), other, velocity))])
        gaps.append(norm(flight.wait(0.04).position - other))
    assert min(gaps) > 1.2
    assert flight.position == pytest.approx([0, 0, 3], abs=0.5)


def test_it_hovers_while_the_scans_are_silent(mission):
    flight = Trial(mission(goal_m=[30, 0, 3], sensors=["scan"])).until_phase(Phase.MISSION).wait(1)
    flight.interfere = lambda topic, payload: [] if topic.name == "/scan" else [payload]
    assert_it_hovers(until_it_says(flight, "the scans stopped", 0.6))
    flight.drop()
    until_it_says(flight, "flying on", 0.3)


def test_it_does_not_fly_where_its_lidar_cannot_see(mission):
    flight = Trial(mission(goal_m=[-9, 0, 3], sensors=["scan"], lidar={"field_of_view_deg": 180}))
    assert_it_hovers(until_it_says(flight, "outside the lidar's view", 5))
    assert flight.position[0] > -0.3


def test_a_goal_inside_an_obstacle_is_waited_for_at_a_distance(mission):
    flight = Trial(mission(goal_m=[4, 0, 3], obstacles=[POLE]))
    assert_it_hovers(until_it_says(flight, "the goal is inside an obstacle", 5))
    assert least_clearance_m(flight) > 1


def test_from_a_start_in_contact_it_backs_off_and_waits_for_a_new_goal(mission):
    flight = Trial(mission(start_m=[2.8, 0, 3], goal_m=[9, 0, 3], obstacles=[POLE]))
    assert_it_hovers(until_it_says(flight, "started in contact", 5))
    assert 2 < flight.position[0] < 2.45
    flight.post([(flight.pilot.topics.goal, pack_pose(0, np.array([-5.0, 0, 3]), IDENTITY))])
    assert flight.wait(1.5).position[0] < 1.5


def test_on_the_ground_in_contact_it_does_not_arm(mission):
    flight = Trial(mission(start_m=[2.8, 0, 3], obstacles=[POLE]), mission_only=False)
    assert not until_it_says(flight, "in contact with an obstacle", 5).wait(1).px4.commander.armed


def test_shut_in_it_holds_and_says_so(mission):
    walls = [
        {"shape": "box", "base_m": [*(side * 1.5 * axis), 0], "size_m": [*(3 - 2.8 * axis), 30]}
        for axis in np.eye(2)
        for side in (-1, 1)
    ]
    walls = [{key: np.array(value).tolist() for key, value in each.items()} for each in walls]
    flight = Trial(mission(goal_m=[9, 0, 3], obstacles=walls, sensors=["scan"]))
    assert_it_hovers(until_it_says(flight, "no way to the goal", 12))
    assert least_clearance_m(flight) > 0.25


@pytest.mark.parametrize("learning", [False, True])
def test_the_critic_learns_in_flight_only_if_asked(mission, learning):
    flown = mission(goal_m=[9, 0, 3], obstacles=[POLE], **{"learn_in_flight": True} if learning else {})
    flight = Trial(flown).until_phase(Phase.MISSION).wait(1)
    assert np.array_equal(flight.pilot.lookout.critic.weights, flown.model.arrays["weights"]) != learning
