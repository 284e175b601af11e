import numpy as np
import pytest

from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.messages import pack_pose, pack_stamped, pack_table
from uav_rl_control.flight.status import Phase
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import IDENTITY, to_euler
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.layouts import RELEASES
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.scenario import Event, Payload
from uav_rl_control.sim.dynamics import MASS

TORQUE = "/fmu/in/vehicle_torque_setpoint"
POLE = {"shape": "cylinder", "base_m": [6, 0, 0], "radius_m": 1, "height_m": 20}


@pytest.fixture
def hovering(mission):
    return Trial(mission(start_m=[0, 0, 10])).until_phase(Phase.MISSION).wait(1)


@pytest.mark.parametrize("release", RELEASES)
def test_it_takes_off_crosses_and_lands_on_every_release(release):
    flight = Trial(load_mission("paper_static"), mission_only=False, release=release)
    assert flight.to_the_end() == (Phase.DONE, "reached the goal")
    assert not flight.px4.commander.armed
    assert flight.position == pytest.approx([10, 11, 0.227], abs=0.7)
    assert flight.px4.estimator.resets > 0


def test_it_waits_for_the_start_service_by_default(mission):
    flight = Trial(mission(), mission_only=False, settings=PilotSettings(simulation=True)).wait(5)
    assert flight.pilot.phase is Phase.READY
    assert {name for name in flight.sent if "/fmu/in/" in name and flight.sent[name]} == {
        "/fmu/in/message_format_request"
    }
    assert flight.request("land") == "not possible while ready: call the start service to fly"
    assert flight.request("start") is None
    assert flight.until_phase(Phase.MISSION).position == pytest.approx([0, 0, 3], abs=0.3)


def test_goal_hold_and_land_requests(hovering):
    hovering.post([(hovering.pilot.topics.goal, pack_pose(0, np.array([30.0, 0, 0]), IDENTITY))])
    assert hovering.wait(4).request("hold") is None
    stopped = hovering.wait(4).position
    assert 6 < stopped[0] < 10
    assert stopped[2] == pytest.approx(10, abs=0.1)  # a goal on the ground keeps the height
    assert norm(hovering.wait(2).position - stopped) < 0.1
    assert hovering.request("land") is None
    assert hovering.to_the_end() == (Phase.DONE, "landed on request")


@pytest.mark.parametrize(("frame", "east"), [("odom", 5), ("map", np.nan), ("map", 1e9)])
def test_a_bad_goal_is_ignored_aloud(hovering, frame, east):
    hovering.post([(hovering.pilot.topics.goal, pack_stamped(0, (east, 0, 10, 0, 0, 0, 1), frame))])
    assert norm(hovering.wait(2).position - [0, 0, 10]) < 0.1
    assert "ignored a goal" in hovering.pilot.status.detail


def test_it_goes_round_a_pole_that_is_dead_ahead(mission):
    flight = Trial(mission(goal_m=[12, 0, 3], obstacles=[POLE]), mission_only=False)
    assert flight.to_the_end() == (Phase.DONE, "reached the goal")


def test_it_goes_home_when_there_is_no_way_down(mission):
    roof = {"shape": "cylinder", "base_m": [10, 0, 0], "radius_m": 5, "height_m": 3}
    flight = Trial(mission(start_m=[0, 0, 6], goal_m=[10, 0, 6], obstacles=[roof]), mission_only=False)
    assert flight.to_the_end().phase is Phase.DONE
    assert norm(flight.position[:2]) < 1


@pytest.mark.parametrize("replacement", [[], [pack_table([1.0] * 7)], [pack_table([np.nan] * 10)]])
def test_it_hovers_while_the_tracks_are_silent_or_malformed(mission, replacement):
    flight = Trial(mission(goal_m=[30, 0, 3], obstacles=[POLE | {"base_m": [20, 0, 0]}])).wait(3)
    flight.interfere = lambda topic, payload: replacement if topic == flight.pilot.topics.tracks else [payload]
    assert flight.wait(10).position[0] < 9
    assert "tracks stopped" in flight.pilot.status.detail
    flight.drop()
    assert flight.wait(20).position == pytest.approx([30, 0, 3], abs=0.3)


def test_setpoints_flow_only_in_confirmed_offboard(mission):
    flight = Trial(mission())
    flight.until(lambda: flight.px4.commander.mode is Mode.OFFBOARD)
    assert not flight.sent[TORQUE]
    flight.wait(1).px4.commander.intended = Mode.HOLD  # the pilot's switch
    flight.wait(0.05).forget()
    flight.wait(3)
    assert not [name for name in flight.sent if name.endswith(("setpoint", "command"))]
    assert (flight.pilot.phase, flight.px4.commander.mode) == (Phase.RELEASED, Mode.HOLD)
    flight.request("start")
    assert flight.wait(1).px4.commander.mode is Mode.OFFBOARD


def test_an_estimator_reset_moves_nothing(hovering):
    hovering.forget()
    yaw = to_euler(hovering.px4.onboard.model.state.attitude)[2]
    hovering.px4.estimator.reset(np.array([5.0, -5.0, 5.0]), np.radians(30))
    hovering.wait(3)
    assert norm(np.array(hovering.path)[:, 0] - [0, 0, 10]).max() < 0.1
    assert max(hovering.tilts_deg) < 1
    assert to_euler(hovering.px4.onboard.model.state.attitude)[2] == pytest.approx(yaw, abs=0.02)


def test_stale_state_is_handed_to_px4_and_the_heartbeat_stops(hovering):
    hovering.drop("vehicle_odometry")
    assert hovering.to_the_end() == (Phase.FAILED, "quad: PX4's state stopped arriving")
    assert hovering.px4.commander.mode is Mode.HOLD
    hovering.forget()
    assert not hovering.wait(1).sent["/fmu/in/offboard_control_mode"]


def test_a_node_that_is_stopped_flies_on_until_px4_holds(hovering):
    hovering.request("stop")
    assert hovering.wait(0.1).px4.commander.mode is Mode.HOLD
    assert hovering.pilot.status == (Phase.RELEASED, "the node was stopped")


def test_it_flies_through_a_lossy_link(mission):
    flight = Trial(mission(goal_m=[5, 5, 3], link={"loss": 0.2}), mission_only=False)
    assert flight.to_the_end().phase is Phase.DONE


def test_a_take_off_that_does_not_happen_is_called_off(mission):
    flight = Trial(mission(), mission_only=False)
    flight.px4.onboard.model.apply(Event(at_s=0, payload=Payload(mass_kg=4.2)))
    assert flight.to_the_end() == (Phase.FAILED, "quad: armed, but the rotors did not lift the vehicle")
    assert not flight.px4.commander.armed


@pytest.mark.parametrize("mass_scale", [0.7, 1.3])
def test_a_wrong_hover_thrust_is_learned(mission, mass_scale):
    flight = Trial(mission(), mission_only=False)
    flight.px4.onboard.model.bodies[MASS] *= mass_scale
    flight.until_phase(Phase.MISSION).wait(3)
    assert flight.pilot.state.position_m == pytest.approx([0, 0, 3], abs=0.05)


def test_it_holds_in_wind_with_a_weak_motor(mission):
    events = [{"at_s": 1, "motor_loss": {"motor": 0, "fraction": 0.3}}]
    flight = Trial(mission(start_m=[0, 0, 10], wind={"mean_m_s": [6, 0, 0], "gust_m_s": 1}, events=events)).wait(10)
    assert norm(np.array(flight.path)[:, 0] - [0, 0, 10]).max() < 0.5


def test_the_slow_motors_of_sih_get_slower_gains():
    flight = Trial(load_mission("paper_static", vehicle="sih_quadx"), mission_only=False)
    assert flight.to_the_end().phase is Phase.DONE


def test_a_noisy_gyro_does_not_make_the_weights_drift(mission):
    flight = Trial(mission(vehicle="sih_quadx", start_m=[0, 0, 10])).wait(60)
    assert np.abs(flight.pilot.control.attitude.weights["acceleration_actor"]).max() < 5


def test_a_velocity_estimate_that_disagrees_with_the_position_leaves_no_offset(mission):
    flight = Trial(mission(vehicle="sih_quadx", start_m=[0, 0, 10])).wait(8)
    flight.forget()
    velocities = np.array([each["velocity"] for each in flight.wait(25).messages("VehicleOdometry")])
    assert norm(velocities).max() > 0.45
    assert norm(np.array(flight.path)[:, 0] - [0, 0, 10]).max() < 0.3
