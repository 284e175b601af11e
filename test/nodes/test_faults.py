import signal
import subprocess
import sys
from pathlib import Path

import flown_faults
import numpy as np
import pytest
from ros_user import Aircraft, able_to_throw, without

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.bench.endurance import the_disk_fills
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.learned import LearnedState
from uav_rl_control.px4.constants import Mode
from uav_rl_control.settings.mission import load_mission

UAV_RL = Path(sys.executable).with_name("uav-rl")


def px4_alone(plan):
    return without(plan, "attitude", "guardian", "recorder", "display")


@pytest.mark.parametrize(("how", "output"), [("killed", "torque"), ("frozen", "rates"), ("throwing", "torque")])
def test_the_vehicle_survives_its_controllers_process(attach, scenario_file, how, output):
    user = attach(able_to_throw, scenario=scenario_file(**flown_faults.HARD_FLIGHT), output=output)
    flown_faults.survives_its_controller(user, np.random.default_rng(0), how)


def test_a_full_disk_stops_the_recording_but_not_the_flight():
    figures = the_disk_fills(0)
    assert not figures["fallbacks"] and figures["samples_kept"] > 100


def test_a_real_vehicles_launch(attach, real_airframe, state_folder, tmp_path):
    user = attach(px4_alone, scenario="hover")
    command = [UAV_RL, "vehicle", "--vehicle", real_airframe(), "--link", "none", "--out", tmp_path / "vehicle"]
    flown_faults.flies_as_a_real_vehicle(user, command, state_folder)
    assert read_bag(tmp_path / "vehicle" / "bag").topics["/fmu/in/vehicle_rates_setpoint"]


def test_a_damaged_state_file_is_reported_and_left_alone(attach, real_airframe, tmp_path, capfd):
    airframe = real_airframe()
    path = LearnedState(Briefing(load_mission("hover", vehicle=airframe), "quad")).path
    path.parent.mkdir(parents=True)
    path.write_bytes(b"PK half a file")
    user = attach(px4_alone, scenario="hover")
    quad = Aircraft(user)
    with flown_faults.started(
        [UAV_RL, "vehicle", "--vehicle", airframe, "--link", "none", "--out", tmp_path / "v"]
    ) as launch:
        quad.take_off_by_hand()
        quad.select(Mode.OFFBOARD)
        user.wait(1)
        launch.send_signal(signal.SIGINT)
        launch.wait()
    assert f"{path}: not a model file, or damaged" in capfd.readouterr().err
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == b"PK half a file"


def test_doctor(attach, real_airframe):
    attach(px4_alone, scenario="hover", namespace="uav1")

    def doctor(*arguments):
        result = subprocess.run(
            [UAV_RL, "doctor", "--vehicle", real_airframe(), *arguments], capture_output=True, text=True
        )
        return result.returncode, result.stdout

    status, table = doctor("--namespace", "uav1")
    assert status == 0, table
    for name in ("vehicle", "firmware", "layouts", "vehicle type", "ids", "rate", "gaps", "round trip", "step time"):
        assert f"ok   {name} " in table
    assert "warn parameters" in table
    status, table = doctor()
    assert status == 1 and "but found /uav1/fmu/out/vehicle_odometry; set the namespace" in table
