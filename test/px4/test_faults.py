"""Faults and real-vehicle launches on real PX4 with Gazebo. Each run draws its own moment for the fault."""

import contextlib
import dataclasses
import os
import select
import signal
import subprocess
import threading
import tty
from itertools import combinations
from pathlib import Path

import flown_faults
import numpy as np
import pytest
from px4_msgs.msg import FailsafeFlags, VehicleControlMode, VehicleTorqueSetpoint
from rclpy.qos import qos_profile_sensor_data
from ros_user import Aircraft, able_to_throw, without

from uav_rl_control.geometry.arrays import norm
from uav_rl_control.launching.isolation import free_port
from uav_rl_control.launching.px4_install import find_px4
from uav_rl_control.px4.constants import CommandId, Mode

pytestmark = pytest.mark.px4
both_outputs = pytest.mark.parametrize("output", ["torque", "rates"])


@pytest.fixture
def rng(request):
    return np.random.default_rng(list(request.node.name.encode()))


@pytest.fixture
def hard_flight(attach, scenario_file):
    scenario = scenario_file(**flown_faults.HARD_FLIGHT)
    return lambda output="torque": attach(able_to_throw, scenario=scenario, sim="gazebo", headless=True, output=output)


def console(command):
    program, *arguments = command.split()
    subprocess.run([find_px4("").binary.with_name(f"px4-{program}"), *arguments], check=True, capture_output=True)


@both_outputs
@pytest.mark.parametrize("how", flown_faults.SIGNALS)
def test_the_vehicle_survives_its_controller(hard_flight, rng, how, output):
    flown_faults.survives_its_controller(hard_flight(output), rng, how)


@both_outputs
def test_it_stays_upright_through_an_agent_restart_and_px4_keeps_it(hard_flight, rng, output):
    user = hard_flight(output)
    wrapper = user.child("agent").pid
    children = Path(f"/proc/{wrapper}/task/{wrapper}/children")
    quad, excess_deg, _ = flown_faults.recovery(
        user, rng, lambda quad: os.kill(int(children.read_text()), signal.SIGKILL)
    )
    assert excess_deg < 35
    quad.px4.clear()
    assert quad.mode == Mode.HOLD and quad.px4[-1].failsafe


def test_it_stays_upright_with_no_global_position(hard_flight, rng):
    user = hard_flight()
    quad, flags = Aircraft(user), user.listen(FailsafeFlags, "/fmu/out/failsafe_flags")
    quad.manoeuvre(rng, flown_faults.HEIGHT_M)
    began_s = user.time_s
    console("param set EKF2_GPS_CTRL 0")
    user.until(lambda: flags[-1].global_position_invalid)
    user.child("attitude").kill()
    user.wait(2.5)
    print(f"\nPX4 flies in {Mode(quad.mode).name}; tilt {user.truth(began_s)[1].max():.1f}°", end=" ")
    assert quad.mode in (Mode.LAND, Mode.DESCEND) and user.truth(began_s)[1].max() < 45


def test_the_controller_hands_back_when_the_guardian_is_killed(hard_flight, rng):
    user = hard_flight()
    quad, excess_deg, lost_m = flown_faults.recovery(user, rng, lambda quad: user.child("guardian").kill())
    assert quad.mode == Mode.HOLD and excess_deg <= 15 and lost_m < 0.5


@pytest.mark.parametrize("kill", [False, True])
def test_the_pilots_mode_stands(hard_flight, rng, kill):
    user, times = hard_flight(), {}

    def note(name, happened=lambda message: True):
        def callback(message):
            if happened(message):
                times[name] = user.node.get_clock().now().nanoseconds * 1e-9

        return callback

    def switched(message):
        return "switched" in times and "seen" not in times and not message.flag_control_offboard_enabled

    user.node.create_subscription(
        VehicleTorqueSetpoint, "/fmu/in/vehicle_torque_setpoint", note("setpoint"), qos_profile_sensor_data
    )
    user.node.create_subscription(
        VehicleControlMode, "/fmu/out/vehicle_control_mode", note("seen", switched), qos_profile_sensor_data
    )

    def take_over(quad):
        if kill:
            user.child("attitude").kill()
            user.wait(rng.uniform(0.02, 0.16))
        note("switched")(None)
        quad.command(CommandId.SET_NAV_STATE, param1=float(Mode.RETURN))

    quad, _, _ = flown_faults.recovery(user, rng, take_over)
    print(f"setpoints went on {1e3 * (times['setpoint'] - times['switched']):.0f} ms after the command", end=" ")
    assert quad.mode == Mode.RETURN
    assert times["setpoint"] - times["seen"] < 0.05


def test_followers_that_fail_leave_on_their_own_layers(attach, rng):
    """The world ends a failed flight after a few seconds, so it is kept from hearing of these failures."""

    def edit(plan):
        world = dataclasses.replace(
            plan.simulator,
            remaps=tuple(f"/follower_{n}/flight/{t}:=/unheard/{t}" for n in (1, 2, 3) for t in ("status", "guardian")),
        )
        return able_to_throw(dataclasses.replace(plan, processes=[*plan.processes[:-1], world]))

    user = attach(edit, scenario="formation_turns", sim="gazebo", headless=True, followers=3)
    followers = [Aircraft(user, f"/follower_{number}") for number in (1, 2, 3)]
    followers[0].saying('"mission"')
    user.wait(rng.uniform(0, 10))
    began_s = user.time_s
    for number, how in enumerate(rng.permutation(list(flown_faults.SIGNALS)), 1):
        flown_faults.fail(user, user.child("formation", f"/follower_{number}"), how)
    user.wait(30)
    closest_m = min(norm(a - b).min() for a, b in combinations(user.truth(began_s)[0].transpose(1, 0, 2), 2))
    print(f"\nclosest {closest_m:.1f} m", end=" ")
    assert [each.mode for each in followers] == [Mode.HOLD] * 3 and closest_m > 10


@contextlib.contextmanager
def serial_cable():
    """Two pseudo-terminals, each passing on what the other is sent."""
    (near, near_end), (far, far_end) = os.openpty(), os.openpty()
    for end in (near_end, far_end):
        tty.setraw(end)
    for master in (near, far):
        os.set_blocking(master, False)
    unplugged = threading.Event()

    def carry():
        while not unplugged.is_set():
            for source in select.select([near, far], [], [], 0.1)[0]:
                with contextlib.suppress(BlockingIOError):
                    os.write(near + far - source, os.read(source, 4096))

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield os.ttyname(near_end), os.ttyname(far_end)
    finally:
        unplugged.set()
        thread.join()
        for descriptor in (near, near_end, far, far_end):
            os.close(descriptor)


@pytest.mark.parametrize("link", ["udp", "serial"])
def test_a_real_vehicles_launch(attach, launcher, real_airframe, state_folder, tmp_path, link):
    """With PX4's stock time sync, as a real board has."""
    user = attach(
        lambda plan: without(plan, "agent", "attitude", "guardian", "recorder", "display"),
        scenario="hover",
        sim="gazebo",
        headless=True,
    )
    user.until(
        lambda: "Startup script returned" in (user.plan.out / "run/px4_quad.log").read_text() if user.time_s else False
    )
    with serial_cable() as (px4_end, companion_end):
        console("uxrce_dds_client stop")
        console("param set UXRCE_DDS_SYNCT 1")
        port = free_port()
        console(
            "uxrce_dds_client start " + (f"-t udp -p {port}" if link == "udp" else f"-t serial -d {px4_end} -b 921600")
        )
        arguments = {"link": f"udp:{port}" if link == "udp" else companion_end, "out": tmp_path / "vehicle"}
        command = launcher("vehicle", vehicle=real_airframe(), **arguments)
        flown_faults.flies_as_a_real_vehicle(user, command, state_folder)
