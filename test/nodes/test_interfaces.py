"""What a ROS user reaches for while a flight runs."""

import os
import subprocess
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Quaternion, QuaternionStamped, Vector3Stamped
from nav_msgs.msg import Path
from processes import bound_addresses, looks_up_types
from px4_msgs.msg import VehicleOdometry
from rcl_interfaces.srv import DescribeParameters
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from uav_rl_control.bench.endurance import resident_mb
from uav_rl_control.launching.isolation import applied
from uav_rl_control.launching.simulation import plan_flight
from uav_rl_control.settings.launch import LaunchOptions


def whole_numbers(plan):
    path = plan.out / "run" / "params.yaml"
    path.write_text(path.read_text().replace(".0\n", "\n"))
    return plan


def test_services_goal_and_displays(attach):
    user = attach(whole_numbers, scenario="paper_static", autostart=False, namespace="uav1")
    diagnostics, tf = user.listen(DiagnosticArray, "/diagnostics", 10), user.listen(TFMessage, "/tf", 10)
    paths, markers = user.listen(Path, "/uav1/path", 10), user.listen(MarkerArray, "/uav1/markers", 10)
    critic = user.listen(Vector3Stamped, "/uav1/learning/critic", 10)
    odometry = user.listen(VehicleOdometry, "/uav1/fmu/out/vehicle_odometry")
    reliable_odometry = user.listen(VehicleOdometry, "/uav1/fmu/out/vehicle_odometry", 10)
    goals = user.node.create_publisher(PoseStamped, "/uav1/goal_pose", 1)

    def saying(text):
        return user.until(lambda: diagnostics and diagnostics[-1].status[0].message.startswith(text))

    saying("ready")
    (timeout,) = user.call(
        "/uav1/attitude/describe_parameters", DescribeParameters, names=["state_timeout_s"]
    ).descriptors
    assert "Hand back" in timeout.description and timeout.floating_point_range[0].to_value == 10
    assert not user.call("/uav1/land").success
    assert user.call("/uav1/start").success
    user.until(lambda: tf and tf[-1].transforms[0].transform.translation.z > 1)
    assert user.call("/uav1/hold").success
    saying("guided: holding")

    goal = PoseStamped()
    goal.header.frame_id, goal.pose.position.x, goal.pose.position.z = "map", -4.0, 2.0
    goals.publish(goal)
    user.until(lambda: tf[-1].transforms[0].transform.translation.x < -3.8)
    assert (tf[-1].transforms[0].header.frame_id, tf[-1].transforms[0].child_frame_id) == ("map", "uav1/base_link")
    assert odometry[-1].position[1] == pytest.approx(-3.8, abs=1.2)  # PX4's y is east
    assert not reliable_odometry
    assert any(each.vector.x for each in critic)
    assert paths[-1].poses[0].pose.position.z < 0.5 < paths[-1].poses[-1].pose.position.z
    assert max(sum(marker.ns == "obstacles" for marker in each.markers) for each in markers) == 5

    facing_north = QuaternionStamped(quaternion=Quaternion(z=0.5**0.5, w=0.5**0.5))
    attitudes = user.node.create_publisher(QuaternionStamped, "/uav1/setpoint/attitude", 1)
    timer = user.node.create_timer(0.05, lambda: attitudes.publish(facing_north))
    user.until(lambda: tf[-1].transforms[0].transform.rotation.z > 0.5)
    timer.cancel()
    saying("guided: the stream stopped")

    assert user.call("/uav1/land").success
    assert user.until(user.running.ended) == (user.plan.simulator, 0)
    assert (user.plan.out / "weights.npz").is_file()


def test_a_simulation_stays_on_loopback_whatever_the_shell_says(attach, monkeypatch):
    for key, value in {
        "ROS_DOMAIN_ID": "0",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_STATIC_PEERS": "127.0.0.2",
    }.items():
        monkeypatch.setenv(key, value)
    user = attach(scenario="paper_formation", autostart=False)
    user.until(lambda: len(user.node.get_node_names()) > len(user.plan.processes))
    assert int(user.plan.environment["ROS_DOMAIN_ID"]) >= 50
    for _, child in user.running.children:
        assert bound_addresses(child.pid) == {"127.0.0.1"}
        assert resident_mb(child.pid) < 100 and not looks_up_types(child.pid)
    script = f". {user.plan.out}/run/attach.sh; echo $ROS_DOMAIN_ID $ROS_STATIC_PEERS"
    shown = subprocess.check_output(["sh", "-c", script], env={"ROS_STATIC_PEERS": "127.0.0.2"}, text=True)
    assert shown.split() == [user.plan.environment["ROS_DOMAIN_ID"]]


def test_a_node_started_by_hand_looks_up_no_types():
    script = "from uav_rl_control.nodes.shell import Shell; shell = Shell('idle'); print(flush=True); input()"
    command = [sys.executable, "-c", script, "--ros-args", "-p", "scenario:=hover"]
    environment = {key: value for key, value in os.environ.items() if not key.endswith("PROFILES_FILE")}
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "OFF"
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        assert node.stdout.readline() and not looks_up_types(node.pid)
        node.communicate(b"\n")


@pytest.mark.parametrize(
    ("node", "arguments", "says"),
    [
        ("attitude", ["-p", "scenario:=nowhere"], "nowhere: no such file"),
        ("attitude", ["-p", "state_timeout_s:=99"], "state_timeout_s: 99 is outside"),
        ("attitude", ["-p", "state_timeout_s:=99.0"], "state_timeout_s"),
        ("attitude", ["-p", "scenario:=paper_formation"], "does not fly a formation"),
    ],
)
def test_a_node_refuses_bad_parameters_in_one_line(tmp_path, node, arguments, says):
    plan = plan_flight(LaunchOptions(scenario="paper_static", out=str(tmp_path)))
    command = next(process.command for process in plan.processes if process.name == node)
    result = subprocess.run(
        [*command, *arguments], env=applied(plan.environment), capture_output=True, text=True, timeout=60
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and says in line
