import numpy as np
import pytest

from uav_rl_control.avoidance.barrier import BarrierGains
from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.obstacles import Field
from uav_rl_control.cli.main import main
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.settings.model_file import load_model
from uav_rl_control.settings.obstacles import Obstacle, Sway

SOLIDS = Field(
    [
        Obstacle(shape="sphere", center_m=(0, 0, 0), radius_m=3),
        Obstacle(shape="cylinder", base_m=(0, 0, 0), radius_m=3, height_m=4),
        Obstacle(shape="cone", base_m=(0, 0, 0), radius_m=3, height_m=4),
    ]
).at(0)


@pytest.mark.parametrize(
    ("point", "distances"),
    [
        ((5, 0, 0), (2, 2, 2)),
        ((0, 0, 6), (3, 2, 2)),
        ((0, 3, 4), (2, 0, 2.4)),
        ((0, 0, 1), (-2, -1, -1)),
        ((0, 0, 3), (0, -1, -0.6)),
        ((0, 6, -4), (52**0.5 - 3, 5, 5)),
    ],
)
def test_distances_to_each_shape(point, distances):
    assert SOLIDS.surface(np.array(point, dtype=float))[0] == pytest.approx(distances)


def test_the_normal_is_the_distances_gradient():
    points = np.random.default_rng(0).uniform(-6, 6, (500, 3))
    distance, normal = SOLIDS.surface(points)
    slopes = np.stack([(SOLIDS.surface(points + 1e-7 * axis)[0] - distance) / 1e-7 for axis in np.eye(3)], axis=-1)
    assert norm(slopes - normal).max() < 1e-3


def test_an_obstacle_waits_then_drifts_and_sways():
    sway = Sway(amplitude_m=(0, 2, 0), rate_rad_s=(0, 0.5, 0), phase_rad=(0, np.pi / 2, 0))
    field = Field([Obstacle(shape="sphere", center_m=(0, 0, 5), radius_m=1, velocity_m_s=(1, 0, 0), sway=sway)])
    assert field.at(-np.inf).position_m[0] == pytest.approx([0, 2, 5])
    assert not field.at(-1).velocity_m_s.any()
    assert field.at(np.pi).position_m[0] == pytest.approx([np.pi, 0, 5])
    assert field.at(np.pi).velocity_m_s[0] == pytest.approx([1, -1, 0])


def test_the_shipped_critic_fears_what_is_near_and_closing_and_knows_its_slope():
    critic, here = CollisionCritic.from_model(load_model("avoidance")), np.array([[2.0], [1.5], [1.5]])
    risk, slope = critic.evaluate(*here)
    slopes = np.ravel([(critic.risk(*(here + 1e-6 * axis[:, None])) - risk) / 1e-6 for axis in np.eye(3)])
    assert np.sign(slopes).tolist() == [-1, 1, -1]
    assert slope == pytest.approx(slopes[2], abs=1e-4)


def test_the_barrier_alone_keeps_its_margin_and_training_widens_it(tmp_path):
    assert main(["train", "avoidance", "--episodes", "60", "--out", str(tmp_path / "critic.npz")]) == 0
    model = load_model(str(tmp_path / "critic.npz"))
    untrained, *_, trained = model.arrays["learning_curve"]
    assert untrained == pytest.approx([0, 1, BarrierGains().margin_m], abs=0.1)
    assert trained[2] > 2.5 * untrained[2]
    assert model.about["scores"]["collided"] == 0
