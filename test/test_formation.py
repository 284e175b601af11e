import dataclasses
import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from uav_rl_control.bench.formation_flights import Case, fly
from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.episodes import draw_starts
from uav_rl_control.formation.guidance import Guidance
from uav_rl_control.formation.layers import layers_m
from uav_rl_control.formation.paper import PaperScheme
from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.formation.separation import keep_apart
from uav_rl_control.formation.slots import assign, cheapest_matching, slots_m
from uav_rl_control.formation.state import Aircraft, Relative, Situation, relative, reward
from uav_rl_control.formation.tracks import Own, Track, caught_up
from uav_rl_control.settings.airframe import RollResponse, load_airframe
from uav_rl_control.settings.model_file import load_model
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.conditions import airframe_model, paper_model
from uav_rl_control.training.formation_env import score_on_paper, training_episodes

PLANE, BAND = load_airframe("rc_cessna"), (40.0, 60.0)
NETWORK = QNetwork(load_model("formation"), "dqn", PLANE, BAND)


def track(position, velocity=15, roll=0, height=0, error=0, age=0):
    rest = roll, np.nan, height, 0, error, error, age
    return Track(*np.array([[position], [velocity]], complex), *np.array(rest, float)[:, None])


def test_the_state_is_in_the_leaders_frame():
    northbound = Aircraft(*np.array([10, 10, np.pi / 2, 0.1, 15]))
    state = relative(northbound, Aircraft(*np.array([7, 14, -np.pi * 0.75, 0.2, 14])), np.array(np.nan))
    assert state == pytest.approx((0.75 * np.pi, 0.1, 0.2, 0.1, 4, 3, 15, 14))


@pytest.mark.parametrize(
    ("distance", "heading", "cost"), [(50, 0, 0), (50, np.pi / 2, 20), (70, 0, 10), (30, np.pi, 80 / 3)]
)
def test_the_reward_is_eq_7(distance, heading, cost):
    assert reward(Relative(*np.array([heading, 0, 0, 0, distance, 0, 15, 15])), BAND) == pytest.approx(-cost)


@pytest.mark.parametrize(("left_m", "roll_deg", "commanded"), [(80, 3, 13), (-80, -15, -20), (20, 0, -10), (50, 7, 7)])
def test_the_paper_imitates_a_turn_towards_the_band_by_a_step_from_its_own_roll(left_m, roll_deg, commanded):
    scheme = PaperScheme(PLANE, BAND)
    seen = Situation(Relative(*np.array([0, 0, np.radians(roll_deg), 0, 0, left_m, 15, 15])), *np.ones(7))
    assert np.degrees(scheme.command(scheme.imitation(seen), seen).roll_rad) == pytest.approx(commanded)


def test_left_and_right_are_flown_alike():
    episodes = training_episodes("dqn", PLANE, BAND, np.random.default_rng(0), 1, 200)
    episodes.step(NETWORK.decide(episodes.observe()))
    seen = episodes.observe()
    state = Relative(*(sign * each for sign, each in zip([-1, -1, -1, -1, 1, -1, 1, 1], seen.state, strict=True)))
    mirrored = NETWORK.decide(seen._replace(state=state, around_m=-seen.around_m))
    assert np.allclose(mirrored, np.array(NETWORK.decide(seen)) * [[[-1]], [[1]]])


@pytest.mark.parametrize(
    ("start", "followers", "near", "far", "apart"), [("join", 4, 20, 100, 20), ("spaced", 32, 40, 150, 30)]
)
def test_followers_start_apart(start, followers, near, far, apart):
    places, _ = draw_starts(np.random.default_rng(0), [start], followers, 50)
    assert (np.abs(places[:, None] - places) + 99 * np.eye(followers)[..., None]).min() >= apart
    assert near <= np.abs(places).min() < np.abs(places).max() <= far


def test_an_old_report_is_carried_round_its_turn_and_down_the_wind():
    radius = 15**2 / 9.81 / np.tan(0.3)
    position, air = caught_up(track(0, 15 + 2j, 0.3, age=(quarter_s := np.pi / 2 * radius / 15)), np.array(2j))
    assert (position, air) == pytest.approx((radius * (1 - 1j) + 2j * quarter_s, -15j))


def test_the_matching_is_the_cheapest():
    rng = np.random.default_rng(0)
    for rows, spare in itertools.product((1, 2, 7, 32), (0, 1, 9)):
        costs = rng.integers(20, size=(rows, rows + spare)).astype(float)
        columns = cheapest_matching(costs)
        assert len(set(columns)) == rows
        assert costs[range(rows), columns].sum() == costs[linear_sum_assignment(costs)].sum()


@pytest.mark.parametrize("shape", ["ring", "line", "v"])
@pytest.mark.parametrize("followers", [1, 5, 12, 32])
def test_slots_are_apart_filled_from_the_inside_and_reached_without_crossing(shape, followers):
    slots = slots_m(shape, followers, 50, 25)
    assert (np.abs(slots[:, None] - slots) + 99 * np.eye(len(slots))).min() >= 25 - 1e-9
    for places in draw_starts(np.random.default_rng(followers), ["spaced"], followers, 5)[0].T:
        ends = slots[assign(places, slots)]
        assert np.sort(np.abs(ends)) == pytest.approx(np.abs(slots[:followers]))
        sides = [((points - places[:, None]) / (ends - places)[:, None]).imag for points in (places, ends)]
        straddles = sides[0] * sides[1] < -1e-9
        assert not (straddles & straddles.T).any()


@pytest.mark.parametrize(("followers", "apart_m"), [(2, 50), (6, 50), (7, 25.9)])
def test_a_ring_with_room_leaves_every_other_slot_out(followers, apart_m):
    slots = slots_m("ring", followers, 50, 25)
    assert abs(slots[1] - slots[0]) == pytest.approx(apart_m, abs=0.1)


def test_layers_widen_around_the_aircraft_that_is_unsure_until_the_room_ends():
    assert layers_m(np.array([0.5, 0.5, 0.5, 0.5]), 15) == pytest.approx([15, 30, 45])
    assert layers_m(np.array([0.5, 0.5, 4, 0.5]), 15) == pytest.approx([15, 36, 57])
    assert layers_m(np.array([0.5, 0.5, 4, 0.5]), 15, room_m=51) == pytest.approx([15, 33, 51])


def filtered(leader, neighbour):
    own = Own(track(0), np.array([15 + 0j]), np.array([0.52]), np.array([2.0]), np.zeros(1))
    others = Track(*map(np.array, zip(leader, neighbour, strict=True)))
    command, overridden = keep_apart(Command(np.zeros(1), np.full(1, 15.0)), own, others, np.zeros(1), PLANE)
    return np.sign(command.roll_rad[0]), overridden[0]


@pytest.mark.parametrize(
    ("other", "turns"),
    [
        (track(60 + 3j, -15), "right"),
        (track(60 - 3j, -15), "left"),
        (track(60 + 3j, -15, height=30), ""),
        (track(60 + 3j, -15, height=30, error=10), "right"),
        (track(24j), ""),
        (track(24j, error=5), "right"),
        (track(24j - 45, age=3), "right"),
    ],
    ids=["head-on", "mirrored", "two layers up", "unsure of its height", "abreast", "unsure abreast", "stale abreast"],
)
def test_the_filter_turns_away_only_from_a_threat(other, turns):
    assert filtered(track(500j), other) == ({"right": 1, "left": -1, "": 0}[turns], bool(turns))


def test_the_leader_gives_no_way_and_so_is_given_more_room():
    assert filtered(track(24j), track(500j)) == (1, True) and filtered(track(26j), track(500j)) == (0, False)


def test_with_no_layers_it_is_the_filter_that_keeps_eight_apart():
    case = Case(airframe_model(PLANE), "spaced", 8, layered=False)
    bare, filtered = (fly(Guidance(PLANE, BAND, NETWORK, each), case, [1], 40) for each in (False, True))
    assert bare.separation_m.min() < 3 and filtered.separation_m.min() > 10
    assert not bare.overridden.any() and 0 < filtered.overridden.mean() < 0.5


def test_the_shipped_networks_earn_their_targets():
    paper = QNetwork(load_model("formation_paper"), "paper", PLANE, BAND)
    assert score_on_paper(paper.decide, PLANE, BAND, "join", [1], 1000)["reward"] > -7.5
    flown = fly(Guidance(PLANE, BAND, NETWORK), Case(paper_model(PLANE), "join"), [1], 300)
    assert flown.reward.mean() > -3.5 and flown.in_band.mean() > 0.97


@pytest.mark.parametrize(
    ("controller", "changes", "band", "says"),
    [
        ("dqn", {"trim_airspeed_m_s": 18}, BAND, "trim_airspeed_m_s from 13.5 to 16.5, but rc_cessna has 18"),
        ("dqn", {"roll_by_lateral": RollResponse(frequency_rad_s=2, damping=1, delay_s=0)}, BAND, "frequency_rad_s"),
        ("dqn", {}, (60, 80), "band_m: is"),
        ("paper", {}, BAND, "controller: is 'dqn'"),
    ],
)
def test_a_model_is_refused_outside_what_it_was_trained_for(controller, changes, band, says):
    with pytest.raises(InputError, match=says):
        QNetwork(load_model("formation"), controller, dataclasses.replace(PLANE, **changes), band)
