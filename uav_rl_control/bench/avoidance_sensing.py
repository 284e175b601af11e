"""Avoidance through real messages: a forest by lidar alone, vehicles that swap places, and what a step then costs."""

import gc
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from uav_rl_control.attitude.pace import Output
from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.encounter import shortlist
from uav_rl_control.avoidance.guidance import Guidance
from uav_rl_control.avoidance.obstacles import CYLINDER, SPHERE, Obstacles
from uav_rl_control.avoidance.steering import CriticSteering
from uav_rl_control.bench.avoidance_plant import FullVehicle
from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.perception import VALID_FLAGS, Perception
from uav_rl_control.flight.program import Packet, Program
from uav_rl_control.flight.senses import Senses
from uav_rl_control.flight.status import Phase
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import LEVEL, UP, Array, Mask, norm, unit
from uav_rl_control.geometry.frames import swap_ned_enu
from uav_rl_control.geometry.geodesy import to_geodetic
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.layouts import DEFAULT_RELEASE, layouts
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.crossing import Outcome, cross
from uav_rl_control.sim.delayed import Delayed
from uav_rl_control.sim.lockstep import AUTOSTART
from uav_rl_control.sim.scenes import ABSENT_M, Stream
from uav_rl_control.sim.sensors import ObstacleSensors

_POLES, _FOREST_M = 200, (40.0, 30.0)
_SWARM, _RADIO_LOOKS = 8, 2  # a neighbour's estimate comes two looks late, 80 ms, and nobody is told
_HEIGHT_M = 3.0
_LIDARS = {"scan": {"range_m": 6}, "cloud": {"range_m": 6, "beams": 180, "rings": 8}}
_NOWHERE = Obstacles.round(SPHERE, np.full((1, 3), ABSENT_M), 1.0).rows()


class _Onboard:
    """One vehicle's perception node and its pilot's senses."""

    def __init__(self, briefing: Briefing) -> None:
        self._perception, self._senses = Perception(briefing), Senses(briefing)
        self._hull_m = briefing.mission.airframe.radius_m

    def look(self, inbox: Sequence[Packet], state: State, time_s: float) -> Array:
        senses = self._senses
        senses.trail.note(state, time_s)
        for topic, payload in self._perception.step(_stamp_ns(time_s), inbox):
            senses.receivers[topic](payload, state, time_s)
        return shortlist(senses.around(time_s), *state[:2], senses.range_m + self._hull_m).rows()


def _stamp_ns(time_s: float) -> int:
    return round((1 + time_s) * 1e9)


def _one(state: State, index: int) -> State:
    return State(*(each[index] for each in state))


def _padded(lists: Sequence[Array]) -> Obstacles:
    rows = np.tile(_NOWHERE, (len(lists), max(1, *map(len, lists)), 1))
    for row, each in zip(rows, lists, strict=True):
        row[: len(each)] = each
    return Obstacles.from_rows(rows)


class _Forests:
    def __init__(self, sensor: str, count: int, rng: np.random.Generator) -> None:
        places = rng.uniform(-0.5, 0.5, (count, _POLES, 3)) * [*_FOREST_M, 0.0]
        self._poles = Obstacles.round(CYLINDER, places, rng.uniform(0.1, 0.3, (count, _POLES)), 20.0)
        mission = load_mission("hover", sensors=[sensor], lidar=_LIDARS[sensor], sees_all_round=True)
        self._onboard = [_Onboard(Briefing(mission, "quad", AUTOSTART)) for _ in range(count)]
        self._cables = [Delayed() for _ in range(count)]
        self._lidars = [
            ObstacleSensors(mission, VehicleTopics("", "quad", DEFAULT_RELEASE), rng, each) for each in self._cables
        ]

    def look(self, time_s: float, state: State, flying: Mask) -> tuple[Obstacles, Array]:
        distance = norm((self._poles.position_m - state.position_m[:, None])[..., :2]) - self._poles.radius_m
        seen = [_NOWHERE] * len(flying)
        for index in np.flatnonzero(flying).tolist():
            own = _one(state, index)
            pose = np.concatenate([own.position_m, own.attitude])
            self._lidars[index].sense(self._poles.pick(index), distance[index], pose, time_s, _stamp_ns(time_s))
            seen[index] = self._onboard[index].look(self._cables[index].due(time_s), own, time_s)
        return _padded(seen), distance.min(axis=-1)


def local_position(origin_m: Array, position_m: Array, velocity_m_s: Array, **more: object) -> bytes:
    """The VehicleLocalPosition of a PX4 whose own origin is at origin_m in the world."""
    keys = ("x", "y", "z", "vx", "vy", "vz", "ref_lat", "ref_lon", "ref_alt")
    values = *swap_ned_enu(position_m - origin_m), *swap_ned_enu(velocity_m_s), *to_geodetic(AUTOSTART.origin, origin_m)
    fields = dict(zip(keys, values, strict=True)) | dict.fromkeys(VALID_FLAGS, True) | more
    return layouts(DEFAULT_RELEASE)["VehicleLocalPosition"].pack(**fields)


class _Swarms:
    """Each vehicle has its PX4's origin where it starts, and hears the others' VehicleLocalPosition."""

    def __init__(self, start_m: Array) -> None:
        names = [f"/px4_{number}" for number in range(_SWARM)]
        mission = load_mission("hover", neighbours=[{"namespace": name} for name in names])
        self._hull_m = mission.airframe.radius_m
        self._topics = [VehicleTopics(name, "quad", DEFAULT_RELEASE).px4("VehicleLocalPosition") for name in names]
        self._onboard = [
            _Onboard(Briefing(mission, "quad", AUTOSTART, namespace=names[index % _SWARM]))
            for index in range(len(start_m))
        ]
        self._origins_m = start_m * LEVEL
        self._on_air: deque[list[bytes]] = deque(maxlen=_RADIO_LOOKS + 1)

    def look(self, time_s: float, state: State, flying: Mask) -> tuple[Obstacles, Array]:
        self._on_air.append(list(map(local_position, self._origins_m, *state[:2])))
        seen = []
        for index, onboard in enumerate(self._onboard):
            first = index - index % _SWARM
            inbox = [(topic, self._on_air[-(each == index)][each]) for each, topic in enumerate(self._topics, first)]
            seen.append(onboard.look(inbox, _one(state, index), time_s))
        swarms = state.position_m.reshape(-1, _SWARM, 3)
        apart = norm(swarms[:, None] - swarms[:, :, None]) + np.diag(np.full(_SWARM, np.inf))
        return _padded(seen), apart.min(axis=-1).ravel() - self._hull_m


def _guidance(critic: CollisionCritic, plant: FullVehicle) -> Guidance:
    return Guidance(CriticSteering(critic), plant.vehicle, plant.state.velocity_m_s)


def forest(critic: CollisionCritic, sensor: str, output: Output, count: int, seeds: tuple[int, ...]) -> Outcome:
    """200 poles of 0.1 to 0.3 m radius, anywhere in 40 by 30 m, crossed the long way."""
    rng, half_way = Stream.SCORING.rng(*seeds), np.array([_FOREST_M[0] / 2 + 2, 0.0, 0.0])
    middle = np.tile(_HEIGHT_M * UP, (count, 1))
    plant = FullVehicle(output, middle - half_way, rng)
    return cross(plant, _guidance(critic, plant), _Forests(sensor, count, rng), middle + half_way, limit_s=90.0)


def swap(critic: CollisionCritic, output: Output, count: int, seeds: tuple[int, ...]) -> Outcome:
    """Eight vehicles, evenly spaced on a circle of 5 to 10 m radius, all at one height, each fly to the far side."""
    rng = Stream.SCORING.rng(*seeds)
    angle = rng.uniform(0, 2 * np.pi, (count, 1)) + np.arange(_SWARM) * (2 * np.pi / _SWARM)
    out = (rng.uniform(5, 10, (count, 1, 1)) * np.stack([np.cos(angle), np.sin(angle), 0 * angle], -1)).reshape(-1, 3)
    plant = FullVehicle(output, _HEIGHT_M * UP + out, rng)
    return cross(plant, _guidance(critic, plant), _Swarms(_HEIGHT_M * UP + out), _HEIGHT_M * UP - out, limit_s=60.0)


def _cage(rng: np.random.Generator) -> dict[str, Any]:
    """1,000 spheres, all within range, a third of them swaying."""
    places = 6 * UP + unit(rng.normal(size=(1000, 3))) * rng.uniform(2.5, 3.0, (1000, 1))
    sway = {"amplitude_m": [0.3, 0.3, 0.3], "rate_rad_s": [2, 2, 2]}
    spheres = [{"shape": "sphere", "center_m": each, "radius_m": 0.15} for each in places.tolist()]
    return {"obstacles": [each | {"sway": sway} if number % 3 == 0 else each for number, each in enumerate(spheres)]}


def _room(_: np.random.Generator) -> dict[str, Any]:
    """Every one of 30,000 beams returns from within range."""
    walls = [
        {"shape": "box", "center_m": (6 * UP + side * axis).tolist(), "size_m": (6 - 5.8 * axis).tolist()}
        for axis in np.eye(3)
        for side in (-2.9, 2.9)
    ]
    return {"obstacles": walls, "sensors": ["cloud"], "lidar": {"beams": 1000, "rings": 30}}


LOADS = {"1,000 obstacles": _cage, "30,000-point cloud": _room}


def step_times_s(load: str, seconds: float, seed: int) -> dict[type, list[float]]:
    """The processor time of each step of each program, while the vehicle is shut in and looks for a way out."""
    mission = load_mission("hover", start_m=[0, 0, 6], goal_m=[12, 0, 6], **LOADS[load](Stream.SCORING.rng(seed)))
    trial = Trial(mission).until_phase(Phase.MISSION)
    times: dict[type, list[float]] = {}

    def time_steps(program: Program) -> None:
        step, spent = program.step, times.setdefault(type(program), [])

        def timed(now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
            began_s = time.thread_time()
            packets = step(now_ns, inbox)
            spent.append(time.thread_time() - began_s)
            return packets

        program.step = timed  # type: ignore[method-assign]

    for program in trial.running:
        time_steps(program)
    gc.freeze()  # as the nodes do
    trial.wait(seconds)
    gc.unfreeze()
    return times
