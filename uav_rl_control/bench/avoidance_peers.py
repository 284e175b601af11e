"""What the collision critic is compared with. Each takes its place in the same guidance, and is tuned as it is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.barrier import BarrierGains
from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.encounter import Encounter
from uav_rl_control.avoidance.guidance import GAINS, Guidance, GuidanceGains
from uav_rl_control.avoidance.steering import CriticGains, CriticSteering
from uav_rl_control.geometry.arrays import Array, clip
from uav_rl_control.sim.crossing import Plant


class PotentialField(NamedTuple):
    """Khatib's repulsion, which grows without bound at the surface, and more for what is closing."""

    strength: float
    reach_m: float
    power: float
    by_closing_s_m: float

    def push(self, met: Encounter) -> tuple[Array, Array]:
        clearance = np.maximum(met.clearance_m, 0.05)
        size = self.strength * np.maximum(1 / clearance - 1 / self.reach_m, 0.0) / clearance**self.power
        size *= 1 + self.by_closing_s_m * np.maximum(met.closing_m_s, 0.0)
        return size[..., None] * met.normal, 0 * size


class ClosestApproach(NamedTuple):
    """Predicts by how much each obstacle will be missed, and makes up what is lacking in the time that is left."""

    wanted_m: float
    gain: float
    soonest_s: float
    horizon_s: float

    def push(self, met: Encounter) -> tuple[Array, Array]:
        centre_m, (_, closing, passing) = 1 / np.maximum(met.curvature_per_m, 0.1), met[:3]
        time_s = clip(centre_m * closing / (closing**2 + passing**2), 0.0, self.horizon_s)
        outwards, aside = centre_m - closing * time_s, passing * time_s
        miss_m = np.maximum(np.hypot(outwards, aside), 1e-6)
        lacking_m = np.maximum(self.wanted_m - (miss_m - centre_m + met.clearance_m), 0.0)
        size = (self.gain * lacking_m / (time_s + self.soonest_s) / miss_m)[..., None]
        return size * (outwards[..., None] * met.normal + aside[..., None] * met.tangent), lacking_m


class NoSteering:
    def push(self, met: Encounter) -> tuple[Array, Array]:
        return 0 * met.normal, 0 * met.clearance_m


class _Unplanned(Guidance):
    def plan(self, position_m: Array, goal_m: Array, dt_s: float) -> None:
        """A potential field has no planner."""


def _critic(plant: Plant, critic: CollisionCritic, gains: Sequence[float]) -> Guidance:
    steering = CriticSteering(critic, CriticGains(*gains[3:]))
    return Guidance(steering, plant.vehicle, plant.state.velocity_m_s, GuidanceGains(gains[0], gains[1], gains[2]))


def _closest_approach(plant: Plant, _: CollisionCritic, gains: Sequence[float]) -> Guidance:
    return Guidance(
        ClosestApproach(*gains[3:]),
        plant.vehicle,
        plant.state.velocity_m_s,
        GuidanceGains(gains[0], gains[1], gains[2]),
    )


def _potential_field(plant: Plant, _: CollisionCritic, gains: Sequence[float]) -> Guidance:
    only_the_floor = GuidanceGains(gains[0], gains[1], gains[2], BarrierGains(margin_m=-100.0))
    return _Unplanned(PotentialField(*gains[3:]), plant.vehicle, plant.state.velocity_m_s, only_the_floor)


def _barrier_alone(plant: Plant, _: CollisionCritic, gains: Sequence[float]) -> Guidance:
    return Guidance(NoSteering(), plant.vehicle, plant.state.velocity_m_s, GuidanceGains(barrier=BarrierGains(*gains)))


class Method(NamedTuple):
    build: Callable[[Plant, CollisionCritic, Sequence[float]], Guidance]
    gains: Sequence[float]  # from `python -m uav_rl_control.bench.avoidance_tuning`


OURS = "critic"
METHODS = {
    OURS: Method(_critic, (*GAINS[:3], *CriticGains())),
    "potential field": Method(_potential_field, (1.17, 0.922, 0.118, 1.27, 8.73, 0.36, 1.87)),
    "barrier alone": Method(_barrier_alone, (1.18, 15.0, 0.108)),
    "closest approach": Method(_closest_approach, (0.531, 1.46, 0.509, 1.21, 4.59, 0.216, 10.7)),
}
