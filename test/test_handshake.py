"""What the pilot says when PX4 is not what it expects."""

import dataclasses

import pytest

from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.status import Phase
from uav_rl_control.px4.constants import Result
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.sim.lockstep import AUTOSTART

IMPATIENT = dataclasses.replace(AUTOSTART, start_timeout_s=4)


@pytest.mark.parametrize(
    ("firmware_hash", "says"),
    [
        (layouts("1.16")["FailsafeFlags"].px4_hash, "the firmware is PX4 1.16 but px4_msgs is for 1.17"),
        (12345, "none of the supported releases"),
    ],
)
def test_another_firmware_is_named_and_never_commanded(mission, firmware_hash, says):
    flight = Trial(mission(), mission_only=False)
    flight.rewrite("MessageFormatResponse", message_hash=firmware_hash)
    assert says in flight.to_the_end().detail
    assert not flight.wait(3).messages("VehicleCommand")


def test_a_plane_is_not_flown_as_a_quadrotor(mission):
    flight = Trial(mission(), mission_only=False)
    flight.rewrite("VehicleStatus", vehicle_type=2)
    assert "this node flies a quadrotor, but PX4 is a plane" in flight.to_the_end().detail


@pytest.mark.parametrize(
    ("silent", "says"),
    [("", "are it and the XRCE-DDS agent running"), ("status_v1", "has sent nothing on /fmu/out/vehicle_status_v1")],
)
def test_silence_is_explained(mission, silent, says):
    flight = Trial(mission(), mission_only=False, settings=IMPATIENT)
    flight.interfere = lambda topic, payload: [] if "/out/" in topic.name and topic.name.endswith(silent) else [payload]
    assert says in flight.to_the_end().detail


def test_a_refusal_to_arm_is_explained(mission):
    flight = Trial(mission(), mission_only=False, settings=IMPATIENT)
    flight.px4.commander._arm = lambda: Result.TEMPORARILY_REJECTED
    flight.rewrite("FailsafeFlags", gcs_connection_lost=True)
    detail = flight.to_the_end().detail
    assert "'arm' was temporarily rejected" in detail
    assert "NAV_DLL_ACT" in detail


def test_commands_go_to_the_vehicles_own_system_id(mission):
    flight = Trial(mission(), mission_only=False)
    flight.px4.commander.system_id = 7
    commands = flight.until_phase(Phase.TAKEOFF).messages("VehicleCommand")
    assert {(each["target_system"], each["from_external"], each["timestamp"]) for each in commands} == {(7, True, 0)}


def test_topic_names_follow_the_release_and_namespace(mission):
    def names(release):
        return {
            topic.name for topic in make_pilot(Briefing(mission(), "quad", PilotSettings(), release, "uav1")).inputs
        }

    assert {"/uav1/fmu/out/vehicle_status", "/uav1/fmu/out/vehicle_local_position"} <= names("1.15")
    assert {"/uav1/fmu/out/vehicle_status_v4", "/uav1/fmu/out/vehicle_command_ack_v1"} <= names("1.18")
