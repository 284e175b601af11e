"""The learner beside Stable-Baselines3's DQN: one thread each, on the same episodes, by processor time."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.formation.state import Situation
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.training import PAPER, FormationTraining
from uav_rl_control.sim.flock import EPISODE_STEPS
from uav_rl_control.training.dqn import Training
from uav_rl_control.training.formation_env import Band, Policy
from uav_rl_control.training.gym_env import FormationVectorEnv

# The peer's environments have one follower each, so both learners fly twice as many of those.
AT_PAPERS_SETTINGS = dataclasses.replace(PAPER, followers=1, at_once=2 * PAPER.at_once, prefill=0)
# The quickest of about 20 settings tried for each, on seeds that are not timed here.
PEER_TUNED = FormationTraining(
    episodes=4000, at_once=128, width=48, batch=256, discount=0.9, last_epsilon=0.1, first_target_period=15
)
OURS_TUNED = dataclasses.replace(
    PEER_TUNED,
    at_once=256,
    width=32,
    reward_scale=0.05,
    error_limit=0.5,
    steps=3,
    action_gap=0.5,
    first_learning_rate=4e-3,
    last_epsilon=0.04,
    exploring_share=0.05,
    last_target_period=15,
)
Rounds = Iterator[Callable[[], Policy]]  # each next() trains on one more batch of episodes


class _PeerEnv(VecEnv):
    render_mode: ClassVar = None

    def __init__(self, settings: FormationTraining, plane: Plane, band_m: Band) -> None:
        self.env = env = FormationVectorEnv(settings.at_once, settings.controller, plane, band_m)
        self._settings = settings
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        return self.env.reset(seed=self._settings.seed)[0]

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, _, truncated, _ = self.env.step(self._actions)
        infos: list[dict[str, object]] = [{}] * self.num_envs
        if truncated[0]:
            infos = [{"terminal_observation": each, "TimeLimit.truncated": True} for each in observations]
            observations = self.env.reset()[0]
        return observations, self._settings.reward_scale * rewards, truncated, infos

    def get_attr(self, name: str, indices: object = None) -> list[object]:
        return [getattr(self, name)] * self.num_envs

    def close(self) -> None:
        self.env.close()

    set_attr = env_method = env_is_wrapped = None  # its DQN calls none of these


def peer_rounds(settings: FormationTraining, plane: Plane, band_m: Band) -> Rounds:
    torch.set_num_threads(1)
    env, steps, done = _PeerEnv(settings, plane, band_m), settings.at_once * EPISODE_STEPS, 0.0
    peer = DQN(
        "MlpPolicy",
        env,
        lambda _: (
            settings.first_learning_rate + min(done, 1) * (settings.last_learning_rate - settings.first_learning_rate)
        ),
        buffer_size=settings.replay,
        learning_starts=0,
        batch_size=settings.batch,
        gamma=settings.discount,
        train_freq=1,
        gradient_steps=settings.updates,
        target_update_interval=settings.first_target_period * settings.at_once // settings.updates,
        policy_kwargs={"net_arch": [settings.width] * 2, "optimizer_kwargs": {"fused": True}},
        seed=settings.seed,
        device="cpu",
    )
    peer.set_logger(Logger(None, []))
    peer.exploration_schedule = lambda _: max(settings.last_epsilon, 1 - done / settings.exploring_share)

    def policy(seen: Situation) -> Command:
        inputs = env.env.scheme.observe(seen)
        actions = peer.predict(inputs.reshape(-1, inputs.shape[-1]), deterministic=True)[0]
        return env.env.scheme.command(actions.reshape(inputs.shape[:-1]), seen)

    while True:
        peer.learn(steps, reset_num_timesteps=not done, log_interval=None)
        done += settings.at_once / settings.episodes
        yield lambda: policy


def our_rounds(settings: FormationTraining, plane: Plane, band_m: Band) -> Rounds:
    training = Training(settings, plane, band_m)
    while True:
        training.advance()
        yield lambda: QNetwork(training.model(0, scored=False), settings.controller, plane, band_m).decide


def _timed(rounds: Rounds) -> tuple[Callable[[], Policy], float]:
    began_s = time.process_time()
    return next(rounds), time.process_time() - began_s


def updates_per_s(rounds: Rounds, settings: FormationTraining, count: int) -> float:
    """Flying the episodes is included. The first round, which warms up, is not."""
    next(rounds)
    return (
        settings.seeds * settings.updates * EPISODE_STEPS / float(np.median([_timed(rounds)[1] for _ in range(count)]))
    )


def seconds_until(rounds: Rounds, good_enough: Callable[[Policy], bool], patience_s: float) -> float:
    """Of training alone. The policy is scored each time that has grown by a tenth."""
    spent_s = scored_s = 0.0
    while spent_s < patience_s:
        policy, seconds = _timed(rounds)
        spent_s += seconds
        if spent_s > 1.1 * scored_s:
            scored_s = spent_s
            if good_enough(policy()):
                return spent_s
    return math.inf
