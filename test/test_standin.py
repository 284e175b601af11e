"""The stand-in is as unforgiving as PX4."""

import numpy as np
import pytest

from uav_rl_control.px4.constants import CommandId, Mode, Result
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.px4.setpoints import plane_lateral
from uav_rl_control.sim.builtin import BuiltinSimulator

NAN = float("nan")


class Bench:
    def __init__(self, mission, airborne=True, release="1.17"):
        simulator = BuiltinSimulator(mission, "", release, airborne)
        self.px4, self.topics, self.layouts = simulator.standins[0], simulator.world.vehicles[0], layouts(release)
        self.commander, self.model = self.px4.commander, self.px4.onboard.model

    def send(self, name, **values):
        self.px4.receive(self.topics.px4(name), self.layouts[name].pack_known(**values))

    def run(self, seconds, each_tick=lambda: None):
        packets = []
        for _ in range(round(seconds / self.px4.onboard.tick_s)):
            each_tick()
            packets += self.px4.advance(np.zeros(3), frozen=False)
        return packets

    def heard(self, name, packets):
        return [self.layouts[name].unpack(payload) for topic, payload in packets if topic == self.topics.px4(name)]

    def command(self, command, **values):
        self.send("VehicleCommand", command=command, **values)
        return [ack["result"] for ack in self.heard("VehicleCommandAck", self.run(0.06))]

    def offboard(self, flag):
        def heartbeat():
            self.send("OffboardControlMode", **{flag: True})

        heartbeat()
        assert self.command(CommandId.SET_MODE, param1=1, param2=6) == [Result.ACCEPTED]
        return heartbeat


@pytest.fixture
def quad(mission):
    return Bench(mission(start_m=[0, 0, 10]))


@pytest.fixture
def plane(mission):
    return Bench(mission("formation"))


def test_rates_and_stamps(quad):
    packets = quad.run(30)
    stamps = np.array([each["timestamp_sample"] for each in quad.heard("VehicleOdometry", packets)], dtype=float)
    assert len(stamps) == pytest.approx(3000, abs=2)
    assert len(quad.heard("VehicleStatus", packets)) == pytest.approx(60, abs=2)
    assert np.count_nonzero(stamps < 1e9) == 1  # one falls to boot time
    assert np.abs(np.diff(stamps[stamps > 1e9])).max() > 5e5  # and then they have stepped


def test_each_vehicle_has_its_own_origin_and_id(mission):
    standins = BuiltinSimulator(mission("formation"), "", "1.17", airborne=False).standins
    assert [each.commander.system_id for each in standins] == [1, 2, 3]
    assert not np.any([each.estimator.estimate(each.onboard.measure(), 0).position_m[:2] for each in standins])


def test_arming_in_offboard_needs_a_heartbeat_though_the_switch_does_not(mission):
    quad = Bench(mission(), airborne=False)
    assert quad.command(CommandId.ARM, param1=1) == [Result.TEMPORARILY_REJECTED]  # no estimate yet
    quad.run(3)
    assert quad.command(CommandId.SET_MODE, param1=1, param2=6) == [Result.ACCEPTED]
    assert quad.command(CommandId.ARM, param1=1) == [Result.TEMPORARILY_REJECTED]
    quad.send("OffboardControlMode", thrust_and_torque=True, timestamp=1)  # stamped long ago
    assert quad.command(CommandId.ARM, param1=1) == [Result.TEMPORARILY_REJECTED]
    quad.send("OffboardControlMode", thrust_and_torque=True)
    assert quad.command(CommandId.ARM, param1=1, target_system=2) == []
    assert quad.command(CommandId.ARM, param1=1) == [Result.ACCEPTED]
    quad.run(11)
    assert not quad.commander.armed


def test_it_disarms_in_the_air_only_by_force(quad):
    assert quad.command(CommandId.ARM, param1=0) == [Result.TEMPORARILY_REJECTED]
    assert quad.command(CommandId.ARM, param1=0, param2=21196) == [Result.ACCEPTED]


def test_the_last_torque_is_held_for_a_second_after_a_node_dies(quad):
    quad.offboard("thrust_and_torque")
    quad.send("VehicleTorqueSetpoint", xyz=(0.05, 0, 0))
    quad.run(0.9)
    assert quad.commander.mode is Mode.OFFBOARD
    assert quad.model.state.rate_rad_s[0] > 5
    quad.run(0.1)
    assert quad.commander.mode is Mode.RETURN
    quad.send("OffboardControlMode", thrust_and_torque=True)
    quad.run(0.05)
    assert quad.commander.mode is Mode.OFFBOARD


def test_a_heartbeat_with_no_setpoints_crashes_with_no_failsafe(quad):
    heartbeat = quad.offboard("thrust_and_torque")
    quad.send("VehicleTorqueSetpoint", xyz=(0.005, 0, 0))
    quad.run(6, heartbeat)
    assert quad.model.crashed
    assert not quad.commander.failsafe


def test_setpoints_outside_offboard_fight_px4(quad):
    quad.run(1, lambda: quad.send("VehicleThrustSetpoint", xyz=(0, 0, 0)))
    assert quad.commander.mode is Mode.HOLD
    assert quad.model.state.position_m[2] < 7


def test_a_plane_in_attitude_offboard_is_held_by_nobody(plane):
    heartbeat = plane.offboard("attitude")
    plane.send("VehicleAttitudeSetpoint", q_d=(1, 0, 0, 0))
    plane.run(4, heartbeat)
    assert plane.model.airspeed_m_s < 7


def test_a_1_15_plane_ignores_the_quaternion(mission):
    plane = Bench(mission("formation"), release="1.15")
    heartbeat = plane.offboard("attitude")
    plane.send("VehicleAttitudeSetpoint", q_d=(0.98, 0.2, 0, 0), roll_body=-0.1, thrust_body=(0.7, 0, 0))
    plane.run(3, heartbeat)
    assert plane.model.roll_rad == pytest.approx(-0.1, abs=0.01)


@pytest.mark.parametrize(("unused", "heading_deg"), [(NAN, 0), (0.0, 90)])
def test_a_zero_course_means_north(plane, unused, heading_deg):
    heartbeat = plane.offboard("velocity")
    for name, values in plane_lateral(0, 0, 15):
        plane.send(name, **values | {"course": unused})
    plane.run(15, heartbeat)
    assert np.degrees(plane.model.yaw_rad) == pytest.approx(heading_deg, abs=3)


def test_offboard_during_take_off_leaves_the_nose_up(mission):
    plane = Bench(mission("formation"), airborne=False)
    plane.run(3)
    plane.command(CommandId.TAKEOFF, param7=NAN)
    plane.command(CommandId.ARM, param1=1)
    plane.run(5)
    heartbeat = plane.offboard("velocity")
    for name, values in plane_lateral(0, 0, 15):
        plane.send(name, **values)
    plane.run(5, heartbeat)
    assert plane.model.climb_m_s > 2
