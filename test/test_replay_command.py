import csv
import json

import numpy as np
import pytest
from made_logs import flight, rows, rows_of, write_bag, write_ulog

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.analysis.replaying import replay_log
from uav_rl_control.cli.main import main
from uav_rl_control.geometry.rotations import from_euler
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.simulate import simulate


@pytest.fixture(scope="module")
def payload(tmp_path_factory):
    """0.3 kg is hung 10 cm forward and 6 cm to the left at 4 s."""
    simulate(load_mission("payload", "pid", duration_s=7), bag := tmp_path_factory.mktemp("payload") / "bag")
    return bag


def test_the_commands_that_were_sent_are_reproduced(payload, tmp_path):
    assert main(["replay", str(payload), "--out", str(tmp_path)]) == 0
    (agreement,) = json.loads((tmp_path / "summary.json").read_text())["agreements"]
    assert agreement["reproduced"] == agreement["sent"] > 1300 and agreement["largest_difference"] == 0
    with (tmp_path / "signals/quad.command_torque.csv").open() as file:
        assert len(list(csv.DictReader(file))) > 650


def test_a_command_that_differs_fails_and_a_lost_page_is_named(payload, tmp_path, capsys):
    every, layout = rows_of(read_bag(payload)), layouts("1.17")["VehicleTorqueSetpoint"]
    index = [index for index, row in enumerate(every) if row[1] == layout.type][100]
    every[index] = *every[index][:3], layout.pack(xyz=(0.4, 0, 0))
    del every[[index for index, row in enumerate(every) if row[0] == "/flight/journal"][30]]
    assert main(["replay", str(write_bag(tmp_path / "a.db3", every))]) == 1
    printed = capsys.readouterr().out
    reproduced, _, sent = printed.split()[1:4]
    assert int(sent) - int(reproduced) == 1 and "page 30 of the journal was not recorded" in printed


def test_the_learner_finds_the_payload_in_a_flight_that_another_controller_flew(payload):
    learned = replay_log(payload, "actor-critic").replayed.vehicles[0].signals["learning/acceleration_actor"]
    before, after = (
        learned.values[(learned.time_s > first_s) & (learned.time_s < first_s + 1)].mean(axis=0)
        for first_s in (2.5, 5.5)
    )
    assert (after - before)[:2] == pytest.approx(9.81 * 0.3 / 0.0239 * np.array([-0.06, 0.1]), rel=0.2)


def test_over_px4s_own_flight_the_airframe_is_found_to_be_as_described(shared):
    signals = replay_log(shared / "px4/recordings/gz_x500_attitude_steps.ulg").replayed.vehicles[0].signals
    effectiveness = signals["learning/effectiveness"].values[:-10, :2]
    assert np.ptp(effectiveness) > 0.1 and effectiveness[-1] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("controller", ["actor-critic", "pid"])
@pytest.mark.parametrize("lean_rad", [-0.1, 0.1])
def test_it_steers_towards_the_logged_setpoint(tmp_path, controller, lean_rad):
    time_s = np.arange(100) / 100
    messages = {"VehicleOdometry": (time_s, {"q": from_euler(0, 0, 1)})}
    messages["VehicleAttitudeSetpoint"] = time_s, {"q_d": from_euler(lean_rad, lean_rad, 1)}
    signals = replay_log(write_bag(tmp_path / "a.db3", rows(messages)), controller).replayed.vehicles[0].signals
    assert (signals["command/torque"].values[-5, :2] * [1, -1] / lean_rad > 0.1).all()  # pitch is reversed in FLU


def test_a_log_with_no_commands_teaches_nothing_and_says_so(tmp_path, capsys):
    assert main(["replay", str(write_bag(tmp_path / "a.db3", rows(flight(2))))]) == 0
    assert "command/torque, rms" in (printed := capsys.readouterr().out) and "Nothing was learned" in printed
    assert "at the end" not in printed


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [(2, (), "a plane"), (1, ("--controller", "pdi"), "pid"), (1, ("--vehicle", "rc_cessna"), "not a quadrotor")],
)
def test_what_cannot_be_replayed_is_refused(tmp_path, capsys, kind, options, cause):
    assert main(["replay", str(write_ulog(tmp_path / "a.ulg", flight(1, kind=kind))), *options]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("mode", "learned"), [(Mode.POSITION, True), (Mode.OFFBOARD, False)])
def test_a_ulogs_samples_of_offboard_torque_teach_no_effectiveness(tmp_path, mode, learned):
    messages, time_s = flight(4), np.arange(200) / 50
    messages["VehicleStatus"][1].update(nav_state=mode)
    messages["VehicleAngularVelocity"] = time_s, {"xyz": np.outer(np.sin(8 * time_s), [1, 0, 0])}
    messages["VehicleTorqueSetpoint"] = time_s, {"xyz": np.outer(np.cos(8 * time_s), [0.02, 0, 0])}
    replayed = replay_log(write_ulog(tmp_path / "a.ulg", messages)).replayed
    assert (np.nanmax(replayed.vehicles[0].signals["learning/effectiveness"].values) > 1) == learned
    assert any("effectiveness was not learned" in note for note in replayed.notes) != learned
