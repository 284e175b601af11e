"""Whole formations under the followers' own guidance, a batch of episodes at a time, judged from the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.guidance import Guidance
from uav_rl_control.formation.layers import layers_m
from uav_rl_control.formation.orbit import orbit_centre_m
from uav_rl_control.formation.separation import FORGOTTEN_S
from uav_rl_control.formation.slots import anticipated_m, assign, slots_m
from uav_rl_control.formation.state import outside_band_m, reward
from uav_rl_control.formation.tracks import Own, Track, Vectors
from uav_rl_control.geometry.arrays import Array, Mask, clip
from uav_rl_control.settings.formation import FormationScenario, Start
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.sim.conditions import Conditions
from uav_rl_control.sim.flock import EPISODE_STEPS, Flock, of_followers
from uav_rl_control.sim.flock_radio import FlockRadio
from uav_rl_control.training.formation_env import SETTLED_STEPS

SCENARIO = FormationScenario()
_LINKS_AT_ONCE = 50_000
_HOLDING_ERROR_M = 1.0  # PX4 held the Gazebo plane's height to about this
_BURST_S, _BURST_SHARE, _ONE_WAY_SHARE = 3.0, 0.3, 0.2
Outage = Literal["", "burst", "one-way", "leader"]


@dataclass(frozen=True)
class Case:
    conditions: Conditions
    start: Start
    followers: int = 2
    layered: bool = True
    height_error_m: float = 0.0  # each aircraft's is uniform within this
    reported: bool = True
    outage: Outage = ""


class Outcome(NamedTuple):
    """One value for each episode. The band and the slot are judged over the last 30 s."""

    reward: Array
    in_band: Array
    slot_error_m: Array
    overridden: Array
    separation_m: Array


class _Outages:
    """Which links are down, by sender, follower and episode."""

    def __init__(self, kind: Outage, rng: np.random.Generator, shape: tuple[int, int, int]) -> None:
        self._kind, self._rng, self._down = kind, rng, np.zeros(shape, bool)
        self._from_step = np.where(rng.random(shape) < _ONE_WAY_SHARE, rng.integers(30, size=shape), math.inf)
        if kind == "leader":
            self._from_step[0], self._from_step[1:] = rng.integers(30, size=shape[2]), math.inf

    def at(self, step: int) -> Mask:
        if self._kind == "burst":
            changes = np.where(self._down, 1.0, _BURST_SHARE / (1 - _BURST_SHARE)) / _BURST_S
            self._down = self._down ^ (self._rng.random(self._down.shape) < changes)
        elif self._kind:
            self._down = step >= self._from_step
        return self._down


def _closest_m(path_m: Vectors, height_m: Array) -> Array:
    """Between ticks too, along straight lines. Only pairs that are near in height can be the closest."""
    first, second = np.triu_indices(len(height_m), 1)
    above = np.abs(height_m[first] - height_m[second])
    near = (above < 4 * SCENARIO.layer_m).any(axis=1)
    apart = path_m[:, first[near]] - path_m[:, second[near]]
    moved = np.diff(apart, axis=0)
    share = clip(-(apart[:-1] * np.conj(moved)).real / np.maximum(np.abs(moved) ** 2, 1e-12), 0.0, 1.0)
    return np.hypot(np.abs(apart[:-1] + share * moved).min(axis=0), above[near]).min(axis=0)


def _fly_batch(guidance: Guidance, case: Case, stream: Sequence[int], episodes: int) -> Outcome:
    rng, shape, band = np.random.default_rng(stream), (case.followers, episodes), SCENARIO.band_m
    flock = Flock(case.conditions, rng, (case.start,), shape, sum(band) / 2)
    reported = np.full(flock.yaw_rad.shape, case.reported * case.height_error_m / math.sqrt(3))
    believed = np.insert(layers_m(reported, SCENARIO.layer_m), 0, 0.0, axis=0) * case.layered
    believed += case.layered * _HOLDING_ERROR_M * rng.uniform(-1, 1, believed.shape)
    height = believed + case.height_error_m * rng.uniform(-1, 1, believed.shape)

    def measure() -> Own:
        everyone = flock.measure()
        return everyone._replace(track=everyone.track._replace(height_m=believed, height_error_m=reported))

    everyone, slots = measure(), slots_m(SCENARIO.shape, case.followers, sum(band) / 2, SCENARIO.spacing_m)
    velocity = everyone.track.velocity_m_s
    places = anticipated_m(flock.offset_m, velocity[1:] - velocity[0])
    slot = slots[np.array([assign(each, slots) for each in places.T]).T]
    radio = FlockRadio(flock, rng, 1 + case.followers, everyone.track)
    outages = _Outages(case.outage, rng, (1 + case.followers, *shape))
    itself = np.eye(1 + case.followers, case.followers, -1, dtype=bool)[..., None]
    centre, usual, steps = np.full(slot.size, complex(math.nan)), np.array(math.nan), []
    for step in range(EPISODE_STEPS):
        own, heard = of_followers(everyone), radio.heard
        own = Own(Track(*map(np.ravel, own.track)), *map(np.ravel, own[1:]))
        heard = heard._replace(age_s=np.where(itself, FORGOTTEN_S, heard.age_s))
        others = Track(*(each.reshape(len(each), -1) for each in heard))
        lost = (others.age_s[0] > PilotSettings.leader_timeout_s) & np.isnan(centre)
        centre[lost] = orbit_centre_m(own.track, guidance.loiter_radius_m, math.inf)[lost]
        decision = guidance.decide(own, others, slot.ravel(), centre, usual)
        usual = decision.seen.usual_m_s

        began = flock.position_m
        flock.step(Command(*(each.reshape(shape) for each in decision.command)))
        everyone, truth = measure(), flock.truth
        radio.listen(everyone.track, outages.at(step))
        figures = reward(truth, band), outside_band_m(truth.distance_m, band) == 0, np.abs(flock.offset_m - slot)
        means = np.mean([*figures, decision.overridden.reshape(shape)], axis=1)
        steps.append([*means, _closest_m(np.concatenate([began[None], flock.path_m()]), height)])
    earned, inside, missed, overridden, closest = np.swapaxes(steps, 0, 1)
    settled = (each[-SETTLED_STEPS:].mean(axis=0) for each in (inside, missed))
    return Outcome(earned.mean(axis=0), next(settled), next(settled), overridden.mean(axis=0), closest.min(axis=0))


def fly(guidance: Guidance, case: Case, stream: Sequence[int], episodes: int) -> Outcome:
    size = min(max(_LINKS_AT_ONCE // (case.followers * (1 + case.followers)), 1), 1000)
    batches = Parallel()(
        delayed(_fly_batch)(guidance, case, [*stream, first], min(size, episodes - first))
        for first in range(0, episodes, size)
    )
    return Outcome(*np.concatenate(batches, axis=1))
