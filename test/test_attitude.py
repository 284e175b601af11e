import dataclasses

import numpy as np
import pytest

from uav_rl_control.attitude.classical import Indi
from uav_rl_control.attitude.controllers import LAWS, make_law, tuned_gains
from uav_rl_control.attitude.delay import ActuatorModel
from uav_rl_control.attitude.reference import CommandFilter
from uav_rl_control.attitude.tracking import figure_eight
from uav_rl_control.bench.attitude import airframes, eight, tuning
from uav_rl_control.bench.attitude.cases import CASES, ON_BOARD, X500, Case, Conditions, Px4Cascade, fly
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import IDENTITY, from_euler, from_rotation_vector, multiply, tilt_rad
from uav_rl_control.settings.scenario import FigureEight
from uav_rl_control.sim.cascade import Cascade
from uav_rl_control.sim.quadrotor import QuadrotorModel
from uav_rl_control.sim.rig import Rig

SHORT = Conditions(X500, event_s=3, duration_s=9)
both_outputs = pytest.mark.parametrize("output", ["torque", "rates"])


def level(starts, seconds, output="torque"):
    batch = starts.shape[:-1]
    rig = Rig(X500, output, np.full((*batch, 3), 1e4), np.random.default_rng(0), draws=())
    rig.model.state = rig.model.state._replace(attitude=starts)
    law = make_law("actor-critic", X500, output, batch)
    reference, tilts = CommandFilter(np.broadcast_to(IDENTITY, starts.shape), law.drive.preview_s), []
    for _ in range(round(seconds / rig.dt_s)):
        _, _, attitude, rate = rig.measure()
        wanted = reference.advance(IDENTITY, rig.dt_s)
        command = law.advance(attitude, rate, wanted, np.ones(batch), rig.dt_s, np.ones(batch, bool))
        rig.advance(np.full(batch, X500.hover_thrust), command)
        tilts.append(np.degrees(tilt_rad(rig.model.state.attitude)))
    return np.array(tilts)


def errors(name, output, cases=CASES):
    outcome = tuning.VARIANTS[name].fly(tuned_gains()[output][name], output, [*cases.values()], SHORT, seed=[2])
    return dict(zip(cases, outcome.rmse_deg[0], strict=True))


@both_outputs
def test_it_levels_from_any_tilt_and_heading_with_either_sign_of_the_quaternion(output):
    rng = np.random.default_rng(0)
    starts = multiply(
        from_euler(0, 0, rng.uniform(-3.1, 3.1, 40)), from_rotation_vector(rng.uniform(-0.9, 0.9, (40, 3)))
    )
    tilts = level(np.concatenate([starts, -starts]), 10, output)
    assert tilts[200:].max() < 10 and tilts[-1].max() < 0.3
    assert np.allclose(tilts[:, :40], tilts[:, 40:], atol=1)


def test_a_batch_flies_as_its_members_do_alone():
    starts = from_rotation_vector(np.array([[0.3, 0, 0], [0, -0.2, 0.1]]))
    assert np.allclose(level(starts, 1)[:, 1], level(starts[1:], 1)[:, 0])


@both_outputs
def test_a_batch_of_two_axes_flies_the_whole_loop_as_its_members_do_alone(output):
    def after_a_second(start_m):
        rig = Rig(X500, output, start_m, np.random.default_rng(0), draws=())
        steer = eight.lapping(QuadrotorControl(X500, output, rig.measure(), True), FigureEight(), centre_m, rig.dt_s)
        for time_s in np.arange(0, 1, rig.dt_s):
            rig.advance(*steer(time_s, rig.measure()))
        return rig.model.rows

    centre_m = np.array([0.0, 0.0, 10.0])
    starts_m = centre_m + np.random.default_rng(1).uniform(-1, 1, (3, 3, 3))  # swapped axes would still fit
    together = after_a_second(starts_m)
    for member in ((0, 2), (2, 1)):
        assert np.allclose(together[member], after_a_second(starts_m[member]))


def test_the_compiled_plant_is_the_stand_ins():
    quiet, torque = dataclasses.replace(X500, gyro_noise_rad_s=0), np.array([0.4, -0.3, 0.3])
    link = dataclasses.replace(ON_BOARD.link, delay_ms=0)
    rig = Rig(quiet, "torque", np.array([[0, 0, 50.0]]), np.random.default_rng(0), link)
    model = QuadrotorModel(quiet, np.array([0, 0, 50.0]), hovering=True)
    for _ in range(50):
        rig.advance(np.array([0.8]), torque[None])
        model.advance(0.8, torque, np.zeros(3), 0.004)
    assert norm(model.state.rate_rad_s) > 1 and np.allclose(rig.model.rows[0], model.rows, atol=1e-6)


@both_outputs
def test_it_beats_px4_and_the_tuned_baselines(output):
    ours, pid, indi = (errors(name, output) for name in ("actor-critic", "pid", "indi"))
    px4 = fly(
        lambda *_: Px4Cascade(X500, "rates", None),
        "rates",
        [*CASES.values()],
        dataclasses.replace(SHORT, link=ON_BOARD.link),
        [2],
    )
    for case, theirs in zip(CASES, px4.rmse_deg[0], strict=True):
        assert 2 * ours[case] < theirs
        assert ours[case] < (0.5 if "inertia" in case else 1.2) * min(pid[case], indi[case])


def test_with_body_rates_the_critic_learns_the_rate_loops_timing():
    track = {"track": CASES["track"]}
    assert 1.25 * errors("actor-critic", "rates", track)["track"] < errors("no critic", "rates", track)["track"]


def test_it_learns_a_wrong_inertia_but_not_from_gusts():
    laws = []

    def build(batch, sample_s):
        laws.append(make_law("actor-critic", X500, "torque", batch, sample_s))
        return laws[0]

    fly(
        build,
        "torque",
        [Case(tracking=True, inertia_scale=0.5), Case(tracking=True, inertia_scale=2), Case(gusty=True)],
        SHORT,
        [2],
    )
    assert laws[0].effectiveness[0, :, :2] == pytest.approx(np.array([[2, 2], [0.5, 0.5], [1, 1]]), rel=0.15)


@both_outputs
def test_random_airframes_neither_flip_nor_ring(output):
    """At 50 Hz, with airframes that ring by themselves until their effectiveness is learned: in pitch, and in yaw."""
    survival = airframes.fly_group(output, [1, 3 if output == "torque" else 77])
    assert survival.tilt_deg.max() < airframes.FLIP_DEG and survival.ringing_deg_s.max() < airframes.RINGING_DEG_S


def test_the_figure_eight_is_tracked_closer_than_px4_tracks_it():
    assert 3 * eight.rmse_cm("actor-critic", "rates", 1, [2]) < eight.rmse_cm("px4", "rates", 1, [2]) < 30


def test_the_figure_eight_starts_at_rest_and_has_its_own_derivatives():
    shape, centre = FigureEight(size_m=(3, 1.5, 0.5)), np.array([1.0, 2.0, 5.0])
    assert np.allclose(np.concatenate(figure_eight(shape, centre, 0)), [*centre, *[0] * 6], atol=1e-4)
    before, growing, after = (np.array(figure_eight(shape, centre, 2 + nudge)) for nudge in (-1e-4, 0, 1e-4))
    assert np.allclose((after - before)[:2] / 2e-4, growing[1:], atol=1e-5)
    position, velocity, acceleration = figure_eight(shape, centre, 13.5)
    rate = np.pi / 6 * np.array([1, 2, 2])
    assert np.allclose(position - centre, shape.size_m * np.sin(rate * 13.5))
    assert np.allclose(velocity, shape.size_m * rate * np.cos(rate * 13.5), atol=1e-5)
    assert np.allclose(acceleration, -(rate**2) * (position - centre), atol=1e-5)


def test_tuning_improves_on_where_it_starts(monkeypatch):
    class Sluggish(Indi):
        @dataclasses.dataclass(frozen=True)
        class Gains(Indi.Gains):
            attitude_per_s: float = 2.0
            filter_per_s: float = 5.0

    monkeypatch.setitem(LAWS, "indi", Sluggish)
    monkeypatch.setattr(tuning, "GENERATIONS", 4)
    variant = tuning.VARIANTS["indi"]
    start, tuned = (tuning.cost(variant, gains, "torque", 99).mean() for gains in ({}, tuning.tune("indi", "torque")))
    assert tuned < start - 0.2


def test_the_actuator_model_is_right_at_uneven_steps():
    model, time_s = ActuatorModel(0.016, 0.02, np.zeros(1)), 0.0
    model.command = np.ones(1)
    for step_s in (0.008, 0.008, 0.016, 0.008, 0.012):
        model.hold(step_s)
        time_s += step_s
        assert model.output[0] == pytest.approx(1 - np.exp(-max(time_s - 0.016, 0) / 0.02), abs=1e-6)
        assert model.undelayed.output[0] == pytest.approx(1 - np.exp(-time_s / 0.02))


def test_a_torque_held_from_any_moment_of_a_reversal_leaves_it_upright():
    """PX4 holds it for up to 0.3 s once the link is cut, and then its own loops have to stop the turn."""
    moments = np.arange(100, 180, 2)
    rig = Rig(X500, "torque", np.full((len(moments), 3), 1e4), np.random.default_rng(0))
    control, flying = QuadrotorControl(X500, "torque", rig.measure(), True), np.ones(len(moments), bool)
    thrust, torque, tilts = np.full(len(moments), X500.hover_thrust), np.zeros((len(moments), 3)), []
    for step in range(260):
        wanted = control.advance(rig.measure(), np.array([4.0 if step < 100 else -4.0, 0, 0]), rig.dt_s, flying, flying)
        live, state = step < moments, rig.model.state
        thrust, torque = np.where(live, wanted[0], thrust), np.where(live[:, None], wanted[1], torque)
        levelling = 0.15 * (Cascade.rate(state.attitude, IDENTITY) - state.rate_rad_s)
        rig.advance(thrust, np.where((step > moments + 30)[:, None], levelling, torque))
        tilts.append(np.degrees(tilt_rad(state.attitude)))
    assert 30 < np.max(tilts) < 55
