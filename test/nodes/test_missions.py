"""Both missions through the real nodes, as separate processes over DDS."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from processes import mentioning

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.analysis.replay import replay
from uav_rl_control.cli.main import main

UAV_RL = Path(sys.executable).with_name("uav-rl")


def fly(out, *arguments):
    assert main(["fly", *arguments, "--out", str(out)]) == 0
    assert not mentioning(out)
    return json.loads((out / "summary.json").read_text())


def test_the_quadrotor_mission(tmp_path, capfd):
    summary = fly(tmp_path, "paper_static")
    assert summary["reached_goal"] and summary["least_clearance_m"] > 0.3
    printed = capfd.readouterr()
    assert str(tmp_path / "run" / "attach.sh") in printed.out and str(tmp_path / "report.html") in printed.out
    assert "landing: descending" in printed.err

    bag = read_bag(tmp_path / "bag")
    name = "/fmu/in/vehicle_torque_setpoint"
    recorded = {payload for _, payload in bag.topics[name]}
    assert len(recorded) > 500
    assert recorded <= {payload for topic, payload in replay(bag, bag.briefings[0]) if topic.name == name}


def test_the_formation_mission_on_simulated_time_in_a_namespace(tmp_path):
    summary = fly(tmp_path, "paper_formation", "--real-time-factor", "3", "--use-sim-time", "--namespace", "fleet/a")
    assert summary["in_band_last_30_s"] >= 0.7 and summary["least_separation_m"] > 10


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_demo_leaves_no_process_and_a_whole_bag(tmp_path, number, status):
    with subprocess.Popen(
        [UAV_RL, "demo"], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as demo:
        next(line for line in demo.stdout if "mission: flying" in line)
        assert len(mentioning(tmp_path)) >= 4
        demo.send_signal(number)
        demo.stdout.read()  # ends when the last process that holds the pipe has gone
        assert demo.wait() == status
    time.sleep(0.2)
    assert not mentioning(tmp_path)
    (out,) = (tmp_path / "flights").iterdir()
    assert main(["report", str(out), "--out", str(tmp_path / "again")]) == 1
    assert (tmp_path / "again" / "report.html").exists()
