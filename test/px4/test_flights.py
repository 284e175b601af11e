import signal
import time

import numpy as np
import pytest
from pymavlink import mavutil
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_user import without
from std_msgs.msg import String

from uav_rl_control.analysis.record import read_bag, read_flight
from uav_rl_control.avoidance.obstacles import Field
from uav_rl_control.bench import missions
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.geodesy import to_geodetic
from uav_rl_control.px4.constants import DISARMED
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.sim.standin import WORLD_ORIGIN

pytestmark = pytest.mark.px4


@pytest.fixture
def record(tmp_path):
    return lambda: read_flight(tmp_path / "out" / "bag")


@pytest.fixture
def crossing(fly, record, tmp_path):
    """Flies one of the paper's scenarios, which must end landed and disarmed, with no contact."""

    def run(scenario, **arguments):
        summary = fly("quadrotor", scenario, **arguments)
        assert summary["reached_goal"] and summary["least_clearance_m"] > 0.3
        assert record().vehicles[0].position_m[-1, 2] < 0.3
        briefing = record().briefing
        status = VehicleTopics(briefing.namespace, "quad", briefing.release).px4("VehicleStatus")
        _, last = read_bag(tmp_path / "out" / "bag").topics[status.name][-1]
        assert layouts(briefing.release)["VehicleStatus"].unpack(last)["arming_state"] == DISARMED
        return summary

    return run


@pytest.mark.parametrize(
    ("scenario", "arguments"),
    [
        pytest.param("paper_static", {}, id="static"),
        pytest.param("paper_dynamic", {}, id="dynamic"),
        pytest.param("paper_static", {"real_time_factor": 0.5}, id="half_speed"),
        pytest.param("paper_static", {"use_sim_time": True, "namespace": "uav1"}, id="sim_time"),
        pytest.param("paper_static", {"variable": "PX4_OLD_DIR"}, id="old"),
    ],
)
def test_the_quadrotor_crosses_as_the_built_in_simulator_predicts(crossing, record, scenario, arguments):
    summary, predicted = crossing(scenario, **arguments), missions.fly(scenario, "", 0)
    for key in ("time_to_goal_s", "path_length_m"):
        assert summary[key] == pytest.approx(predicted[key], rel=0.15)
    flight = record()
    field = Field(flight.briefing.mission.scenario.obstacles)
    scripted = np.array([field.at(time_s).position_m[field.moving] for time_s in flight.time_s])
    assert norm(flight.moving_obstacles_m - scripted).max(initial=0) < 0.2


def test_the_quadrotor_crosses_on_sih(crossing):
    assert crossing("paper_static", sim="sih")["simulator"] == "PX4 with SIH"


def test_wind_gusts_and_payload_act_in_gazebo(fly, record, scenario_file):
    payload = {"at_s": 8, "payload": {"mass_kg": 0.3, "offset_m": [0.1, 0.06, 0]}}
    scenario = scenario_file(
        duration_s=20, start_m=[0, 0, 6], wind={"mean_m_s": [5, 0, 0], "gust_m_s": 1}, events=[payload]
    )
    assert fly("quadrotor", scenario)["position_rmse_m"] < 0.3

    def learned(signal, first_s, last_s):
        time_s, values = record().vehicles[0].signals[f"learning/{signal}"]
        return values[(time_s > first_s) & (time_s < last_s)]

    assert learned("disturbance", 0, 20)[:, 0].mean() == pytest.approx(0.12 * 5, rel=0.3)
    assert learned("disturbance", 0, 20)[:, 1].std() > 0.03
    weight, torque = (
        learned(name, 11, 20).mean(0) - learned(name, 0, 8).mean(0) for name in ("disturbance", "acceleration_actor")
    )
    assert weight[2] == pytest.approx(-9.81 * 0.3 / 2.064, rel=0.15)
    assert torque[:2] == pytest.approx(9.81 * 0.3 / 0.0239 * np.array([-0.06, 0.1]), rel=0.2)


def assert_formation_held(summary):
    assert min(each["in_band"] for each in summary["vehicles"][1:]) >= 0.9
    assert summary["max_height_error_m"] < 5
    assert summary["least_separation_m"] > 10


@pytest.mark.parametrize("variable", ["PX4_DIR", "PX4_OLD_DIR"], ids=["current", "old"])
def test_the_formation_holds_through_turns(fly, variable):
    assert_formation_held(fly("formation", "formation_turns", variable=variable))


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


def test_followers_join_a_leader_on_its_own_px4_mission(fly, scenario_file, tmp_path):
    def ground_station():
        station = start_the_leaders_own_mission()
        while (tmp_path / "launch.log").read_text().count("circling until the leader flies") < 2:
            assert "failed" not in (tmp_path / "launch.log").read_text()
            time.sleep(1)
        time.sleep(10)  # for the second follower to clear the runway
        station.mav.command_long_send(1, 1, mavutil.mavlink.MAV_CMD_MISSION_START, 0, *[0] * 7)
        station.close()

    scenario = scenario_file("formation", duration_s=90, leader={"roll_deg": "external"})
    assert_formation_held(fly("formation", scenario, meanwhile=ground_station))


def test_a_wrong_scenario_is_one_line_and_exit_2(launch, tmp_path):
    with launch("quadrotor", "paper_formatoin") as process:
        pass
    assert process.returncode == 2
    assert "paper_formatoin: no such file" in (tmp_path / "launch.log").read_text().splitlines()[-1]


def test_an_interrupted_launch_stops_everything_and_reports(launch, tmp_path):
    with launch("quadrotor", "paper_static") as process:
        while "mission: flying" not in (tmp_path / "launch.log").read_text():
            assert process.poll() is None
            time.sleep(0.2)
        process.send_signal(signal.SIGINT)
    assert "stopped before it ended" in (tmp_path / "out" / "report.html").read_text()


def test_obstacles_are_solid(attach, scenario_file):
    """With no pilot, a moving sphere shoves the parked vehicle aside."""
    sweeper = {"shape": "sphere", "center_m": [-4, 0, 0.2], "radius_m": 1, "velocity_m_s": [1, 0, 0]}
    user = attach(
        lambda plan: without(plan, "attitude", "guardian"),
        scenario=scenario_file(obstacles=[sweeper]),
        sim="gazebo",
        headless=True,
    )
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    user.wait(1)
    user.node.create_publisher(String, "/flight/status", latched).publish(
        String(data='{"phase": "mission", "detail": ""}')
    )
    user.wait(6)
    quad, sphere = user.truth(user.time_s)[0][-1]
    assert sphere[0] > 1 and norm(quad - sphere) > 1 and norm(quad[:2]) > 0.5
