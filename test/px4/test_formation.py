"""The formation on real PX4 with Gazebo, with the shipped network as it is."""

import contextlib
import time
from itertools import combinations

import numpy as np
import pytest
import yaml
from flown_faults import started
from pymavlink import mavutil
from ros_user import Aircraft, without

from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.geodesy import to_geodetic
from uav_rl_control.px4.constants import Mode
from uav_rl_control.sim.standin import WORLD_ORIGIN

pytestmark = pytest.mark.px4


def assert_formation_held(summary):
    assert min(each["in_band"] for each in summary["vehicles"][1:]) >= 0.95
    assert summary["max_height_error_m"] < 5
    assert summary["least_separation_m"] > 10


def test_it_holds_through_turns_by_attitude_setpoints(fly):
    assert_formation_held(fly("formation", "formation_turns", variable="PX4_OLD_DIR"))


def start_the_leaders_own_mission():
    """As a ground station would, on the leader's MAVLink port."""
    mavlink, station = mavutil.mavlink, mavutil.mavlink_connection("udpout:127.0.0.1:18570")

    def receive(kind):
        for _ in range(120):
            station.mav.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
            if message := station.recv_match(type=kind, blocking=True, timeout=1):
                return message
        raise TimeoutError(kind)

    receive("GLOBAL_POSITION_INT")
    station.mav.param_set_send(1, 1, b"MIS_TKO_LAND_REQ", 0, mavlink.MAV_PARAM_TYPE_INT32)  # it does not land
    station.mav.param_set_send(1, 1, b"FW_R_LIM", 20, mavlink.MAV_PARAM_TYPE_REAL32)
    corners = [(200, 0), (600, 0), (600, -500), (0, -500), (0, 0), (600, 0), (600, 500), (0, 500)]
    station.mav.mission_count_send(1, 1, len(corners))
    while (asked := receive(["MISSION_REQUEST", "MISSION_REQUEST_INT", "MISSION_ACK"])).get_type() != "MISSION_ACK":
        latitude, longitude, _ = to_geodetic(WORLD_ORIGIN, np.array([*corners[asked.seq], 0.0]))
        command = mavlink.MAV_CMD_NAV_WAYPOINT if asked.seq else mavlink.MAV_CMD_NAV_TAKEOFF
        place = round(latitude * 1e7), round(longitude * 1e7), 50
        station.mav.mission_item_int_send(
            1, 1, asked.seq, mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT, command, 0, 1, 0, 0, 0, np.nan, *place
        )
    assert asked.type == mavlink.MAV_MISSION_ACCEPTED
    return station


def test_followers_join_a_leader_on_its_own_px4_mission_in_wind(fly, scenario_file, tmp_path):
    def ground_station():
        station = start_the_leaders_own_mission()
        while (tmp_path / "launch.log").read_text().count("circling until the leader flies") < 2:
            assert "failed" not in (tmp_path / "launch.log").read_text()
            time.sleep(1)
        time.sleep(10)  # for the second follower to clear the runway
        station.mav.command_long_send(1, 1, mavutil.mavlink.MAV_CMD_MISSION_START, 0, *[0] * 7)
        station.close()
        time.sleep(20)
        assert "Failsafe" not in (tmp_path / "out" / "run" / "px4_leader.log").read_text()

    wind = {"mean_m_s": [-4, 3, 0], "gust_m_s": 1}
    scenario = scenario_file("formation", duration_s=90, leader={"roll_deg": "external"}, wind=wind)
    assert_formation_held(fly("formation", scenario, meanwhile=ground_station))


def test_three_vehicle_launches_from_one_fleet_file(attach, launcher, real_airframe, scenario_file, tmp_path):
    """Operators take off and select offboard in turn. At the end their launches are stopped in the air."""
    script = {"roll_deg": [[0, 0], [10, 15], [35, -20], [60, 20], [80, 0]]}
    scenario, names = scenario_file("formation", duration_s=600, leader=script), ("follower_2", "follower_1", "leader")
    user = attach(
        lambda plan: without(plan, "leader", "formation", "guardian", "recorder", "display"),
        scenario=scenario,
        sim="gazebo",
        headless=True,
    )
    fleet = {
        "scenario": scenario,
        "origin": WORLD_ORIGIN._asdict(),
        "geofence_m": 3000,
        "aircraft": [{"name": name, "link": "none", "vehicle": real_airframe("rc_cessna")} for name in names],
    }
    (tmp_path / "fleet.yaml").write_text(yaml.safe_dump(fleet))
    planes = [Aircraft(user, f"/{name}") for name in names]
    with contextlib.ExitStack() as stack:
        for name in names:
            arguments = {"fleet": tmp_path / "fleet.yaml", "aircraft": name, "out": tmp_path / name}
            stack.enter_context(started(launcher("vehicle", **arguments)))
        for plane in planes:
            plane.saying("select offboard in the air")
        first_s = user.time_s
        for plane in planes:
            plane.take_off_by_hand()
            plane.select(Mode.OFFBOARD)
            user.wait(5)
        engaged_s = user.time_s
        planes[-1].saying("formed up")
        began_s = user.time_s
        user.wait(90)
        places = user.truth(began_s)[0]
        inside = (np.abs(norm((places[:, 1:] - places[:, :1])[..., :2]) - 50) <= 10).mean(axis=0)
        assert user.call("/follower_1/leave").success
        planes[1].saying("loitering")
        user.wait(3)
        assert user.call("/follower_1/rejoin").success
        planes[1].saying("following")
    user.until(lambda: all(plane.mode == Mode.HOLD for plane in planes))
    user.wait(15)
    places = user.truth(first_s)[0]
    closest_m = min(norm(a - b).min() for a, b in combinations(places.transpose(1, 0, 2), 2))
    print(f"\nformed up in {began_s - engaged_s:.0f} s, in band {inside}, closest {closest_m:.1f} m,", end=" ")
    print(f"holding at {places[-1, :, 2].round(1)} m", end=" ")
    assert inside.min() >= 0.95 and closest_m > 10
    assert places[-1, :, 2] == pytest.approx([50, 65, 80], abs=4)
