import signal
import time

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_user import without
from std_msgs.msg import String

from uav_rl_control.analysis.record import read_bag, read_flight
from uav_rl_control.avoidance.obstacles import Field
from uav_rl_control.bench import missions
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.px4.constants import DISARMED
from uav_rl_control.px4.layouts import layouts

pytestmark = pytest.mark.px4


@pytest.fixture
def record(tmp_path):
    return lambda: read_flight(tmp_path / "out" / "bag")


@pytest.fixture
def crossing(fly, record, tmp_path):
    """Flies one of the paper's scenarios, which must end landed and disarmed, with no contact."""

    def run(scenario, **arguments):
        summary = fly("quadrotor", scenario, **arguments)
        assert summary["least_clearance_m"] > 0.3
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
    assert summary["reached_goal"]
    for key in ("time_to_goal_s", "path_length_m"):
        assert summary[key] == pytest.approx(predicted[key], rel=0.15)
    flight = record()
    field = Field(flight.briefing.mission.scenario.obstacles)
    scripted = np.array([field.at(time_s).position_m[field.moving] for time_s in flight.time_s])
    assert norm(flight.moving_obstacles_m - scripted).max(initial=0) < 0.2


def test_the_quadrotor_crosses_on_sih(crossing):
    summary = crossing("paper_static", sim="sih")
    assert summary["simulator"] == "PX4 with SIH"
    assert summary["reached_goal"] or summary["goal_missed_by_m"] < 1  # its estimate wanders by about 0.7 m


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
