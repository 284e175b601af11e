"""The settings of the formation's learner."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.schema import SettingError, setting

_MAX_TRANSITIONS, _MAX_DRAWN = 5 * 10**7, 2 * 10**6


@dataclass(frozen=True)
class FormationTraining:
    controller: Literal["dqn", "paper"] = setting("dqn", "dqn or paper: the inputs, actions, episodes and defaults")
    seed: int = setting(0, "Seeds the episodes and the network", 0, MAX_SEED)
    seeds: int = setting(1, "How many networks to train, from that seed upwards", 1, 64)
    episodes: int = setting(600_000, "Episodes of 60 s to learn from", 1, 10**8)
    prefill: int = setting(0, "Episodes flown before those, only to fill the replay", 0, 10**5)
    at_once: int = setting(512, "Episodes flown side by side", 1, 8192)
    followers: int = setting(1, "Followers in each episode", 1, 8)
    width: int = setting(96, "Neurons in each of the two hidden layers", 4, 512)
    batch: int = setting(512, "Transitions in one update", 1, 8192)
    updates: int = setting(4, "Updates after each step of the episodes that are flown side by side", 1, 1024)
    replay: int = setting(400_000, "Transitions kept", 1, 10**7)
    discount: float = setting(0.95, "γ", 0, 0.999)
    steps: int = setting(2, "Rewards in each target", 1, 20)
    reward_scale: float = setting(0.02, "Rewards are multiplied by this, to keep Q near 1", 1e-4, 10)
    error_limit: float = setting(0.4, "Beyond this error in Q, the loss grows only linearly", 1e-4, 1e6)
    action_gap: float = setting(0.85, "Share of an action's regret taken off its target (advantage learning)", 0, 0.95)
    first_learning_rate: float = setting(2e-3, "Adam's first step size", 0, 1)
    last_learning_rate: float = setting(1e-5, "Adam's last step size", 0, 1)
    exploration: Literal["imitation", "greedy"] = setting(
        "imitation", "imitation, where half of the exploring follows a rule; or greedy, where all of it is random"
    )
    last_epsilon: float = setting(0.04, "ε falls from 1 to this", 0, 1)
    dither: float = setting(0.7, "Chance that a greedy roll, or airspeed, gives way to a neighbouring one", 0, 1)
    exploring_share: float = setting(0.2, "Share of the episodes over which it falls", 1e-6, 1)
    first_target_period: int = setting(100, "Updates between copies to the target network, at first", 1, 10**6)
    last_target_period: int = setting(100, "The same, once it has grown", 1, 10**6)
    growing_share: float = setting(0.02, "Share of the episodes over which that period grows", 1e-6, 1)

    def __post_init__(self) -> None:
        if self.replay < self.at_once * self.followers:
            raise SettingError("replay", "must hold one step of every follower that is flown at once")
        if self.seeds * self.replay > _MAX_TRANSITIONS:
            raise SettingError("replay", f"all the seeds together may keep {_MAX_TRANSITIONS} transitions")
        if self.seeds * self.updates * self.batch > _MAX_DRAWN:
            raise SettingError("batch", f"seeds × updates × batch may be at most {_MAX_DRAWN}")


# One update for each step of each episode, as in the paper: three million in all.
PAPER = dataclasses.replace(
    FormationTraining("paper", episodes=50_000, prefill=200, at_once=50, followers=2, width=40, batch=32, updates=50),
    replay=100_000,
    error_limit=1e6,
    action_gap=0.0,
    dither=0.0,
    last_epsilon=0.1,
    steps=1,
    first_learning_rate=1e-3,
    last_learning_rate=1e-4,
    first_target_period=1000,
    last_target_period=10_000,
)
DEFAULTS = {"dqn": FormationTraining(), "paper": PAPER}
