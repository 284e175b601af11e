"""The defaults for a real aircraft, against the stand-in."""

import dataclasses

import numpy as np
import pytest

from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.guardian import Guardian
from uav_rl_control.flight.learned import LearnedState
from uav_rl_control.flight.messages import pack_json
from uav_rl_control.flight.preflight import Survey
from uav_rl_control.flight.status import Phase
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.launching.vehicle import plan_vehicle
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.parameters import check_parameters, read_parameters, shipped_parameters
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.settings.launch import VehicleOptions
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import InputError

SAFE = read_parameters(shipped_parameters("quadrotor"))
ODOMETRY = "/fmu/out/vehicle_odometry"


@pytest.fixture
def real(mission, real_airframe):
    """The stand-in flies the shipped airframe; the pilot believes the file that it is given."""

    def start(airframe=None, airborne=True, parameters=None, weights=None, scenario=None, **settings):
        flown = mission(**(scenario or {}))
        trial = Trial(flown, mission_only=False)
        believed = dataclasses.replace(flown, airframe=load_airframe(airframe or real_airframe()))
        name = flown.scenario.vehicles[0]
        briefing = Briefing(believed, name, PilotSettings(**settings), weights=weights, px4_parameters=parameters)
        trial.pilot, trial.running = make_pilot(briefing), []
        trial.pilots[0] = trial.pilot
        trial.start(trial.pilot, *[Guardian(briefing)] * (not briefing.settings.shadow))
        trial.wait(5)
        if airborne:
            commander = trial.px4.commander
            commander.intended, commander.armed = Mode.TAKEOFF, True
            trial.until(lambda: commander.mode is Mode.HOLD).wait(12)
        return trial

    return start


def to_px4(trial):
    return {name.rpartition("/")[2] for name, sent in trial.sent.items() if name.startswith("/fmu/in/") and sent}


def failures(trial):
    return {finding.name: str(finding) for finding in trial.pilot.findings() if finding.blocking and not finding.ok}


def test_it_never_arms_even_when_told_to_start(real):
    trial = real(airborne=False, autostart=True)
    assert "select offboard yourself" in trial.request("start")
    assert trial.wait(5).pilot.phase is Phase.READY
    assert to_px4(trial) == {"message_format_request"}


@pytest.mark.parametrize("believed_hover", [0.62, 0.729, 0.82])
def test_it_engages_without_a_bump_and_holds_by_body_rates(real, real_airframe, believed_hover):
    trial = real(real_airframe(hover_thrust=believed_hover), scenario={"wind": {"mean_m_s": [6, 0, 0]}})
    assert to_px4(trial) == {"message_format_request", "offboard_control_mode"}
    trial.forget()
    trial.px4.commander.select(Mode.OFFBOARD)
    trial.wait(6)
    assert trial.pilot.status == (Phase.GUIDED, "holding")
    assert to_px4(trial) == {"offboard_control_mode", "vehicle_rates_setpoint"}
    assert norm(np.array(trial.path)[:, 0] - trial.path[0][0]).max() < 0.15
    assert np.ptp(trial.tilts_deg) < 2


def test_after_a_failure_it_takes_a_service_call_and_the_switch_to_engage_again(real):
    trial = real()
    trial.px4.commander.select(Mode.OFFBOARD)
    trial.wait(1).drop("vehicle_odometry")
    trial.wait(0.6).drop()
    assert trial.wait(2).pilot.phase is Phase.FAILED
    assert trial.px4.commander.select(Mode.OFFBOARD) != 0
    assert trial.request("start") is None
    assert trial.wait(2).px4.commander.select(Mode.OFFBOARD) == 0
    assert trial.wait(1).pilot.in_control


def test_a_simulators_airframe_is_refused_unless_px4_is_in_the_loop(real, real_airframe):
    assert "x500 is a simulator's airframe" in failures(real("x500", airborne=False))["airframe"]
    trial = real(real_airframe(gazebo_model="x500"), airborne=False)
    assert trial.pilot.phase is Phase.WAITING
    trial.rewrite("VehicleStatus", hil_state=1)
    assert trial.wait(1).pilot.phase is Phase.READY


def test_torque_needs_an_identified_airframe_checked_parameters_and_a_quick_link(real, real_airframe):
    def refused(source, parameters, **link):
        return set(
            failures(real(real_airframe(source=source), False, parameters, scenario={"link": link}, output="torque"))
        )

    assert refused("estimated", None) == {"airframe", "parameters"}
    assert refused("identified", SAFE | {"COM_OF_LOSS_T": 1}) == {"parameters"}
    assert refused("identified", SAFE, rate_hz=50) == {"rate"}
    assert refused("identified", SAFE, delay_ms=40) == {"round trip"}
    assert refused("identified", SAFE) == set()


def test_a_slow_serial_link_is_refused_for_rates_too(real):
    assert "921600 baud" in failures(real(airborne=False, scenario={"link": {"rate_hz": 20}}))["rate"]


def test_a_link_that_worsens_after_the_bench_withdraws_offboard(real):
    trial = real()
    good, trial.px4.link = trial.px4.link, dataclasses.replace(trial.px4.link, rate_hz=20)
    assert trial.wait(5).px4.commander.select(Mode.OFFBOARD) != 0
    assert "of 40 needed" in trial.pilot.status.detail
    trial.px4.link = good
    assert trial.wait(4).px4.commander.select(Mode.OFFBOARD) == 0
    assert trial.wait(1).pilot.in_control


def test_start_flies_nowhere_without_a_goal_and_a_landing_can_be_taken_over(real):
    trial = real()
    trial.px4.commander.select(Mode.OFFBOARD)
    assert trial.wait(1).request("start") == "the scenario has no goal inside the fence"
    assert trial.request("land") is None
    assert trial.wait(0.5).px4.commander.mode is Mode.LAND
    trial.px4.commander.select(Mode.HOLD)
    assert trial.wait(1).pilot.status == (Phase.RELEASED, "PX4 left its landing")


def test_a_plane_engages_when_its_pilot_selects_offboard(real, real_airframe):
    trial = real(real_airframe("rc_cessna"), scenario={"kind": "formation"})
    assert "vehicle_command" not in to_px4(trial) and not trial.pilot.in_control
    trial.px4.commander.select(Mode.OFFBOARD)
    assert trial.wait(30).pilot.phase is Phase.GATHERING
    assert trial.position[2] == pytest.approx(50, abs=2)


def test_a_plane_refuses_an_origin_that_would_fly_it_into_the_ground(real, real_airframe):
    trial = real(real_airframe("rc_cessna"), False, scenario={"kind": "formation"}, origin_altitude_m=-400.0)
    assert (
        "400 m above it; set the origin parameters of every aircraft to the field: 47.397971"
        in failures(trial)["origin"]
    )


def test_a_shadow_computes_everything_and_can_command_nothing(real):
    trial = real(shadow=True)
    assert [topic.name for topic in trial.pilot.outputs if topic.name.startswith("/fmu/")] == [
        "/fmu/in/message_format_request"
    ]
    assert len(trial.sent["/shadow/fmu/in/vehicle_rates_setpoint"]) > 1000 and trial.sent["/control/attitude_error"]
    assert trial.px4.commander.mode is Mode.HOLD


@pytest.mark.parametrize(
    ("silent", "survey", "says"),
    [
        ("/fmu/", Survey([], 0, [], False, 0.2), "no XRCE-DDS agent runs"),
        ("/fmu/", Survey([], 0, [], True, 0.2), "the agent runs, but no PX4 has connected"),
        ("/fmu/", Survey([ODOMETRY], 1, [], True, 0.2), "PX4 is connected, but has sent nothing"),
        ("/fmu/", Survey([f"/px4_1{ODOMETRY}"], 0, [], True, 0.2), f"expected {ODOMETRY}, but found /px4_1{ODOMETRY}"),
        ("status_v1", Survey(["/fmu/out/vehicle_status_v4"], 1, [], True, 0.2), "but found /fmu/out/vehicle_status_v4"),
        ("nothing", Survey([ODOMETRY], 2, [], True, 0.2), "two autopilots publish on these topics"),
        ("nothing", Survey([ODOMETRY], 1, ["/px4_1"], True, 0.2), "system id 1, as has the one in /px4_1"),
        ("nothing", Survey([ODOMETRY], 1, [], True, 30), "a control step takes 30.00 ms"),
    ],
)
def test_each_trouble_with_the_link_is_told_apart(mission, real_airframe, silent, survey, says):
    trial = Trial(mission(vehicle=real_airframe()), mission_only=False, settings=PilotSettings())
    trial.drop(silent)
    trial.post([(trial.pilot.topics.survey, pack_json(survey))])
    assert trial.wait(11).pilot.phase is Phase.WAITING
    assert says in trial.pilot.status.detail


def test_what_is_learned_is_restored_only_for_its_own_airframe(real, real_airframe, state_folder):
    trial = real(scenario={"wind": {"gust_m_s": 2}})
    trial.px4.commander.select(Mode.OFFBOARD)
    learned, briefing = trial.wait(5).pilot.learned(), trial.pilot.briefing
    assert np.any(learned["rate_actor"])
    LearnedState(briefing).save(learned)
    assert [path.suffix for path in state_folder.iterdir()] == [".npz"]
    assert LearnedState(briefing).load() == learned

    heavier = dataclasses.replace(briefing.mission, airframe=load_airframe(real_airframe(hover_thrust=0.8)))
    other = LearnedState(dataclasses.replace(briefing, mission=heavier))
    assert other.load() is None
    other.path.write_bytes(LearnedState(briefing).path.read_bytes())
    with pytest.raises(InputError, match="learned on another vehicle"):
        other.load()

    again = real(weights=learned)
    again.px4.commander.select(Mode.OFFBOARD)
    again.until(lambda: again.pilot.control)
    assert np.array_equal(again.pilot.control.attitude.weights["rate_actor"], learned["rate_actor"])


def test_nothing_is_kept_from_a_flight_that_failed(real):
    trial = real(scenario={"wind": {"gust_m_s": 2}})
    trial.px4.commander.select(Mode.OFFBOARD)
    trial.wait(3).drop("vehicle_odometry")
    assert trial.wait(1).pilot.learned() is None


@pytest.mark.parametrize(
    "text",
    [
        "# Onboard parameters\r\n1\t1\tCOM_OF_LOSS_T\t0.200000002980232239\t9\r\n"
        "1\t1\tCOM_OBL_RC_ACT\t5\t6\r\n1\t1\tCOM_RC_OVERRIDE\t3\t6\r\n",
        "\ufeffCOM_OF_LOSS_T,0.2\nCOM_OBL_RC_ACT, 5\n\nMAN_OVERRIDE_SPD,1\n",
        "param set COM_OF_LOSS_T 2e-1  # s\nparam set COM_OBL_RC_ACT 4\nparam set COM_RC_OVERRIDE 2",
    ],
)
def test_parameter_files_as_ground_stations_save_them(tmp_path, text):
    (tmp_path / "mine.params").write_bytes(text.encode())
    assert check_parameters("quadrotor", read_parameters(tmp_path / "mine.params")) == []


def test_unsafe_missing_or_unreadable_parameters_are_named(tmp_path):
    wrong = check_parameters("quadrotor", {"COM_OF_LOSS_T": 1, "COM_OBL_RC_ACT": 7})
    assert [each.partition(":")[0] for each in wrong] == [
        "set COM_OF_LOSS_T to 0.2 (it is 1)",
        "set COM_OBL_RC_ACT to 5 (it is 7)",
        "set COM_RC_OVERRIDE to 3 (it is missing)",
    ]
    (tmp_path / "mine.params").write_text("COM_OF_LOSS_T,0,2\n")
    with pytest.raises(InputError, match=r"mine.params: line 1"):
        read_parameters(tmp_path / "mine.params")


def test_parameters_are_read_from_a_ulog(shared, tmp_path, real_airframe):
    log = shared / "px4/recordings/gz_x500_attitude_steps.ulg"
    plan = plan_vehicle(
        VehicleOptions(vehicle=real_airframe(), link="none", px4_params=str(log), out=str(tmp_path / "out"))
    )
    assert read_parameters(plan.out / "run/px4.params")["COM_OF_LOSS_T"] == 1


def test_a_vehicles_plan_has_one_pilot_its_guardian_and_the_shared_radio(tmp_path):
    options = VehicleOptions("paper_formation", role="follower", number=2, link="none", out=str(tmp_path))
    plan = plan_vehicle(options)
    assert [(each.name, each.namespace) for each in plan.processes[2:]] == [
        ("guardian", "/follower_2"),
        ("formation", "/follower_2"),
    ]
    assert "/follower_2/radio/out:=/radio" in plan.processes[-1].command
    assert "ROS_DOMAIN_ID" not in plan.environment
    with pytest.raises(InputError, match="has no follower_3"):
        plan_vehicle(dataclasses.replace(options, number=3))
    with pytest.raises(InputError, match="is not a serial device"):
        plan_vehicle(dataclasses.replace(options, link=str(tmp_path / "ttyNONE")))
