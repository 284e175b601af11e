"""The episodes that the shipped networks learn from, as Gymnasium environments for any other learner.

gymnasium.make_vec("uav_rl_control.training.gym_env:Formation-v0", num_envs=256, controller="dqn")
"""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from uav_rl_control.formation.q_network import SCHEMES
from uav_rl_control.settings.airframe import Plane, load_airframe
from uav_rl_control.settings.formation import FormationScenario
from uav_rl_control.settings.schema import SettingError, suggest
from uav_rl_control.sim.flock import EPISODE_STEPS
from uav_rl_control.training.formation_env import Band, training_episodes

Observations = NDArray[np.float32]
Info = dict[str, Any]
_BOUND = 100.0  # far beyond anything that 60 s of flight can reach


class FormationVectorEnv(VectorEnv):  # type: ignore[type-arg]
    """Each environment is one follower and its leader. All are truncated together, and none ever terminates."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        controller: str = "dqn",
        vehicle: str | Plane = FormationScenario.vehicle,
        band_m: Band = FormationScenario.band_m,
    ) -> None:
        plane = load_airframe(vehicle) if isinstance(vehicle, str) else vehicle
        if not isinstance(plane, Plane):
            raise SettingError("vehicle", f"{plane.name} is not a plane")
        if controller not in SCHEMES:
            raise SettingError("controller", f"{controller!r} is unknown; {suggest(controller, SCHEMES)}")
        self._task, self.scheme = (controller, plane, band_m), SCHEMES[controller](plane, band_m)
        self.num_envs, self._steps = num_envs, 0
        self.single_observation_space = Box(-_BOUND, _BOUND, (self.scheme.inputs,))
        self.single_action_space = Discrete(math.prod(self.scheme.heads))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def _observe(self) -> Observations:
        self._seen = self._episodes.observe()
        return self.scheme.observe(self._seen)[0].astype(np.float32)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        self._episodes, self._steps = training_episodes(*self._task, self.np_random, 1, self.num_envs), 0
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Observations, Any, Any, Any, Info]:
        """The info's paper_reward is Eq. 7 alone, without the cost of missing the slot."""
        never = np.zeros(self.num_envs, bool)
        if self._steps == EPISODE_STEPS:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        reward, paper_reward = self._episodes.step(self.scheme.command(np.reshape(actions, (1, -1)), self._seen))
        self._steps += 1
        info = {"paper_reward": paper_reward[0].copy(), "_paper_reward": ~never}
        return self._observe(), reward[0], never, never | (self._steps == EPISODE_STEPS), info


class FormationEnv(gymnasium.Env):  # type: ignore[type-arg]
    def __init__(self, **task: Any) -> None:
        self._one = FormationVectorEnv(1, **task)
        self.observation_space, self.action_space = self._one.single_observation_space, self._one.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        self._one.np_random = self.np_random
        return self._one.reset()[0][0], {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, Info]:
        observations, rewards, _, truncated, info = self._one.step(action)
        extra = {key: float(values[0]) for key, values in info.items() if not key.startswith("_")}
        return observations[0], float(rewards[0]), False, bool(truncated[0]), extra


gymnasium.register("Formation-v0", f"{__name__}:FormationEnv", vector_entry_point=f"{__name__}:FormationVectorEnv")
