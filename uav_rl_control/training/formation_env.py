"""A batch of episodes as a learner meets them, and Eq. 14's score of a policy on them."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.slots import anticipated_m
from uav_rl_control.formation.state import Relative, Situation, outside_band_m, reward
from uav_rl_control.formation.tracks import AROUND_M, Track, around_m, direction, situation
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.formation import Start
from uav_rl_control.sim.conditions import Conditions, paper_model, varied
from uav_rl_control.sim.flock import EPISODE_STEPS, Flock, of_followers
from uav_rl_control.sim.flock_radio import FlockRadio

Policy = Callable[[Situation], Command]
Band = tuple[float, float]
# Random streams. With a seed in front, no two purposes ever share an episode.
TRAINING, VALIDATION, TUNING, BENCHMARK = range(1, 5)
SETTLED_STEPS = 30
SLOT_COST_PER_M = 1.0
_VARIED_STARTS: tuple[Start, ...] = ("join", "hold", "join", "wide", "spaced", "join", "hold")
_SLOT_SPREAD_RAD, _SLOT_MOVES_PER_S = 0.25, 0.01


class PaperEpisodes:
    """The paper's task: followers know the true state at once, have no slot, and earn Eq. 7."""

    def __init__(
        self, conditions: Conditions, band_m: Band, rng: np.random.Generator, starts: Sequence[Start], *shape: int
    ) -> None:
        self.band_m, self._rng = band_m, rng
        self.flock = Flock(conditions, rng, starts, (shape[0], shape[1]), sum(band_m) / 2)
        self.truth: Relative = self.flock.truth

    @cached_property
    def _known(self) -> Array:
        conditions = self.flock.conditions
        known = 0.0, 1.0, 0.0, conditions.roll_limit_rad, conditions.airspeed_lag_s, 0.0, conditions.cruise_m_s
        return np.array(np.broadcast_arrays(*known, self.truth.ahead_m)[:-1])

    def observe(self) -> Situation:
        return Situation(self.truth, *self._known)

    def step(self, command: Command) -> tuple[Array, Array]:
        """Returns the reward that is learned from, and Eq. 7's."""
        self.flock.step(command)
        self.truth = self.flock.truth
        earned = reward(self.truth, self.band_m)
        return earned, earned


class SlotEpisodes(PaperEpisodes):
    """Followers hear the leader by radio, and pay for each metre from a slot, which now and then is moved."""

    def __init__(
        self, conditions: Conditions, band_m: Band, rng: np.random.Generator, starts: Sequence[Start], *shape: int
    ) -> None:
        super().__init__(conditions, band_m, rng, starts, *shape)
        self._everyone, self._middle_m = self.flock.measure(), sum(band_m) / 2
        track = self._everyone.track
        self._radio = FlockRadio(self.flock, rng, 1, track)
        bearing = np.angle(anticipated_m(self.flock.offset_m, track.velocity_m_s[1:] - track.velocity_m_s[0]))
        self.slot_m = self._middle_m * direction(rng.normal(bearing, _SLOT_SPREAD_RAD))
        self._look(np.array(np.nan))

    def _look(self, usual_m_s: Array) -> None:
        leader = Track(*(each[0] for each in self._radio.heard))
        self._seen = situation(of_followers(self._everyone), leader, self.slot_m, self._middle_m, usual_m_s)

    def observe(self) -> Situation:
        return self._seen

    def step(self, command: Command) -> tuple[Array, Array]:
        earned, _ = super().step(command)
        self._everyone = self.flock.measure()
        self._radio.listen(self._everyone.track)
        missed_m = np.hypot(self.truth.distance_m - self._middle_m, around_m(self.flock.offset_m, self.slot_m))
        moved = self._rng.random(self.slot_m.shape) < _SLOT_MOVES_PER_S
        self.slot_m[moved] *= direction(self._rng.normal(0.0, 2 * _SLOT_SPREAD_RAD, moved.sum()))
        self._look(self._seen.usual_m_s)
        return earned - SLOT_COST_PER_M * np.minimum(missed_m, AROUND_M), earned


def training_episodes(
    controller: str, plane: Plane, band_m: Band, rng: np.random.Generator, followers: int, episodes: int
) -> PaperEpisodes:
    if controller == "paper":
        return PaperEpisodes(paper_model(plane), band_m, rng, ("join",), followers, episodes)
    return SlotEpisodes(varied(plane, rng, episodes), band_m, rng, _VARIED_STARTS, followers, episodes)


def score(policy: Policy, episodes: PaperEpisodes) -> dict[str, float]:
    """The mean reward for each step (Eq. 14), and the share of the last 30 s in the band."""
    rewards, inside = [], []
    for _ in range(EPISODE_STEPS):
        rewards.append(episodes.step(policy(episodes.observe()))[1])
        inside.append(outside_band_m(episodes.truth.distance_m, episodes.band_m) == 0)
    return {"reward": float(np.mean(rewards)), "in_band": float(np.mean(inside[-SETTLED_STEPS:]))}


def score_on_paper(
    policy: Policy, plane: Plane, band_m: Band, start: Start, stream: Sequence[int], episodes: int
) -> dict[str, float]:
    """On the paper's model, with its two followers."""
    return score(
        policy, PaperEpisodes(paper_model(plane), band_m, np.random.default_rng(stream), (start,), 2, episodes)
    )
