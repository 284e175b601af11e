"""Trains the collision critic: a point mass flies at its goal under the barrier alone, and the critic watches.

So the critic learns the risk of carrying straight on, which is what the steering then acts on. Had it learned from
its own steering, it would find less risk the better it steered, and undo itself.
"""

from dataclasses import asdict, dataclass

import numpy as np

from uav_rl_control.avoidance.critic import WEIGHTS, CollisionCritic
from uav_rl_control.avoidance.guidance import OBSERVE_S, Guidance
from uav_rl_control.avoidance.steering import CriticSteering
from uav_rl_control.geometry.arrays import Mask
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.model_file import Model
from uav_rl_control.settings.schema import setting
from uav_rl_control.sim.crossing import Outcome, PointMass, Tracked, cross
from uav_rl_control.sim.scenes import START_M, Scenes, Stream, mixed_scenes
from uav_rl_control.training.progress import Progress, silent

_FIRST_RATE_PER_S, _LAST_RATE_PER_S = 1.0, 0.05
_EPISODE_S = 12.0  # whoever is still flying by then is stuck, and would fill the batch with one state
_CHECKS, _FEWEST_CHECKED, _MOST_CHECKED = 6, 30, 200


@dataclass(frozen=True)
class AvoidanceTraining:
    seed: int = setting(0, "Seeds the scenes", 0, MAX_SEED)
    episodes: int = setting(800, "Scenes to learn from", 1, 10**6)
    batch: int = setting(100, "Scenes flown at once", 1, 1024)


def fly(
    pilot: CollisionCritic,
    scenes: Scenes,
    rng: np.random.Generator,
    learner: CollisionCritic | None = None,
    rate_per_s: float = 0.0,
    limit_s: float = 30.0,
) -> Outcome:
    """One critic steers, and one, which may be the same, learns."""
    plant = PointMass(np.broadcast_to(START_M, scenes.goal_m.shape))
    guidance = Guidance(CriticSteering(pilot), plant.vehicle, plant.state.velocity_m_s)

    def teach(state: State, flying: Mask) -> None:
        if learner:
            guidance.teach(learner, state.position_m, state.velocity_m_s, OBSERVE_S, rate_per_s, flying)

    return cross(
        plant, guidance, Tracked(scenes, plant.vehicle.hull_m, rng), scenes.goal_m, limit_s=limit_s, on_look=teach
    )


def score(critic: CollisionCritic, seed: int, scenes: int) -> dict[str, float]:
    """On the same scenes each time, none of which is learned from."""
    rng = Stream.CHECKING.rng(seed)
    outcome = fly(critic, mixed_scenes(rng, scenes), rng)
    return {
        "arrived": float(outcome.arrived.mean()),
        "collided": float(outcome.collided.mean()),
        "median_clearance_m": float(np.median(outcome.clearance_m)),
    }


def train(settings: AvoidanceTraining, progress: Progress = silent) -> Model:
    """The model's learning_curve has rows of: scenes learned from, the share that arrive, median clearance."""
    rng, untrained, critic = Stream.TRAINING.rng(settings.seed), *(CollisionCritic(np.zeros(WEIGHTS)) for _ in range(2))
    checks = np.geomspace(min(4, settings.episodes), settings.episodes, _CHECKS).round().astype(int)
    done, curve = 0, []
    for check in sorted({0, *checks.tolist()}):
        while done < check:
            count = min(settings.batch, check - done)
            rate = _FIRST_RATE_PER_S * (_LAST_RATE_PER_S / _FIRST_RATE_PER_S) ** (done / settings.episodes)
            fly(untrained, mixed_scenes(rng, count), rng, critic, rate, _EPISODE_S)
            done += count
        scores = score(critic, settings.seed, min(max(settings.episodes, _FEWEST_CHECKED), _MOST_CHECKED))
        curve.append([done, scores["arrived"], scores["median_clearance_m"]])
        progress(done / settings.episodes, f"median clearance {scores['median_clearance_m']:.2f} m")
    about = {
        "kind": "avoidance",
        "source": "simulator",
        "airframe": "point mass",
        "training": asdict(settings),
        "scores": scores,
    }
    return Model(about, {"weights": critic.weights, "learning_curve": np.array(curve)})
