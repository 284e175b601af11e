"""The DQN learner: ε-imitation, a replay buffer and a target network (Eq. 9–14)."""

import copy
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import torch
from torch import nn

from uav_rl_control.formation.actions import ACTIONS, command_of, nearest_action
from uav_rl_control.formation.classical import guide
from uav_rl_control.formation.q_network import INPUTS, QNetwork, observe
from uav_rl_control.formation.state import Relative, reward
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.formation import Start
from uav_rl_control.settings.model_file import Model
from uav_rl_control.settings.schema import setting
from uav_rl_control.training.formation_env import EPISODE_STEPS, FormationEnv, Policy, score
from uav_rl_control.training.progress import Progress, silent

_STARTS: tuple[Start, ...] = ("join", "hold", "join", "wide")
_REWARD_SCALE = 0.05  # keeps Q near 1, where a fresh network's output is


@dataclass(frozen=True)
class FormationTraining:
    seed: int = setting(0, "Seeds the episodes and the network", 0, MAX_SEED)
    episodes: int = setting(50_000, "Episodes of 60 s to learn from", 1, 10**7)
    pairs: int = setting(128, "Episodes flown at once", 1, 4096)
    width: int = setting(64, "Neurons in each of the two hidden layers", 4, 512)
    batch: int = setting(256, "Transitions in one update", 1, 8192)
    updates_per_step: int = setting(4, "Updates after each step of all the pairs", 1, 64)
    replay: int = setting(400_000, "Transitions kept", 4096, 10**7)
    discount: float = setting(0.95, "γ", 0, 0.999)
    first_learning_rate: float = setting(1e-3, "Adam's first step size", 0, 1)
    last_learning_rate: float = setting(3e-5, "Adam's last step size", 0, 1)
    last_epsilon: float = setting(0.1, "ε falls from 1 to this over the first fifth of the episodes", 0, 1)
    target_period: int = setting(400, "Updates between copies to the target network", 1, 10**6)
    centring_per_m: float = setting(0.05, "Cost added to Eq. 7 for each metre from the middle of the band", 0, 1)


class _Replay:
    def __init__(self, capacity: int) -> None:
        # One row for each transition, so that a batch is one gather: state, next state, action, reward.
        self._rows = torch.empty(capacity, 2 * INPUTS + 2)
        self._added = 0

    def add(self, *columns: np.ndarray) -> None:
        rows = torch.from_numpy(np.column_stack(columns)).float()
        self._rows[(self._added + torch.arange(len(rows))) % len(self._rows)] = rows
        self._added += len(rows)

    def sample(self, count: int, generator: torch.Generator) -> tuple[torch.Tensor, ...]:
        picks = torch.randint(min(self._added, len(self._rows)), (count,), generator=generator)
        return self._rows[picks].split_with_sizes([INPUTS, INPUTS, 1, 1], dim=1)


def _training_reward(state: Relative, band_m: tuple[float, float], centring_per_m: float) -> Array:
    """Eq. 7 is flat across the band, so alone it lets a follower ride the edge."""
    return _REWARD_SCALE * (reward(state, band_m) - centring_per_m * np.abs(state.distance_m - sum(band_m) / 2))


def train(settings: FormationTraining, plane: Plane, band_m: tuple[float, float], progress: Progress = silent) -> Model:
    torch.set_num_threads(1)  # a network this small is all overhead
    learning_seed, scoring_seed = np.random.SeedSequence(settings.seed).spawn(2)
    rng, generator = np.random.default_rng(learning_seed), torch.manual_seed(settings.seed)
    width = settings.width
    linears = [nn.Linear(INPUTS, width), nn.Linear(width, width), nn.Linear(width, ACTIONS)]
    network = nn.Sequential(linears[0], nn.ReLU(), linears[1], nn.ReLU(), linears[2])
    target = copy.deepcopy(network).requires_grad_(False)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    replay, updates, curve = _Replay(settings.replay), 0, []

    rounds = -(-settings.episodes // settings.pairs)
    for round_number in range(rounds):
        share = round_number / rounds
        epsilon = max(settings.last_epsilon, 1 - 5 * share)
        optimiser.param_groups[0]["lr"] = (
            settings.first_learning_rate * (1 - share) + settings.last_learning_rate * share
        )
        env = FormationEnv(plane, rng, settings.pairs, _STARTS[round_number % len(_STARTS)], varied=True)
        state, total = env.state, 0.0
        seen = observe(state, band_m)
        for _ in range(EPISODE_STEPS):
            with torch.no_grad():
                greedy = network(torch.from_numpy(seen).float()).argmax(dim=1).numpy()
            # ε-imitation: half of the exploring copies the classical law, and half is random.
            luck = rng.random(settings.pairs)
            imitation = nearest_action(guide(state, band_m, plane), state)
            exploring = np.where(luck < epsilon / 2, imitation, rng.integers(ACTIONS, size=settings.pairs))
            action = np.where(luck < epsilon, exploring, greedy)
            env.step(command_of(action, state, plane))
            state = env.state
            before, seen = seen, observe(state, band_m)
            replay.add(before, seen, action, _training_reward(state, band_m, settings.centring_per_m))
            total += reward(state, band_m).mean()

            for _ in range(settings.updates_per_step):
                states, successors, actions, rewards = replay.sample(settings.batch, generator)
                # An episode's end is a truncation, so every transition bootstraps.
                wanted = rewards + settings.discount * target(successors).amax(dim=1, keepdim=True)
                loss = nn.functional.smooth_l1_loss(network(states).gather(1, actions.long()), wanted)
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                updates += 1
                if updates % settings.target_period == 0:
                    target.load_state_dict(network.state_dict())
        curve.append([(round_number + 1) * settings.pairs, total / EPISODE_STEPS])
        progress((round_number + 1) / rounds, f"reward {np.mean(curve[-len(_STARTS) :], axis=0)[1]:.1f}")

    arrays = {"learning_curve": np.array(curve)}
    for index, layer in enumerate(linears):
        arrays[f"weight_{index}"] = layer.weight.detach().numpy().T.astype(float)
        arrays[f"bias_{index}"] = layer.bias.detach().numpy().astype(float)
    about = {
        "kind": "formation",
        "source": "simulator",
        "airframe": plane.name,
        "band_m": list(band_m),
        "training": asdict(settings),
    }
    policies: dict[str, Policy] = {
        "dqn": QNetwork(Model(about, arrays), plane, band_m).decide,
        "classical": partial(guide, band_m=band_m, plane=plane),
    }
    about["scores"] = {
        name: score(
            policy, FormationEnv(plane, np.random.default_rng(scoring_seed), 2000, "join", varied=False), band_m
        )
        for name, policy in policies.items()
    }
    return Model(about, arrays)
