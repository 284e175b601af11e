import dataclasses

import numpy as np
import pytest

from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.energy import EnergyHold
from uav_rl_control.flight.status import Phase
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import to_euler
from uav_rl_control.px4.constants import Mode
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.plane import PlaneModel


def share_in_band(flight):
    path = np.array(flight.path)
    return np.mean(np.abs(norm((path[:, 1:] - path[:, :1])[..., :2]) - 50) < 10)


@pytest.mark.parametrize(
    ("release", "route"),
    [
        ("1.15", "vehicle_attitude_setpoint"),
        ("1.16", "vehicle_attitude_setpoint"),
        ("1.18", "fixed_wing_lateral_setpoint"),
    ],
)
def test_they_take_off_in_turn_gather_and_hold_the_band(release, route):
    flight = Trial(load_mission("paper_formation"), mission_only=False, release=release).until_phase(Phase.MISSION)
    assert flight.least_separation_m > 12
    flight.forget()
    assert flight.to_the_end().phase is Phase.DONE
    assert flight.sent[f"/follower_1/fmu/in/{route}"]
    assert share_in_band(flight) > 0.9
    assert np.abs(np.array(flight.path)[..., 2] - [50, 65, 80]).max() < 3
    assert [each.commander.mode for each in flight.simulator.standins] == [Mode.HOLD] * 3


def test_a_positive_roll_turns_right_and_the_script_is_kept(mission):
    flight = Trial(mission("formation", followers=1, leader={"roll_deg": [[2, 15], [8, 0]]})).until_phase(Phase.MISSION)
    model = flight.px4.onboard.model
    assert np.degrees(flight.wait(5).px4.onboard.model.roll_rad) == pytest.approx(15, abs=0.5)
    flight.wait(6)
    assert model.yaw_rad == pytest.approx(-6 * 9.81 * np.tan(np.radians(15)) / 15, rel=0.05)


def test_a_follower_decides_once_a_second_and_streams_between(mission):
    flight = Trial(mission("formation")).until_phase(Phase.MISSION).wait(0.5)
    flight.forget()
    commands = [each["lateral_acceleration"] for each in flight.wait(20).messages("FixedWingLateralSetpoint", 1)]
    assert len(commands) > 400
    assert 10 <= np.count_nonzero(np.diff(commands)) <= 20


def test_wind_a_poor_radio_and_no_shared_command(mission):
    keys = {"link": {"rate_hz": 5, "delay_ms": 200, "loss": 0.2}, "wind": {"mean_m_s": [4, 0, 0], "gust_m_s": 1}}
    flight = Trial(mission("formation", start="hold", leader={"shares_command": False}, **keys)).wait(60)
    assert share_in_band(flight) > 0.8


def test_followers_join_a_leader_that_px4_flies(mission):
    flight = Trial(mission("formation", leader={"roll_deg": "external"}), mission_only=False).wait(60)
    commander = flight.px4.commander
    commander.intended, commander.armed, commander.takeoff_altitude_m = Mode.TAKEOFF, True, 58.0
    flight.until_phase(Phase.MISSION)
    assert not flight.messages("VehicleCommand") and not flight.messages("OffboardControlMode")
    assert flight.least_separation_m > 12
    flight.forget()
    assert flight.to_the_end().phase is Phase.DONE
    assert share_in_band(flight) > 0.9
    assert np.diff(flight.path[-1], axis=0)[:, 2] == pytest.approx([15, 15], abs=2)


def test_a_plane_is_not_landed_through_anothers_layer(mission):
    flight = Trial(mission("formation")).wait(3)
    assert "flying below" in flight.request("land", 2)
    assert flight.request("land", 0) is None
    assert [each.commander.mode for each in flight.wait(1).simulator.standins] == [
        Mode.LAND,
        Mode.OFFBOARD,
        Mode.OFFBOARD,
    ]


def test_with_no_power_it_gives_up_height_and_bank_but_never_stalls():
    plane = load_airframe("rc_cessna")
    model, hold, slowest = PlaneModel(plane, np.array([0, 0, 500.0]), 0, 15), EnergyHold(plane, 15), 15
    for _ in range(1500):
        command = hold.advance(0.8, (3, 15), (model.climb_m_s, model.airspeed_m_s), 0.02)
        model.advance(command._replace(throttle=0), plane.roll_by_attitude, np.zeros(3), 0.02)
        slowest = min(slowest, model.airspeed_m_s)
    assert slowest > plane.stall_airspeed_m_s
    assert model.position_m[2] < 450


def test_a_motor_twice_as_strong_as_its_file_does_not_surge_on_a_brief_command():
    """As the rc_cessna of PX4 1.15 has."""
    plane = load_airframe("rc_cessna")
    strong = dataclasses.replace(
        plane, max_thrust_m_s2=2 * plane.max_thrust_m_s2, trim_throttle=plane.trim_throttle / 2**0.5
    )
    model, hold, speeds = PlaneModel(strong, np.array([0, 0, 500.0]), 0, 15), EnergyHold(plane, 15), []
    for time_s in np.arange(0, 45, 0.02):
        command = hold.advance(0, (0, 20 if 40 < time_s < 41 else 15), (model.climb_m_s, model.airspeed_m_s), 0.02)
        model.advance(command, plane.roll_by_attitude, np.zeros(3), 0.02)
        speeds += [model.airspeed_m_s] * int(time_s > 39)
    assert np.abs(np.array(speeds) - 15).max() < 1.2


def test_an_airspeed_dropout_does_not_set_off_the_stall_protection(mission):
    flight = Trial(mission("formation", followers=1, leader={"roll_deg": [[0, 15]]}), release="1.16").wait(70)
    assert min(each["true_airspeed_m_s"] for each in flight.messages("AirspeedValidated")) < 7.5
    assert min(np.degrees(to_euler(each["q_d"])[1]) for each in flight.messages("VehicleAttitudeSetpoint")) > -6
