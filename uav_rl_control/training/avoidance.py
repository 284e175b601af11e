"""Trains the collision critic by flying a point mass through random scenes under the guidance that it steers."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.critic import STEP_S, WEIGHTS, CollisionCritic, features
from uav_rl_control.avoidance.guidance import Guidance
from uav_rl_control.avoidance.obstacles import CYLINDER, SENSING_RANGE_M, SPHERE, Obstacles
from uav_rl_control.geometry.arrays import UP, Array, norm, unit
from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.model_file import Model
from uav_rl_control.settings.schema import setting
from uav_rl_control.training.progress import Progress, silent

_HULL_M, _SPEED_M_S, _LAG_S = 0.35, 2.0, 0.12
_ROUTE_M, _EPISODE_S, _SLOTS = 16.0, 22.0, 7
_START = np.array([0.0, 0.0, 4.0])
_GOAL = _START + np.array([_ROUTE_M, 0.0, 0.0])


@dataclass(frozen=True)
class AvoidanceTraining:
    seed: int = setting(0, "Seeds the scenes", 0, MAX_SEED)
    episodes: int = setting(1600, "Scenes to learn from", 1, 10**6)
    batch: int = setting(64, "Scenes flown at once", 1, 1024)


class Outcome(NamedTuple):
    arrived: Array
    least_clearance_m: Array


def random_scenes(rng: np.random.Generator, count: int) -> Obstacles:
    """Half are 4–7 spheres and poles about the route, one on it; half are 2–4 spheres timed to intercept."""
    size = (count, _SLOTS)
    moving = rng.random((count, 1)) < 0.5
    pole = ~moving & (rng.random(size) < 0.4)
    radius = np.where(
        pole, rng.uniform(0.4, 1, size), np.where(moving, rng.uniform(0.5, 1.5, size), rng.uniform(0.7, 2, size))
    )
    spread = np.where(moving, 0.4, 2.0) * (np.arange(_SLOTS) > 0)
    along = rng.uniform(4.0, _ROUTE_M - 4.0, size)
    position = _START + np.stack([along, spread * rng.normal(size=size), 0.5 * spread * rng.normal(size=size)], axis=-1)
    velocity = unit(rng.normal(size=(*size, 3)) * [1, 1, 0.2]) * (rng.uniform(0.5, 2.0, size) * moving)[..., None]
    position -= velocity * (along / _SPEED_M_S + 0.5)[..., None] + pole[..., None] * position * UP
    present = np.arange(_SLOTS) < np.where(moving, rng.integers(2, 5, (count, 1)), rng.integers(4, 8, (count, 1)))
    present &= ~moving | (norm(position - _START) - radius > 3.0)
    position[~present] = 1e3
    return Obstacles.round(np.where(pole, CYLINDER, SPHERE), position, radius, 12.0 * pole)._replace(velocity_m_s=velocity)


def fly(critic: CollisionCritic, scenes: Obstacles, rng: np.random.Generator, learn: bool) -> Outcome:
    count = len(scenes.shape)
    guidance = Guidance(critic, _HULL_M, np.zeros((count, 3)))
    position, velocity, acceleration = np.tile(_START, (count, 1)), np.zeros((count, 3)), np.zeros((count, 3))
    arrived, least = np.zeros(count, dtype=bool), np.full(count, np.inf)
    earlier, seen = np.zeros(0), np.zeros(scenes.shape.shape, dtype=bool)
    for step in range(round(_EPISODE_S / STEP_S)):
        truth = scenes._replace(position_m=scenes.position_m + scenes.velocity_m_s * (step * STEP_S))
        noise = rng.normal(size=(2, *truth.position_m.shape))
        tracks = truth._replace(
            position_m=truth.position_m + 0.05 * noise[0], velocity_m_s=truth.velocity_m_s + 0.1 * noise[1]
        )
        met = guidance.observe(tracks, position, velocity, 0.7)
        least = np.where(arrived, least, np.minimum(least, truth.surface(position)[0].min(axis=-1) - _HULL_M))
        if learn:
            present = features(met)
            if seen.any():
                critic.learn(earlier, present, met.clearance_m, seen)
            earlier, seen = present, (met.clearance_m < SENSING_RANGE_M) & ~arrived[:, None]
        command = guidance.acceleration(_GOAL - position, velocity, _SPEED_M_S, STEP_S)
        acceleration += (command - acceleration) * -np.expm1(-STEP_S / _LAG_S)
        velocity = velocity + acceleration * STEP_S
        position = position + velocity * STEP_S
        arrived |= norm(_GOAL - position) < 0.3
        if arrived.all():
            break
    return Outcome(arrived.astype(float), least)


def score(critic: CollisionCritic, rng: np.random.Generator, scenes: int = 400) -> dict[str, float]:
    outcome = fly(critic, random_scenes(rng, scenes), rng, learn=False)
    return {
        "arrived": float(outcome.arrived.mean()),
        "collided": float((outcome.least_clearance_m < 0).mean()),
        "median_clearance_m": float(np.median(outcome.least_clearance_m)),
    }


def train(settings: AvoidanceTraining, progress: Progress = silent) -> Model:
    learning, scoring = map(np.random.default_rng, np.random.SeedSequence(settings.seed).spawn(2))
    critic = CollisionCritic(np.zeros(WEIGHTS))
    curve = []
    for done in range(0, settings.episodes, settings.batch):
        count = min(settings.batch, settings.episodes - done)
        outcome = fly(critic, random_scenes(learning, count), learning, learn=True)
        curve.append([done + count, outcome.arrived.mean(), np.median(outcome.least_clearance_m)])
        progress((done + count) / settings.episodes, f"median clearance {curve[-1][2]:.2f} m")
    about = {
        "kind": "avoidance",
        "source": "simulator",
        "airframe": "point mass",
        "training": asdict(settings),
        "scores": score(critic, scoring),
    }
    return Model(about, {"weights": critic.weights, "learning_curve": np.array(curve)})
