import numpy as np
import pytest

from uav_rl_control.cli.main import main
from uav_rl_control.formation.episodes import draw_formation
from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.formation.state import Aircraft, Relative, relative, reward
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.settings.model_file import load_model
from uav_rl_control.training.formation_env import FormationEnv, score

PLANE, BAND = load_airframe("rc_cessna"), (40.0, 60.0)
NETWORK = QNetwork(load_model("formation"), PLANE, BAND)


def test_the_state_is_in_the_leaders_frame():
    northbound = Aircraft(*np.array([10, 10, np.pi / 2, 0.1, 15]))
    state = relative(northbound, Aircraft(*np.array([7, 14, -np.pi * 0.75, 0.2, 14])), np.array(np.nan))
    assert state == pytest.approx((0.75 * np.pi, 0.1, 0.2, 0.1, 4, 3, 15, 14))


@pytest.mark.parametrize(
    ("distance", "heading", "cost"), [(50, 0, 0), (50, np.pi / 2, 20), (70, 0, 10), (30, np.pi, 80 / 3)]
)
def test_the_reward_is_eq_7(distance, heading, cost):
    assert reward(Relative(*np.array([heading, 0, 0, 0, distance, 0, 15, 15])), BAND) == pytest.approx(-cost)


def test_left_and_right_are_flown_alike():
    env = FormationEnv(PLANE, np.random.default_rng(0), 200, "wide", varied=True)
    env.step(NETWORK.decide(env.state))
    mirrored = Relative(*(np.array(env.state) * np.array([-1, -1, -1, -1, 1, -1, 1, 1])[:, None]))
    assert np.allclose(NETWORK.decide(mirrored), np.array(NETWORK.decide(env.state)) * [[-1], [1]])


def test_followers_start_apart():
    for seed in range(50):
        positions, _ = draw_formation(np.random.default_rng(seed), "join", 4)
        assert (norm(positions[:, None] - positions) + 99 * np.eye(4)).min() >= 20
        assert ((norm(positions) >= 20) & (norm(positions) <= 100)).all()


def test_the_shipped_network_holds_the_band_in_the_air_it_was_not_promised():
    env = FormationEnv(PLANE, np.random.default_rng(1), 500, "join", varied=True)
    assert score(NETWORK.decide, env, BAND)["in_band"] > 0.9


def test_training_learns_and_repeats(tmp_path):
    def train(name, episodes):
        assert main(["train", "formation", "--episodes", str(episodes), "--out", str(tmp_path / name)]) == 0
        return load_model(str(tmp_path / name))

    brief, again, longer = train("brief.npz", 128), train("again.npz", 128), train("longer.npz", 8000)
    assert np.array_equal(brief.arrays["weight_0"], again.arrays["weight_0"])
    assert brief.about["scores"]["dqn"]["in_band"] < 0.5 < 0.7 < longer.about["scores"]["dqn"]["in_band"]
    assert main(["train", "formation", "--out", str(tmp_path / "brief.npz")]) == 2
