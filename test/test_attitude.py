import dataclasses

import numpy as np
import pytest

from uav_rl_control.attitude.actor_critic import ActorCritic, Gains, response_time_s
from uav_rl_control.attitude.delay import ActuatorModel
from uav_rl_control.attitude.reference import CommandFilter
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import IDENTITY, from_euler, from_rotation_vector
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.settings.scenario import Event, Payload
from uav_rl_control.sim.quadrotor import QuadrotorModel

X500 = load_airframe("x500")
STEP_S = 0.012  # also the delay: each command acts one step late


def fly(starts, seconds, setpoint=lambda time_s: IDENTITY, event=None, gains=None, learn=True):
    batch = starts.shape[:-1]
    model = QuadrotorModel(X500, np.full((*batch, 3), 1e4), hovering=True)
    model.state = model.state._replace(attitude=starts)
    if event:
        model.apply(event)
    law = ActorCritic(X500, "torque", batch, gains or Gains())
    reference = CommandFilter(np.broadcast_to(IDENTITY, starts.shape), response_time_s(X500, "torque"))
    torque, errors = np.zeros((*batch, 3)), []
    for step in range(round(seconds / STEP_S)):
        motors = model.allocate(np.full(batch, X500.hover_thrust), torque)
        _, _, attitude, rate = model.state
        wanted = reference.advance(setpoint(step * STEP_S), STEP_S)
        torque = law.advance(attitude, rate, wanted, np.ones(batch), STEP_S, np.full(batch, learn))
        errors.append(np.degrees(norm(law.attitude_error_rad[..., :2])))
        for _ in range(3):
            model.advance(motors, model.state.velocity_m_s, STEP_S / 3)
    return law, np.array(errors)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def test_it_levels_from_any_tilt_with_either_sign_of_the_quaternion():
    starts = from_rotation_vector(np.random.default_rng(0).uniform(-0.9, 0.9, (40, 3)))
    _, errors = fly(np.concatenate([starts, -starts]), 6)
    assert errors[-1].max() < 0.3
    assert np.allclose(errors[:, :40], errors[:, 40:])


def test_a_batch_flies_as_its_members_do_alone():
    starts = from_rotation_vector(np.array([[0.3, 0, 0], [0, -0.2, 0.1]]))
    assert np.allclose(fly(starts, 1)[1][:, 1], fly(starts[1], 1)[1])


def test_it_learns_a_payloads_torque():
    payload = Event(at_s=0, payload=Payload(mass_kg=0.3, offset_m=(0.1, 0.06, 0)))
    law, errors = fly(IDENTITY, 5, event=payload)
    frozen_law, frozen = fly(IDENTITY, 5, event=payload, learn=False)
    assert errors[-100:].max() < 0.2 < 5 < frozen[-1]
    assert law.acceleration_actor_rad_s2[0] < -5  # weight on the left rolls it left,
    assert law.acceleration_actor_rad_s2[1] > 9  # and weight ahead pitches it down
    assert not np.any(list(frozen_law.weights.values()))


@pytest.mark.parametrize("inertia_scale", [0.5, 2])
def test_the_networks_learn_a_wrong_inertia_that_the_bias_cannot(inertia_scale):
    def sway(time_s):
        return from_euler(0.15 * np.sin(1.9 * time_s) + 0.1 * np.sin(4.4 * time_s) + 0.05 * np.sin(8.8 * time_s), 0, 0)

    event = Event(at_s=0, inertia_scale=inertia_scale)
    bias_only = dataclasses.replace(Gains(), acceleration_actor_learning_per_s=0, rate_actor_critic_rad_s2=0)
    assert rms(fly(IDENTITY, 10, sway, event)[1][200:]) < 0.5 * rms(fly(IDENTITY, 10, sway, event, bias_only)[1][200:])


def test_the_actuator_model_is_right_at_uneven_steps():
    model, time_s = ActuatorModel(0.016, 0.02, np.zeros(1)), 0.0
    model.command = np.ones(1)
    for step_s in (0.008, 0.008, 0.016, 0.008, 0.012):
        model.advance(step_s)
        time_s += step_s
        assert model.output[0] == pytest.approx(1 - np.exp(-max(time_s - 0.016, 0) / 0.02), abs=1e-6)
