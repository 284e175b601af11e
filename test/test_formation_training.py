import dataclasses

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from scipy.integrate import solve_ivp
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from uav_rl_control.cli.main import main
from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.settings.model_file import load_model
from uav_rl_control.settings.training import PAPER, FormationTraining
from uav_rl_control.sim.conditions import Conditions
from uav_rl_control.sim.flock import Flock
from uav_rl_control.sim.flock_radio import FlockRadio
from uav_rl_control.training import supervise
from uav_rl_control.training.dqn import Training
from uav_rl_control.training.formation_env import score_on_paper
from uav_rl_control.training.learner import Learner, Recipe

PLANE, BAND = load_airframe("rc_cessna"), (40.0, 60.0)
ID = "uav_rl_control.training.gym_env:Formation-v0"
TINY = ["--episodes", "32", "--at-once", "8", "--width", "8", "--batch", "8", "--updates", "2", "--replay", "700"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA"))]


@pytest.mark.parametrize("damping", [0.6, 1.0, 1.4])
def test_the_flock_follows_eq_1(damping):
    conditions = Conditions(roll_damping=damping, roll_delay_s=0.15, gust_m_s=0.0, noise=0.0)
    flock, held = Flock(conditions, np.random.default_rng(0), ["join"], (1, 1), 50), 0.0

    def state():
        place = flock.position_m[1, 0]
        return [place.real, place.imag, flock.yaw_rad[1, 0], flock.airspeed_m_s[1, 0], flock.roll_rad[1, 0]]

    def slope(time_s, now, held, roll_command, airspeed_command):
        _, _, yaw, speed, roll, rate = now
        pull = 25 * ((held if time_s < 0.15 else roll_command) - roll) - 10 * damping * rate
        turn = -9.81 * np.tan(roll) / speed
        return speed * np.cos(yaw), speed * np.sin(yaw), turn, (airspeed_command - speed) / 5, rate, pull

    exact = [*state(), 0.0]
    for command in [(0.3, 18), (-0.3, 18), (0.1, 12), (0.1, 12)]:
        flock.step(Command(*np.reshape(command, (2, 1, 1))))
        exact, held = solve_ivp(slope, (0, 1), exact, args=(held, *command), rtol=1e-9).y[:, -1], command[0]
        assert state() == pytest.approx(exact[:5], abs=0.03)
        assert state()[4] == pytest.approx(exact[4], abs=1e-4)


def test_the_flocks_radio_gives_what_was_true_as_long_ago_as_it_says():
    conditions, rng = Conditions(link_delay_s=0.3, link_loss=0.2, shares_command=0.0), np.random.default_rng(0)
    flock = Flock(conditions, rng, ["join"], (1, 2000), 50)
    radio, paths = FlockRadio(flock, rng, 1, flock.measure().track), []
    for _ in range(3):
        flock.step(Command(np.zeros((1, 2000)), np.full((1, 2000), 15.0)))
        radio.listen(flock.measure().track)
        paths.append(flock.path_m()[:, 0])
    age_s = radio.heard.age_s[0, 0]
    assert (age_s.min(), np.mean(age_s > 0.35)) == pytest.approx((0.3, 0.2), abs=0.03)
    then = np.concatenate(paths)[-1 - np.rint(10 * age_s).astype(int), np.arange(2000)]
    assert np.array_equal(radio.heard.position_m[0, 0], then) and np.isnan(radio.heard.command_rad).all()


@pytest.mark.parametrize("device", DEVICES)
def test_the_written_out_updates_are_those_of_autograd_and_adam(device):
    def rngs():
        return [np.random.default_rng(seed) for seed in (0, 1)]

    learner, rng = (
        Learner(Recipe(4, 8, (3, 2), 50, 16, 3, 0.9, 0.5, 0.4, False), rngs(), device),
        np.random.default_rng(2),
    )
    (states, successors), rewards = rng.normal(size=(2, 2, 50, 4)), rng.normal(size=(2, 50))
    learner.remember(states, actions := rng.integers(6, size=(2, 50)), rewards, successors)
    target = [torch.tensor(part) for layer in learner.layers(1) for part in layer]
    online = [part.clone().requires_grad_() for part in target]

    def values(parts, inputs):
        out = ((torch.tensor(inputs) @ parts[0] + parts[1]).relu() @ parts[2] + parts[3]).relu() @ parts[4] + parts[5]
        return (out[:, :3, None] + out[:, None, 3:]).flatten(1)

    adam, ours, theirs = torch.optim.Adam(online, 0.01), rngs(), rngs()[1]
    for _ in range(3):
        learner.learn(ours, 0.01)
        for picks in theirs.integers(50, size=48).reshape(3, 16):
            before, taken = values(target, states[1, picks]), (range(16), actions[1, picks])
            wanted = torch.tensor(rewards[1, picks]) + 0.9 * values(target, successors[1, picks]).amax(1)
            wanted += 0.4 * (before[taken] - before.amax(1))
            adam.zero_grad()
            torch.nn.functional.huber_loss(values(online, states[1, picks])[taken], wanted, "sum", 0.5).backward()
            adam.step()
    for found, expected in zip((part for layer in learner.layers(1) for part in layer), online, strict=True):
        assert found == pytest.approx(expected.detach().numpy(), abs=1e-4)


def test_the_papers_schedule():
    training, seen = Training(PAPER, PLANE, BAND), []
    for episodes in (0, 500, 1000, 5000, 10_000, 49_950):
        training.round = (200 + episodes) // PAPER.at_once
        seen.append((training.epsilon, training.target_period))
    assert np.allclose(seen, [(1, 1000), (0.955, 5500), (0.91, 10_000), (0.55, 10_000), (0.1, 10_000), (0.1, 10_000)])
    assert training.rounds * PAPER.at_once == 50_200
    model = load_model("formation_paper")
    assert model.about["training"] == dataclasses.asdict(PAPER)
    assert [model.arrays[f"weight_{layer}"].shape for layer in range(3)] == [(6, 40), (40, 40), (40, 3)]


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns(device):
    settings = FormationTraining(episodes=3000, at_once=128, width=48, batch=128, updates=4)
    training = Training(settings, PLANE, BAND, device)
    untrained, (trained,) = training.model(0, scored=False), supervise.train([training])
    before = score_on_paper(QNetwork(untrained, "dqn", PLANE, BAND).decide, PLANE, BAND, "join", [1], 100)
    assert before["in_band"] < 0.3 < 0.7 < trained.about["scores"]["join"]["in_band"]


@pytest.mark.parametrize("device", DEVICES)
def test_an_interrupted_run_resumes_exactly_whatever_the_workers(tmp_path, monkeypatch, capsys, device):
    def train(name, *more):
        return main(
            ["train", "formation", *TINY, "--seeds", "3", "--device", device, "--out", str(tmp_path / name), *more]
        )

    def interrupt(self):
        if self.round == 2:
            raise KeyboardInterrupt
        advance(self)

    advance, curves = Training.advance, ("--logdir", str(tmp_path / "curves"), "--workers", "1")
    monkeypatch.setattr(supervise, "CHECKPOINT_S", 0.0)
    monkeypatch.setattr(supervise, "_SAVING_SHARE", np.inf)
    with monkeypatch.context() as patch:
        patch.setattr(Training, "advance", interrupt)
        assert train("cut.npz", *curves) == 130
    assert train("cut.npz") == train("cut.npz", "--resume", "--discount", "0.5") == 2
    said = capsys.readouterr().err
    assert "go on with --resume" in said and "discount: was 0.95" in said
    assert train("cut.npz", "--resume", *curves) == train("whole.npz", "--workers", "2") == 0
    cut, whole, other = (load_model(str(tmp_path / f"{name}.npz")) for name in ("cut_1", "whole_1", "whole_0"))
    assert cut.about == whole.about and all(np.array_equal(cut.arrays[key], whole.arrays[key]) for key in cut.arrays)
    assert not np.allclose(whole.arrays["weight_0"], other.arrays["weight_0"], atol=0.01)
    logged = EventAccumulator(str(tmp_path / "curves" / "seed_1")).Reload().Scalars("reward")
    assert [(each.step, each.value) for each in logged] == pytest.approx(whole.arrays["learning_curve"], abs=1e-3)
    assert not list(tmp_path.glob("*.checkpoint")) and train("whole.npz") == 2


def test_a_model_is_trained_for_another_plane(tmp_path, real_airframe):
    speeds = {"min_airspeed_m_s": 17, "trim_airspeed_m_s": 24, "max_airspeed_m_s": 31}
    vehicle, out = real_airframe("rc_cessna", **speeds), str(tmp_path / "mine.npz")
    assert main(["train", "formation", *TINY, "--vehicle", vehicle, "--out", out]) == 0
    assert load_model(out).about["ranges"]["cruise_m_s"] == [19, 29]
    QNetwork(load_model(out), "dqn", load_airframe(vehicle), BAND)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("controller", ["dqn", "paper"])
def test_the_environments_pass_gymnasiums_checks_and_agree(controller):
    single, vector = gymnasium.make(ID, controller=controller), gymnasium.make_vec(ID, 1, controller=controller)
    check_env(single.unwrapped)
    assert np.array_equal(single.reset(seed=3)[0], vector.reset(seed=3)[0][0])
    for step in range(1, 61):
        one, many = single.step(step % 3), vector.step([step % 3])
        assert np.array_equal(one[0], many[0][0]) and one[1:4] == (many[1][0], False, step == 60)
    vector = gymnasium.make_vec(ID, 64, controller=controller)
    vector.reset(seed=0)
    for step in range(1, 63):
        observations, rewards, terminated, truncated, _ = vector.step(vector.action_space.sample())
        assert observations in vector.observation_space and not terminated.any()
        assert (truncated == (step == 60)).all() and (rewards == 0).all() == (step == 61)


def test_one_command_draws_the_papers_figures(tmp_path):
    assert main(["figures", "--out", str(tmp_path)]) == 0
    text = (tmp_path / "figures.html").read_text(encoding="utf-8")
    assert all(f"Figure {number}" in text for number in ("6", "7a", "7b", "8", "9", "10"))
    assert main(["figures", "--out", str(tmp_path)]) == 2
