import numpy as np
import pytest

from uav_rl_control.avoidance.barrier import Barrier, BarrierGains
from uav_rl_control.avoidance.critic import WEIGHTS, CollisionCritic
from uav_rl_control.avoidance.encounter import shortlist
from uav_rl_control.avoidance.guidance import Guidance
from uav_rl_control.avoidance.limits import Airspace
from uav_rl_control.avoidance.obstacles import CYLINDER, SPHERE, Field, Obstacles
from uav_rl_control.avoidance.steering import CriticSteering
from uav_rl_control.cli.main import main
from uav_rl_control.geometry.arrays import norm, unit
from uav_rl_control.settings.model_file import load_model
from uav_rl_control.settings.obstacles import Obstacle, Sway
from uav_rl_control.settings.schema import SettingError, parse
from uav_rl_control.sim.crossing import PointMass
from uav_rl_control.sim.rays import cast
from uav_rl_control.sim.scenes import START_M, Stream, moving_scenes, static_scenes

CRITIC = CollisionCritic.from_model(load_model("avoidance"))
UNTRAINED = CollisionCritic(np.zeros(WEIGHTS))
SOLIDS = Field(
    [
        Obstacle(shape="sphere", center_m=(0, 0, 0), radius_m=3),
        Obstacle(shape="cylinder", base_m=(0, 0, 0), radius_m=3, height_m=4),
        Obstacle(shape="cone", base_m=(0, 0, 0), radius_m=3, height_m=4),
        Obstacle(shape="box", center_m=(0, 0, 2), size_m=(2, 6, 4), yaw_deg=90),
    ]
).at(0)


@pytest.mark.parametrize(
    ("point", "distances"),
    [
        ((5, 0, 0), (2, 2, 2, 2)),
        ((0, 0, 6), (3, 2, 2, 2)),
        ((0, 3, 4), (2, 0, 2.4, 2)),
        ((0, 0, 1), (-2, -1, -1, -1)),
        ((0, 0, 3), (0, -1, -0.6, -1)),
        ((0, 6, -4), (52**0.5 - 3, 5, 5, 41**0.5)),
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
    critic, here = CRITIC, np.array([[2.0], [1.5], [1.5]])
    risk, slope = critic.evaluate(*here)
    slopes = np.ravel([(critic.risk(*(here + 1e-6 * axis[:, None])) - risk) / 1e-6 for axis in np.eye(3)])
    assert np.sign(slopes).tolist() == [-1, 1, -1]
    assert slope == pytest.approx(slopes[2], abs=1e-4)


def test_the_barrier_alone_keeps_its_margin_and_training_widens_it(tmp_path):
    assert main(["train", "avoidance", "--episodes", "80", "--out", str(tmp_path / "critic.npz")]) == 0
    model = load_model(str(tmp_path / "critic.npz"))
    untrained, *_, trained = model.arrays["learning_curve"]
    assert untrained == pytest.approx([0, 1, BarrierGains().margin_m], abs=0.1)
    assert trained[2] > 2 * untrained[2]
    assert model.about["scores"]["collided"] == 0


def test_a_ray_stops_where_the_distance_first_reaches_zero():
    rng = np.random.default_rng(0)
    for index in range(4):
        solid = SOLIDS.pick([index])._replace(position_m=np.array([[0.0, 0, 10]]))
        for origin in solid.position_m + 7 * unit(rng.normal(size=(4, 3))):
            rays = unit(solid.position_m + rng.uniform(-4, 4, (50, 3)) - origin)
            ranges = cast(solid, origin, rays)
            ends = origin + rays[ranges < 50] * ranges[ranges < 50, None]
            assert np.minimum(abs(solid.surface(ends)[0][:, 0]), abs(ends[:, 2])).max() < 1e-6
            before = origin + rays * np.linspace(0, 0.999, 100)[:, None, None] * np.minimum(ranges, 20)[:, None]
            assert solid.surface(before)[0].min() > 0


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"center_m": [0, 0, 0]}, "size_m: missing"),
        ({"center_m": [0, 0, 0], "base_m": [0, 0, 0], "size_m": [1, 1, 1]}, "center_m: not used"),
        ({"base_m": [0, 0, 0], "size_m": [1, 1, 1], "radius_m": 1}, "radius_m: not used"),
    ],
)
def test_a_box_takes_a_place_and_a_size(keys, says):
    with pytest.raises(SettingError, match=says):
        parse(Obstacle, {"shape": "box", **keys})


def test_scenes_keep_to_their_definition_and_their_streams():
    static, moving = static_scenes(Stream.SCORING.rng(0), 200), moving_scenes(Stream.SCORING.rng(0), 200)
    still = static.field.at(0)
    assert min(still.surface(START_M)[0].min(), still.surface(static.goal_m)[0].min()) >= 1.5
    assert moving.field.at(0).surface(START_M)[0].min() >= 3
    line = START_M + np.linspace(0, 1, 100)[:, None, None] * (static.goal_m - START_M)
    assert (still.surface(line)[0].min(axis=(0, 2)) < 0).all()
    assert len({each.rng(0).random() for each in Stream}) == len(Stream)


def test_the_filter_changes_only_what_is_unsafe_and_splits_a_conflict():
    normals = np.array([[[1.0, 0, 0], [-1.0, 0, 0]]] * 3)
    fence = Barrier(normals, np.array([[-1.0, -1], [2, -3], [1, 1]]), np.full(3, 6.0))
    assert fence.filter(np.array([[0.5, 1, 0]] * 3)) == pytest.approx(np.array([[0.5, 1, 0], [2, 1, 0], [0, 1, 0]]))


def fly(obstacles, goal_m, critic=CRITIC, speed_m_s=2, seconds=50, airspace=None, vehicle=PointMass.vehicle, load=0):
    """A point mass with perfect tracks, so that nothing but the code breaks a symmetry."""
    plant, goal_m, field = PointMass(np.array([0.0, 0, 3])), np.array(goal_m, dtype=float), Field(obstacles)
    guidance = Guidance(CriticSteering(critic), vehicle, plant.state.velocity_m_s)
    guidance.equip(np.array([0.0, 0, -load]), 5.0)
    path, clearances = [], []
    for step in range(round(seconds / plant.dt_s)):
        (position, velocity, *_), truth = plant.state, field.at(step * plant.dt_s)
        clearance = truth.surface(position)[0] - vehicle.hull_m
        path.append(position)
        clearances.append(clearance.min(initial=np.inf))
        if norm(goal_m - position) < 0.3 or guidance.wayfinder.lost:
            break
        guidance.observe(truth.pick(clearance < 5), position, velocity, airspace or Airspace(0.7))
        guidance.plan(position, goal_m, plant.dt_s)
        plant.advance(guidance.acceleration(goal_m - position, velocity, speed_m_s, plant.dt_s))
    return np.array(path), min(clearances), guidance


def wall(east, north, length, width, height=30):
    return Obstacle(shape="box", base_m=(east, north, 0), size_m=(length, width, height))


YARD = [wall(7, 0, 0.2, 8), wall(4, 4, 6, 0.2), wall(4, -4, 6, 0.2)]
ONCOMING = Obstacle(shape="sphere", center_m=(14, 0, 3), radius_m=1.5, velocity_m_s=(-2, 0, 0))


@pytest.mark.parametrize("critic", [CRITIC, UNTRAINED], ids=["trained", "untrained"])
@pytest.mark.parametrize(
    "obstacles",
    [
        pytest.param([Obstacle(shape="sphere", center_m=(6, 0, 3), radius_m=2)], id="sphere"),
        pytest.param([ONCOMING], id="oncoming"),
        pytest.param([wall(6, 0, 0.2, 12)], id="wall"),
        pytest.param(YARD, id="yard"),
        pytest.param([wall(6, -17, 0.2, 40), wall(6, 25, 0.2, 40)], id="doorway"),
    ],
)
def test_it_gets_past_what_is_exactly_in_its_way(obstacles, critic):
    path, clearance, _ = fly(obstacles, (12, 0, 3), critic)
    assert norm(path[-1] - [12, 0, 3]) < 0.3
    assert clearance > 0.2


def test_it_knows_when_it_is_shut_in():
    path, clearance, guidance = fly(
        [wall(2, 0, 0.2, 4), wall(-2, 0, 0.2, 4), wall(0, 2, 4, 0.2), wall(0, -2, 4, 0.2)], (12, 0, 3)
    )
    assert guidance.wayfinder.lost and clearance > 0.2 and len(path) < 250


@pytest.mark.parametrize("ceiling_m", [4.5, 20])
def test_a_detour_goes_over_a_wall_only_if_the_ceiling_allows(ceiling_m):
    path, _, guidance = fly(
        [wall(4, 0, 0.2, 100, 5)], (8, 0, 3), airspace=Airspace(0.7, ceiling_m, 6.0 if ceiling_m < 5 else 50)
    )
    assert guidance.wayfinder.lost == (ceiling_m < 5) == (path[-1, 0] < 4)
    assert path[:, 2].max() < ceiling_m + 0.05


def test_asked_for_any_speed_it_can_stop_at_a_wall():
    path, clearance, _ = fly([wall(25, 0, 1, 100)], (40, 0, 3), UNTRAINED, speed_m_s=10, seconds=10)
    assert 3.9 < norm(np.diff(path, axis=0)).max() / PointMass.dt_s < 4.7
    assert 0.25 < clearance < 0.5


def test_a_load_lowers_the_speed_and_brakes_a_descent_sooner():
    calm, loaded = (fly([], (0, 0, -20), seconds=4, load=load) for load in (0, 4.5))
    assert loaded[2].safe_speed_m_s < 0.95 * calm[2].safe_speed_m_s
    assert 0.65 < calm[0][:, 2].min() < 0.8
    assert loaded[0][45, 2] > calm[0][45, 2] + 0.2


def test_an_old_track_is_given_more_room():
    def correction(age_s):
        guidance = Guidance(CriticSteering(UNTRAINED), PointMass.vehicle, np.zeros(3))
        track = Obstacles.round(SPHERE, np.array([[3.0, 0, 3]]), 1.0)
        track = track._replace(age_s=np.array([age_s]), velocity_m_s=np.array([[0, 0.5, 0]]))
        guidance.observe(track, np.array([0.0, 0, 3]), np.array([0.5, 0, 0]), Airspace())
        return float(norm(guidance.guard(np.array([1.0, 0, 0]), np.zeros(3)) - [1, 0, 0]))

    assert correction(0.0) == 0 < 1 < correction(1.0)


def test_the_shortlist_keeps_the_nearest_and_what_is_coming():
    places = unit(np.random.default_rng(0).normal(size=(1000, 3))) * np.linspace(2, 3, 1000)[:, None]
    places[-1] = 2.5 * places[0]
    crowd = Obstacles.round(np.arange(1000) % 2 * CYLINDER, places, 0.1, 0.1)
    crowd.velocity_m_s[-1] = -places[0]
    kept = shortlist(crowd, np.zeros(3), np.zeros(3), 5.0)
    assert len(kept.shape) < 200 and kept.moving.sum() == 1
    assert kept.surface(np.zeros(3))[0].min() == crowd.surface(np.zeros(3))[0].min()
