"""Slots, the radio and the fallbacks, through the pilots and the stand-in."""

import dataclasses
import math
import socket

import numpy as np
import pytest
import yaml

from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight import radio
from uav_rl_control.flight.messages import pack_table
from uav_rl_control.flight.status import Phase
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.flight.virtual_leader import VirtualLeader
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.launching.vehicle import plan_vehicle
from uav_rl_control.px4.constants import Mode
from uav_rl_control.settings.launch import VehicleOptions
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.delayed import Delayed
from uav_rl_control.sim.lockstep import AUTOSTART
from uav_rl_control.sim.radio import Ether

STRAIGHT = {"roll_deg": [[0, 0]]}
FIELD = {"latitude_deg": 51.5, "longitude_deg": -1.25, "altitude_m": 80}


def offsets(flight):
    places = np.array(flight.path[-1])
    return places[1:, :2] - places[0, :2]


def heights(flight):
    return np.array(flight.path[-1])[:, 2]


def phases(flight):
    return [pilot.phase for pilot in flight.pilots[1:]]


def test_the_shape_changes_in_flight_and_a_follower_leaves_and_rejoins(mission):
    orders = [{"at_s": 1, "shape": "v"}, {"at_s": 50, "leave": 2}]
    flight = Trial(mission("formation", start="hold", leader=STRAIGHT, orders=orders, duration_s=200)).wait(50)
    assert np.array(sorted(offsets(flight).tolist(), key=lambda each: each[1])) == pytest.approx(
        35.4 * np.array([[-1, -1], [-1, 1]]), abs=4
    )
    kept = flight.pilot.table[0]
    assert phases(flight.wait(5)) == [Phase.MISSION, Phase.LOITERING]
    assert flight.pilot.table[0] == pytest.approx(kept, abs=1) and np.isnan(flight.pilot.table[1, :2]).all()
    assert flight.request("rejoin", 2) is None and flight.request("line") is None
    assert np.abs(offsets(flight.wait(50))) == pytest.approx(np.array([[0, 50]] * 2), abs=4)
    assert offsets(flight)[:, 1].prod() < 0 and flight.least_separation_m > 10
    assert "not possible" in flight.request("rejoin", 2) and "unknown request" in flight.request("line", 2)


def test_with_the_leader_silent_followers_coast_then_loiter_and_rejoin_only_when_told(mission):
    flight = Trial(mission("formation", start="hold", leader={"roll_deg": [[0, 15]]})).wait(15)
    slots = flight.pilot.table[:, :2]
    flight.drop("/leader/radio/out")
    assert norm(offsets(flight.wait(4.5)) - slots).max() < 8 and phases(flight) == [Phase.MISSION] * 2
    assert flight.wait(10).request("rejoin", 1) == "the leader went silent"
    assert heights(flight) == pytest.approx([50, 65, 80], abs=2)
    flight.drop()
    assert phases(flight.wait(2)) == [Phase.LOITERING] * 2
    assert flight.request("rejoin", 1) is None
    assert phases(flight.wait(1)) == [Phase.MISSION, Phase.LOITERING]


def test_followers_keep_their_floor_when_the_leader_lands(mission):
    flight = Trial(mission("formation", followers=1, start="hold")).wait(3)
    flight.request("land")
    flight.until(lambda: phases(flight) == [Phase.LOITERING])
    assert flight.request("rejoin", 1) == "the leader is too low to follow"
    assert np.array(flight.wait(5).path)[:, 1, 2].min() > 62


@pytest.mark.parametrize("script", [[[0, 0]], "external"])
def test_the_fence_turns_our_own_leader_back_and_stops_followers_behind_any_other(mission, monkeypatch, script):
    monkeypatch.setattr("uav_rl_control.flight.plane.limits_m", lambda _: (500.0, 114.0))
    monkeypatch.setattr("uav_rl_control.sim.onboard_plane._LOITER_ROLL_RAD", 0.0)
    keys = {"followers": 1, "start": "hold", "wind": {"mean_m_s": [4, 0, 0]}, "leader": {"roll_deg": script}}
    flight = Trial(mission("formation", **keys)).wait(45)
    assert norm(np.array(flight.path)[:, 1, :2]).max() < 490
    assert phases(flight) == [Phase.LOITERING if script == "external" else Phase.MISSION]


@pytest.mark.parametrize("who", ["guardian", "operator"])
def test_hold_is_at_the_followers_own_height_even_if_it_is_not_there_yet(mission, who):
    flight = Trial(mission("formation", start="hold")).wait(3)
    flight.simulator.standins[2].onboard.model.position_m[2] = 72
    if who == "guardian":
        flight.running.remove(flight.pilots[2])
    else:
        flight.request("hold", 2)
    assert heights(flight.wait(12))[2] == pytest.approx(80, abs=1)
    assert flight.simulator.standins[2].commander.mode is Mode.HOLD


def test_layers_widen_with_a_reported_error(mission):
    flight = Trial(mission("formation", start="hold"))
    flight.simulator.standins[1].estimator.reported_m = 0.3, 4.0
    assert np.diff(heights(flight.wait(15))) == pytest.approx([20.6, 20.6], abs=1.5)


@pytest.mark.parametrize(("gps", "age_s", "behind_m"), [(True, 0.6, 0), (False, 0.0, 9)])
def test_messages_are_aged_by_gps_time_whatever_the_clocks_say_or_else_by_arrival(mission, gps, age_s, behind_m):
    flight = Trial(mission("formation", followers=1, start="hold", leader=STRAIGHT, link={"delay_ms": 600}))
    follower = flight.pilots[1]
    follower.clock.time_s, flight.px4.has_gps_time = 3 * 3600.0, gps
    assert (flight.wait(30).pilot.table[0, :2] - offsets(flight)[0])[0] == pytest.approx(behind_m, abs=3.5)
    assert 0 <= follower.clock.time_s - follower.radio.neighbours[0].sent_s - age_s < 0.2


@pytest.mark.parametrize("error_deg", [174, -80])
def test_followers_hold_the_band_with_a_heading_that_is_far_out(mission, error_deg):
    turns = {"roll_deg": [[0, 15], [25, -15]]}
    flight = Trial(mission("formation", start="hold", leader=turns, wind={"mean_m_s": [3, 4, 0]})).wait(15)
    for standin in flight.simulator.standins[1:]:
        standin.estimator.reset(np.zeros(3), math.radians(error_deg))
        standin.estimator._next_reset_s = math.inf
    flight.forget()
    path = np.array(flight.wait(30).path)[..., :2]
    assert norm(path[:, 1:] - path[:, :1]) == pytest.approx(50, abs=10)


def test_a_follower_reads_nothing_of_another_aircraft_but_the_radio(mission):
    assert all(topic.name.startswith("/follower_1/") for topic in Trial(mission("formation")).pilots[1].inputs)


def test_the_radio_drops_what_is_malformed_or_overtaken_and_notices_a_twin():
    said = radio.Broadcast(0, radio.ENGAGED, 0, 1, 100.0, *AUTOSTART.origin, 15, *[0.0] * 8)
    link = radio.Radio(1, 2, AUTOSTART.origin)
    wrong = said._replace(aircraft=3), said._replace(aircraft=0.5), said._replace(east_m_s=math.nan), said[:-1]
    for numbers in (*wrong, [*said, 1.0], [*said, 0, 0, math.nan], [*said, math.inf, 0, 15], []):
        link.hear(pack_table(list(numbers)), 7.0, 100.2)
    assert not link.neighbours
    link.hear(pack_table(list(said)), 7.0, 100.2)
    link.hear(pack_table(list(said._replace(gps_time_s=99.0))), 7.1, 100.3)
    assert link.neighbours[0].sent_s == pytest.approx(6.8)
    link.hear(link.pack(said._replace(aircraft=1)), 7.2, 100.4)
    assert link.twin_heard_s < 0
    link.hear(pack_table(list(said._replace(aircraft=1, latitude_deg=47.4))), 7.3, 100.5)
    assert link.twin_heard_s == 7.3


def test_the_link_loses_in_bursts_and_one_way(mission):
    scenario, post = mission("formation", link={"loss": 0.3, "burst_s": 2, "cut": [[0, 2]]}).scenario, Delayed()
    topics = [VehicleTopics("", name, "1.17") for name in scenario.vehicles]
    ether, heard = Ether(scenario, topics, np.random.default_rng(0), post), []
    for _ in range(20_000):
        ether.broadcast((topics[0].radio_out, b""), 0.0)
        heard.append([topic for topic, _ in post.due(0.0)])
    lost = np.array([each != [topics[1].radio_in] for each in heard])
    assert (lost.mean(), 0.1 * lost.sum() / (lost[1:] > lost[:-1]).sum()) == pytest.approx((0.3, 2), rel=0.15)
    ether.broadcast((topics[2].radio_out, b""), 0.0)
    assert len(post.due(0.0)) == 2


def test_the_papers_controller_flies_by_roll_alone():
    flight = Trial(load_mission("paper_formation", "paper", start="hold", followers=1)).wait(30)
    assert {each["equivalent_airspeed"] for each in flight.messages("FixedWingLongitudinalSetpoint", 1)} == {15}
    assert norm(offsets(flight)) == pytest.approx([50], abs=20)


def test_one_plane_follows_a_virtual_leader_in_wind(mission):
    flight = Trial(mission("formation", followers=1, duration_s=20, wind={"mean_m_s": [0, 4, 0]}), mission_only=False)
    leader, follower = VirtualLeader(flight.pilot.briefing), flight.pilots[1]
    flight.running = [follower, flight.guardians[1]]
    flight.start(leader)
    flight.until(lambda: follower.phase is Phase.MISSION).wait(15)
    assert abs(complex(*flight.path[-1][1][:2]) - leader.position_m) == pytest.approx(50, abs=10)
    assert follower.refusal("land") is None
    flight.until(lambda: follower.phase is Phase.DONE)


@pytest.fixture
def fleet(tmp_path, real_airframe, scenario_file):
    def plan(names=("leader", "follower_1"), options=None, **keys):
        scenario_file("formation", vehicle=real_airframe("rc_cessna"), followers=5)
        aircraft = [{"name": name, "link": "none"} for name in names]
        aircraft[-1]["host"] = socket.gethostname().upper()
        path = tmp_path / "fleet.yaml"
        path.write_text(yaml.safe_dump({"scenario": "scenario.yaml", "origin": FIELD, "aircraft": aircraft} | keys))
        given = VehicleOptions(fleet=str(path), out=str(tmp_path / "out"))
        return plan_vehicle(dataclasses.replace(given, **options or {}))

    return plan


@pytest.mark.parametrize(
    ("aircraft", "node", "namespace"), [("", "formation", "/follower_1"), ("leader", "leader", "/leader")]
)
def test_one_fleet_file_launches_each_aircraft(fleet, aircraft, node, namespace):
    pilot = fleet(geofence_m=900, options={"aircraft": aircraft}).processes[-1]
    parameters = yaml.safe_load(pilot.params_file.read_text())["/**"]["ros__parameters"]
    assert (pilot.name, pilot.namespace, parameters["geofence_m"]) == (node, namespace, 900)
    assert {key: parameters[f"origin_{key}"] for key in FIELD} == FIELD
    assert load_mission(parameters["scenario"]).scenario.followers == 1


def test_a_fleet_of_one_starts_its_virtual_leader(fleet):
    (leader,) = (each for each in fleet(["follower_1"], virtual_leader="follower_1").processes if "leader" in each.name)
    assert "/leader/radio/out:=/radio" in leader.command


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"names": ["leader", "follower_1", "follower_1"]}, "the name follower_1 is given twice"),
        ({"names": ["leader", "follower_2"]}, "'follower_2' is not leader, or one of follower_1 to follower_1"),
        ({"names": ["follower_1"]}, "give either this or an aircraft named leader"),
        ({"options": {"aircraft": "folower_1"}}, "did you mean follower_1"),
        ({"aircraft": [{"name": "leader"}, {"name": "follower_1"}]}, "none has host"),
        ({"options": {"scenario": "hover"}}, "gives the scenario and the role itself"),
        ({"scenario": "hover"}, "has no follower_1"),
    ],
)
def test_a_wrong_fleet_is_refused(fleet, keys, says):
    with pytest.raises(InputError, match=says):
        fleet(**keys)
