"""Flies a batch of vehicles under guidance, each to its goal, and keeps the score."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from uav_rl_control.avoidance.guidance import OBSERVE_S, Guidance
from uav_rl_control.avoidance.limits import Airspace, Vehicle
from uav_rl_control.avoidance.obstacles import SENSING_RANGE_M, Obstacles
from uav_rl_control.geometry.arrays import LEVEL, UP, Array, Mask, norm
from uav_rl_control.geometry.rotations import IDENTITY
from uav_rl_control.px4.estimate import State
from uav_rl_control.sim.scenes import ABSENT_M, Scenes
from uav_rl_control.sim.sensors import TRACK_DELAY_S, tracked

ARRIVAL_M = 0.3
_LAG_S = 0.14
_AIRSPACE = Airspace(floor_m=0.7)


class Plant(Protocol):
    vehicle: Vehicle
    dt_s: float

    @property
    def state(self) -> State: ...

    @property
    def disturbance_m_s2(self) -> Array: ...

    def advance(self, acceleration_m_s2: Array) -> None: ...


class Scenery(Protocol):
    def look(self, time_s: float, state: State, flying: Mask) -> tuple[Obstacles, Array]:
        """What each vehicle senses, and its true distance to the nearest surface."""


class PointMass:
    """An x500 with its attitude loop reduced to two lags, as slow as it is under torque. Thrust has only the first."""

    vehicle, dt_s = Vehicle(hull_m=0.35, lift_m_s2=15.0, tilt_rad=0.6, response_s=0.23, pace=1.0), OBSERVE_S

    def __init__(self, position_m: Array) -> None:
        self.disturbance_m_s2 = self._first = self._second = np.zeros_like(position_m)
        self.state = State(position_m, np.zeros_like(position_m), IDENTITY, np.zeros(3))

    def advance(self, acceleration_m_s2: Array) -> None:
        share = -np.expm1(-self.dt_s / _LAG_S)
        self._first = self._first + share * (acceleration_m_s2 - self._first)
        self._second = self._second + np.maximum(share, UP) * (self._first - self._second)
        velocity = self.state.velocity_m_s + self._second * self.dt_s
        self.state = self.state._replace(position_m=self.state.position_m + velocity * self.dt_s, velocity_m_s=velocity)


class Tracked:
    """Scenes as the simulators' tracker shows them."""

    def __init__(self, scenes: Scenes, hull_m: float, rng: np.random.Generator) -> None:
        self._field, self._range_m, self._rng = scenes.field, SENSING_RANGE_M + hull_m, rng

    def look(self, time_s: float, state: State, flying: Mask) -> tuple[Obstacles, Array]:
        truth = self._field.at(time_s)
        distance, normal = truth.surface(state.position_m)
        closing = ((truth.velocity_m_s - state.velocity_m_s[:, None]) * normal).sum(axis=-1)
        seen = tracked(self._field.at(time_s - TRACK_DELAY_S), self._rng).later(TRACK_DELAY_S)
        seen.position_m[distance + closing * TRACK_DELAY_S > self._range_m] = ABSENT_M  # as it was when it was measured
        return seen, distance.min(axis=-1)


class Outcome(NamedTuple):
    """For each vehicle, up to its arrival. One that never arrives is charged the whole time allowed."""

    arrived: Mask
    clearance_m: Array
    grounded: Mask
    path_ratio: Array
    time_s: Array
    top_speed_m_s: Array
    jerk_m_s3: Array  # rms: over g, the rate at which a quadrotor has to tilt

    @property
    def collided(self) -> Mask:
        return (self.clearance_m < 0) | self.grounded

    @property
    def failed(self) -> Mask:
        return self.collided | ~self.arrived


def cross(
    plant: Plant,
    guidance: Guidance,
    scenery: Scenery,
    goal_m: Array,
    speed_m_s: float = 2.0,
    limit_s: float = 30.0,
    on_look: Callable[[State, Mask], None] = lambda state, flying: None,
) -> Outcome:
    position, hull_m = plant.state.position_m, plant.vehicle.hull_m
    straight_m, flying = norm(goal_m - position), np.ones(len(goal_m), dtype=bool)
    path_m, time_s, top_m_s, jerks = np.zeros((4, len(goal_m)))
    velocities = deque([plant.state.velocity_m_s] * 3, maxlen=3)
    least_m, lowest_m = np.full((2, len(goal_m)), np.inf)
    for step in range(round(limit_s / plant.dt_s)):
        state = plant.state
        if step % round(OBSERVE_S / plant.dt_s) == 0:
            seen, distance_m = scenery.look(step * plant.dt_s, state, flying)
            least_m = np.where(flying, np.minimum(least_m, distance_m - hull_m), least_m)
            lowest_m = np.where(flying, np.minimum(lowest_m, state.position_m @ UP), lowest_m)
            top_m_s = np.maximum(top_m_s, norm(state.velocity_m_s))
            velocities.append(state.velocity_m_s)
            jerks += flying * norm((velocities[0] - 2 * velocities[1] + velocities[2]) * LEVEL) ** 2 / OBSERVE_S**3
            guidance.equip(plant.disturbance_m_s2, SENSING_RANGE_M)
            guidance.observe(seen, state.position_m, state.velocity_m_s, _AIRSPACE)
            on_look(state, flying)
        to_goal = goal_m - state.position_m
        left_m = norm(to_goal)
        arriving = flying & (left_m < ARRIVAL_M)
        path_m += flying * norm(state.position_m - position) + arriving * left_m
        position, flying = state.position_m, flying & ~arriving
        time_s += flying * plant.dt_s
        if not flying.any():
            break
        guidance.plan(position, goal_m, plant.dt_s)
        plant.advance(guidance.acceleration(to_goal, state.velocity_m_s, speed_m_s, plant.dt_s))
    return Outcome(~flying, least_m, lowest_m < hull_m, path_m / straight_m, time_s, top_m_s, np.sqrt(jerks / time_s))
