"""Deep Q-learning with ε-imitation, replay and a target network (Algorithms 1 and 2), for many seeds at once."""

import math
from collections import deque
from dataclasses import asdict, replace

import numpy as np
import torch

from uav_rl_control.formation.q_network import SCHEMES, QNetwork, best_action, handling
from uav_rl_control.formation.state import Situation
from uav_rl_control.geometry.arrays import Array, Indices
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.model_file import Model
from uav_rl_control.settings.training import FormationTraining
from uav_rl_control.sim.conditions import training_ranges
from uav_rl_control.sim.flock import EPISODE_STEPS
from uav_rl_control.training.formation_env import TRAINING, VALIDATION, Band, score_on_paper, training_episodes
from uav_rl_control.training.learner import Learner, Recipe

_SCORED_EPISODES = 500
_AIRSPEED_TOLERANCE = 0.1
_NEIGHBOURS = (-2, -1, -1, 1, 1, 2)
_DECIMALS = 5  # a bag holds the weights as text

State = dict[str, Array]


def _between(first: float, last: float, share: float) -> float:
    return first + (last - first) * min(max(share, 0.0), 1.0)


def _fits(plane: Plane) -> dict[str, list[float]]:
    """The range of each airframe key that the network may be flown with."""
    ranges, fits = training_ranges(plane), {}
    for key, value in handling(plane).items():
        near = (1 - _AIRSPEED_TOLERANCE) * value, (1 + _AIRSPEED_TOLERANCE) * value
        fits[key] = [round(end, 6) for end in ranges.get(f"roll_{key.split('.')[1]}" if "." in key else key, near)]
    return fits


class Training:
    """A round flies settings.at_once episodes for each seed.

    Its random numbers come from the seed and the round's number alone, so a run can resume exactly between rounds.
    """

    def __init__(self, settings: FormationTraining, plane: Plane, band_m: Band, device: str = "cpu") -> None:
        self.settings, self.plane, self.band_m, self.device = settings, plane, band_m, device
        self.scheme = scheme = SCHEMES[settings.controller](plane, band_m)
        self.seeds = range(settings.seed, settings.seed + settings.seeds)
        self._prefill_rounds = math.ceil(settings.prefill / settings.at_once)
        self.rounds = self._prefill_rounds + math.ceil(settings.episodes / settings.at_once)
        self.round = self.since_copy = 0
        self.curve: list[list[float]] = []  # the episodes so far, then each seed's reward in that round (Eq. 14)
        recipe = Recipe(
            *(scheme.inputs, settings.width, scheme.heads, settings.replay, settings.batch, settings.updates),
            *(
                settings.discount**settings.steps,
                settings.error_limit,
                settings.action_gap,
                settings.controller == "dqn",
            ),
        )
        self.learner = Learner(recipe, self._rngs(0), device)

    def _rngs(self, number: int) -> list[np.random.Generator]:
        return [np.random.default_rng([seed, TRAINING, number]) for seed in self.seeds]

    @property
    def state(self) -> State:
        """With the settings, all that it takes to go on exactly."""
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.learner.tensors.items()}
        counts = self.round, self.since_copy, self.learner.added
        return arrays | {"counts": np.array(counts), "curve": np.array(self.curve)}

    def __setstate__(self, state: State) -> None:
        for name, tensor in self.learner.tensors.items():
            tensor.copy_(torch.from_numpy(np.require(state[name], requirements="W")))
        self.round, self.since_copy, self.learner.added = state["counts"].tolist()
        self.curve = state["curve"].tolist()

    def __reduce__(self) -> tuple[object, ...]:
        """The learner's tensors are views of one another, which a worker must make anew."""
        return Training, (self.settings, self.plane, self.band_m, self.device), self.state

    @property
    def share(self) -> float:
        """Of the learning. It is negative while the replay is being filled."""
        return (self.round - self._prefill_rounds) / (self.rounds - self._prefill_rounds)

    @property
    def epsilon(self) -> float:
        return _between(1.0, self.settings.last_epsilon, self.share / self.settings.exploring_share)

    @property
    def target_period(self) -> float:
        settings = self.settings
        return _between(settings.first_target_period, settings.last_target_period, self.share / settings.growing_share)

    @property
    def learning_rate(self) -> float:
        return _between(self.settings.first_learning_rate, self.settings.last_learning_rate, self.share)

    def _explore(self, greedy: Indices, seen: Situation, rng: np.random.Generator) -> Indices:
        heads = self.scheme.heads
        if self.settings.dither:
            shape = len(heads), len(greedy)
            moves = rng.choice(_NEIGHBOURS, shape) * (rng.random(shape) < self.settings.dither)
            greedy = np.ravel_multi_index(tuple(np.unravel_index(greedy, heads) + moves), heads, mode="clip")
        luck = rng.random(len(greedy)) / self.epsilon
        action = np.where(luck < 1, rng.integers(math.prod(heads), size=len(greedy)), greedy)
        if self.settings.exploration == "imitation":
            action = np.where(luck < 0.5, self.scheme.imitation(seen).ravel(), action)
        return action.reshape(self.settings.followers, -1)

    def _inputs(self, situations: list[Situation]) -> Array:
        inputs = np.array([self.scheme.observe(seen) for seen in situations], "f4")
        return inputs.reshape(len(self.seeds), -1, self.scheme.inputs)

    def advance(self) -> None:
        # Here, since both hold for one thread only, and a worker may not run this in the thread that built it.
        torch.set_num_threads(1)  # a network this small is all overhead
        torch.set_flush_denormal(True)  # Adam's averages for an idle neuron decay into numbers that are slow
        settings, learner, scheme, rngs = self.settings, self.learner, self.scheme, self._rngs(1 + self.round)
        shape = settings.followers, settings.at_once
        batches = [training_episodes(settings.controller, self.plane, self.band_m, rng, *shape) for rng in rngs]
        situations = [batch.observe() for batch in batches]
        inputs, totals = self._inputs(situations), np.zeros(len(rngs))
        recent: deque[tuple[Array, Indices, Array]] = deque(maxlen=settings.steps)
        for _ in range(EPISODE_STEPS):
            actions = list(map(self._explore, best_action(learner.outputs(inputs), scheme.heads), situations, rngs))
            # Before the step, so that a GPU learns while the episodes are flown.
            if self.share >= 0 and learner.added:
                learner.learn(rngs, self.learning_rate)
                self.since_copy += settings.updates
            if self.since_copy >= self.target_period:
                learner.copy_to_target()
                self.since_copy = 0
            commands = map(scheme.command, actions, situations)
            rewards = np.array([batch.step(command) for batch, command in zip(batches, commands, strict=True)])
            rewards = rewards.reshape(len(rngs), 2, -1)
            situations = [batch.observe() for batch in batches]
            before, inputs = inputs, self._inputs(situations)
            recent.append((before, np.reshape(actions, (len(rngs), -1)), rewards[:, 0]))
            if len(recent) == settings.steps:
                earned = sum(settings.discount**later * reward for later, (_, _, reward) in enumerate(recent))
                learner.remember(*recent[0][:2], settings.reward_scale * np.asarray(earned), inputs)
            totals += rewards[:, 1].sum(axis=1)
        self.round += 1
        if self.share > 0:
            flown = (self.round - self._prefill_rounds) * settings.at_once
            self.curve.append([flown, *(totals / (EPISODE_STEPS * math.prod(shape)))])

    def model(self, index: int, scored: bool = True) -> Model:
        settings, seed = self.settings, self.seeds[index]
        arrays = {"learning_curve": np.reshape(self.curve, (-1, 1 + len(self.seeds)))[:, [0, 1 + index]].round(3)}
        for number, (weight, bias) in enumerate(self.learner.layers(index)):
            arrays |= {f"weight_{number}": weight.round(_DECIMALS), f"bias_{number}": bias.round(_DECIMALS)}
        about: dict[str, object] = {
            "kind": "formation",
            "controller": settings.controller,
            "airframe": self.plane.name,
            "band_m": list(self.band_m),
            "training": asdict(settings) | {"seed": seed, "seeds": 1},
            "ranges": training_ranges(self.plane) if settings.controller == "dqn" else {},
            "fits": _fits(self.plane),
        }
        model = Model(about, arrays)
        if scored:
            policy = QNetwork(model, settings.controller, self.plane, self.band_m).decide
            about["scores"] = {
                start: score_on_paper(policy, self.plane, self.band_m, start, [seed, VALIDATION], _SCORED_EPISODES)
                for start in ("hold", "join", "wide")
            }
        return model


def trainings(
    settings: FormationTraining, plane: Plane, band_m: Band, device: str = "cpu", together: int = 1
) -> list[Training]:
    """Rounding depends on a batch's size, so the seeds are divided by this number, and never by that of the workers."""
    end = settings.seed + settings.seeds
    return [
        Training(replace(settings, seed=first, seeds=min(together, end - first)), plane, band_m, device)
        for first in range(settings.seed, end, together)
    ]
