import numpy as np
import pytest

from uav_rl_control.bench import faults, injections
from uav_rl_control.bench.injections import Manoeuvre
from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.status import Phase
from uav_rl_control.px4.autopilot import GUARDIAN_COMPONENT
from uav_rl_control.px4.constants import Mode
from uav_rl_control.sim.lockstep import Lockstep

both_outputs = pytest.mark.parametrize("output", faults.OUTPUTS)


def assert_meets(figures, targets):
    assert [row for row in faults.judge("", [figures], targets) if not row.met] == []


def guardian_commands(trial):
    return [each for each in trial.messages("VehicleCommand") if each["source_component"] == GUARDIAN_COMPONENT]


@both_outputs
@pytest.mark.parametrize("how", faults.FAILURES)
def test_the_vehicle_survives_its_controller(how, output):
    assert_meets(injections.controller_fails(how, output, 1), faults.RECOVERS)


def test_without_a_guardian_the_same_kill_flips_it():
    def tilt(seed):
        trial = Manoeuvre("torque", seed)
        trial.until(lambda: np.abs(trial.pilot.control.attitude.drive._actuator.command).max() > 8)
        trial.running.clear()
        return trial.aftermath()["tilt_deg"]

    assert tilt(1) > 90


@both_outputs
def test_a_cut_link_is_left_to_px4s_failsafe(output):
    assert_meets(injections.link_is_cut(1.5, output, 2), faults.UPRIGHT | {"overruled": faults.NEVER})


@pytest.mark.parametrize("after_kill_s", [None, -0.02, 0.056, 0.064, 0.072, 0.2])
def test_the_pilots_mode_stands(after_kill_s):
    figures = injections.pilot_takes_over("torque", 3, after_kill_s)
    assert not figures["overruled"] and figures["setpoints_went_on_ms"] <= 50


def test_the_controller_hands_back_when_the_guardian_dies():
    assert_meets(injections.guardian_is_killed("rates", 4), faults.RECOVERS)


@pytest.mark.parametrize(
    ("faults_of_px4", "mode"),
    [
        ({"has_global_position": False}, Mode.LAND),
        ({"has_global_position": False, "has_transmitter": True}, Mode.POSITION),
        ({"position_valid": False, "has_transmitter": True}, Mode.ALTITUDE),
        ({"position_valid": False}, Mode.DESCEND),
    ],
)
@pytest.mark.parametrize("flags_arrive", [True, False])
def test_it_picks_a_mode_that_px4_can_fly_and_steps_down_on_refusal(faults_of_px4, mode, flags_arrive):
    trial = Manoeuvre("torque", 5)
    trial.px4.commander.has_transmitter = faults_of_px4.get("has_transmitter", False)
    trial.wait(0.3).drop(*() if flags_arrive else ["failsafe_flags"])
    trial.running.remove(trial.pilot)
    vars(trial.px4.commander).update(faults_of_px4)
    assert trial.wait(2).px4.commander.mode is mode
    assert (len(guardian_commands(trial)) == 1) == flags_arrive


def test_when_every_mode_is_refused_the_heartbeat_stops_for_px4s_failsafe():
    trial = Manoeuvre("rates", 6)
    trial.running.remove(trial.pilot)
    trial.drop("vehicle_command")
    assert trial.wait(4).px4.commander.failsafe


def test_a_setpoint_that_is_not_finite_trips_it_at_once():
    trial = Manoeuvre("torque", 7)
    trial.rewrite("VehicleTorqueSetpoint", xyz=np.nan)
    assert trial.wait(0.05).px4.commander.mode is Mode.HOLD
    assert "not finite" in trial.wait(0.1).pilot.status.detail


def test_a_frozen_controller_wakes_without_a_word_to_px4():
    trial = Manoeuvre("torque", 8)
    trial.running.remove(trial.pilot)
    trial.drop("/fmu/out/", "guardian")  # what it finds queued on waking still says offboard
    trial.wait(0.6).drop()
    trial.forget()
    trial.running = [trial.pilot]
    trial.wait(3)
    assert not [name for name in trial.sent if "/fmu/in/" in name]
    assert "froze" in trial.pilot.status.detail


@pytest.mark.parametrize("px4_in_failsafe", [False, True])
def test_a_restarted_controller_does_not_take_the_vehicle(mission, px4_in_failsafe):
    trial = Trial(mission(), mission_only=False).until_phase(Phase.MISSION)
    trial.running.remove(trial.pilot)
    if px4_in_failsafe:
        trial.running.clear()
    trial.wait(1.5)
    fresh = Lockstep(mission(), mission_only=False)
    trial.start(*fresh.pilots, *fresh.guardians[: int(px4_in_failsafe)])
    assert trial.wait(5).px4.commander.mode is not Mode.OFFBOARD
    assert fresh.pilots[0].phase is Phase.READY


def test_no_guardian_no_flight(mission):
    trial = Trial(mission(), mission_only=False)
    trial.running.remove(trial.guardians[0])
    assert trial.wait(10).pilot.status == (Phase.WAITING, "waiting for the guardian node")
    assert not trial.px4.commander.armed


def test_a_stall_of_the_whole_computer_does_not_trip_it():
    trial = Manoeuvre("torque", 9)
    stalled, trial.running = trial.running, []
    trial.wait(0.1).running = stalled[::-1]  # and the guardian wakes first
    assert trial.wait(1).pilot.in_control


@pytest.mark.parametrize("how", ["killed", "frozen", "leader silent"])
def test_a_follower_leaves_on_its_own_layer(how):
    figures = injections.formation_fails(how, 1)
    assert figures["separation_m"] > 10 and not figures["in_offboard"]
