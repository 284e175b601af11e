"""Limits, the steps of fallback, and state that cannot be trusted."""

import dataclasses

import numpy as np
import pytest

from uav_rl_control.attitude.law import WEIGHT_LIMITS
from uav_rl_control.bench import endurance, faults, injections
from uav_rl_control.bench.injections import Manoeuvre, bad_commands
from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.envelope import Envelope, Reading
from uav_rl_control.flight.messages import pack_pose
from uav_rl_control.flight.status import Phase
from uav_rl_control.geometry.rotations import IDENTITY, from_euler
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.setpoints import REQUIRED_FIELDS
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.lockstep import AUTOSTART


def hover(**settings):
    return Trial(load_mission("hover", start_m=(0, 0, 30)), settings=dataclasses.replace(AUTOSTART, **settings)).wait(2)


def weights(trial):
    return np.array(list(trial.pilot.control.attitude.weights.values()))


@pytest.mark.parametrize(
    ("tilt_deg", "says"),
    [
        (46, ["learning frozen: tilt 4", "learning again"]),
        (55, ["flying the classical law: tilt 5"]),
        (65, ["handing to PX4: tilt 6"] * 2),
    ],
)
def test_each_step_of_fallback_is_logged_with_its_cause(tilt_deg, says):
    trial = hover(max_oscillation_deg_s=500)
    trial.forget()
    model = trial.px4.onboard.model
    model.state = model.state._replace(attitude=from_euler(np.radians(tilt_deg), 0, 0))
    frozen = weights(trial.wait(0.03))
    assert np.array_equal(weights(trial.wait(1)), frozen)
    assert frozen.any() == (tilt_deg == 46)
    details = [status.detail for status in trial.wait(4).statuses()]
    assert len(details) == len(says) and all(text in detail for text, detail in zip(says, details, strict=True))
    assert (trial.px4.commander.mode is Mode.HOLD) == (tilt_deg == 65)
    assert trial.tilts_deg[-1] < 10


def test_an_oscillation_is_met_with_lower_gains_before_it_grows():
    trial = hover()
    trial.px4.link = dataclasses.replace(trial.px4.link, delay_ms=56)
    trial.wait(20)
    assert any("oscillation" in status.detail for status in trial.statuses())
    assert trial.tilts_deg.max() < 45 and trial.position[2] > 28


@pytest.mark.parametrize(("output", "delay_ms"), [("torque", 32), ("rates", 60)])
def test_the_slowest_link_that_preflight_allows_gets_gains_to_match(output, delay_ms):
    mission = load_mission("hover", goal_m=(4, 0, 3), link={"delay_ms": delay_ms})
    trial = Trial(mission, settings=dataclasses.replace(AUTOSTART, output=output)).wait(8)
    assert not any("envelope" in status.detail for status in trial.statuses())
    assert trial.tilts_deg[-250:].max() < 1


def test_an_alarm_that_freezing_does_not_end_brings_the_classical_law():
    envelope, said = Envelope(), []
    for time_s in np.arange(0, 4, 0.01):
        said.append(envelope.check([Reading("oscillation", 52 * (time_s > 1), 70, "°/s")], time_s))
    assert [each.partition(":")[0] for each in said if each] == ["learning frozen", "flying the classical law"]


def test_a_goal_outside_the_fence_is_ignored_and_crossing_it_hands_over():
    trial = hover(geofence_m=10, max_height_m=5)
    for goal in ([12, 0, 30], [0, 0, 36]):
        trial.post([(trial.pilot.topics.goal, pack_pose(0, np.array(goal), IDENTITY))])
        assert trial.wait(1).pilot.phase is Phase.MISSION
    model = trial.px4.onboard.model
    model.state = model.state._replace(velocity_m_s=np.array([15.0, 0, 0]))
    assert "distance 10" in trial.to_the_end().detail


def test_a_plane_that_slows_to_the_stall_is_handed_over(mission):
    trial = Trial(mission("formation")).wait(2)
    trial.rewrite("AirspeedValidated", calibrated_airspeed_m_s=5, true_airspeed_m_s=5)
    assert "leader: left the envelope, handing to PX4: airspeed 6" in trial.to_the_end().detail


@pytest.mark.parametrize("topic", ["vehicle_local_position_v1", "vehicle_status_v1", "vehicle_control_mode"])
def test_one_topic_that_stops_in_flight_is_named(topic):
    trial = hover()
    trial.drop(topic)
    assert f"/fmu/out/{topic} stopped arriving" in trial.to_the_end().detail


def test_nothing_is_learned_on_the_ground_in_a_gap_or_from_a_reset(mission):
    trial = Trial(mission(), mission_only=False)
    trial.until(lambda: trial.position[2] > 0.3)
    assert not weights(trial).any()
    trial.wait(5).drop("vehicle_odometry")
    before = weights(trial.wait(0.004))
    trial.wait(0.3).drop()
    trial.until(lambda: trial.pilot.helm.coasted is None)
    assert np.array_equal(weights(trial), before)
    trial.px4.estimator.reset(np.ones(3), 0.5)
    sample_s = trial.pilot.clock.time_s
    assert np.array_equal(weights(trial.until(lambda: trial.pilot.clock.time_s > sample_s)), before)
    assert not np.array_equal(weights(trial.wait(0.05)), before)


def test_a_saturated_axis_learns_nothing_and_weights_stay_bounded():
    trial = hover(max_oscillation_deg_s=500, max_rate_deg_s=1000, max_tilt_deg=80)
    model = trial.px4.onboard.model
    model.state = model.state._replace(rate_rad_s=np.array([8.0, 0, 0]))
    trial.until(lambda: not trial.pilot.control.attitude.drive.unsaturated[0])
    before = weights(trial)
    sample_s = trial.pilot.clock.time_s
    assert np.array_equal(weights(trial.until(lambda: trial.pilot.clock.time_s > sample_s))[:, 0], before[:, 0])
    assert (np.abs(weights(trial.wait(3))).max(axis=(1, 2)) <= list(WEIGHT_LIMITS.values())).all()


@pytest.mark.parametrize("output", faults.OUTPUTS)
@pytest.mark.parametrize("fault", faults.SPOILED_STATES)
def test_spoiled_state_is_ridden_out(fault, output):
    figures = injections.state_is_spoiled(fault, output, 11)
    assert figures["tilt_deg"] < 45 and figures["height_lost_m"] < 0.5 and not figures["bad_commands"]
    assert figures["in_offboard"] == (fault not in (1.0, 5.0))


def garble(trial, rng, share):
    """Random bytes into the fields of anything that a pilot or guardian hears."""
    heard = {topic for program in trial.running for topic in program.inputs if "/fmu/in/" not in topic.name}
    heard -= {each.topics.guardian for each in trial.pilots}

    def interfere(topic, payload):
        if topic not in heard or rng.random() > share:
            return [payload]
        data = np.frombuffer(payload, np.uint8).copy()
        first = rng.integers(4, len(data))
        data[first : first + rng.integers(1, 24)] = rng.choice([0, 0xFF, 0x7F, rng.integers(256)])
        return [data.tobytes()]

    trial.interfere = interfere


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(16))
def test_no_input_makes_a_quadrotor_send_a_bad_command(seed):
    trial = Manoeuvre(faults.OUTPUTS[seed % 2], seed)
    garble(trial, trial.rng, 0.1 if seed < 8 else 0.02)
    trial.wait(2)
    assert trial.sent["/fmu/in/offboard_control_mode"] and not bad_commands(trial)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(16))
def test_no_input_makes_a_plane_send_a_bad_command(mission, seed):
    trial = Trial(mission("formation", seed=seed), release=("1.15", "1.17")[seed % 2]).wait(2)
    garble(trial, np.random.default_rng(seed), 0.1 if seed < 8 else 0.01)
    trial.wait(8)
    limits = {"lateral_acceleration": 5.7, "height_rate": 3, "equivalent_airspeed": 20, "q_d": 1, "thrust_body": 1}
    for name in trial.pilot.briefing.route.messages:
        for message in (each for number in range(3) for each in trial.messages(name, number)):
            assert all((np.abs(message[field]) <= limits[field]).all() for field in REQUIRED_FIELDS[name])


def test_gusts_cause_no_fallback_or_drift():
    figures = endurance.an_hour_in_gusts("torque", 1, minutes=6)
    assert figures["fallbacks"] == 0 and figures["error_drift"] < 1.3
