"""Random obstacle scenes, many at once, to train the collision critic in and to score it."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.obstacles import CYLINDER, SPHERE, Drift, Obstacles, turned
from uav_rl_control.geometry.arrays import UP, Array, Indices, Mask, norm, unit

START_M = np.array([0.0, 0.0, 4.0])
ROUTE_M = 16.0
ABSENT_M = 1e4  # where the places that a scene does not use are kept
_POLE_HEIGHT_M = 12.0
_PLACES = 7


class Stream(Enum):
    """Whatever the seeds, no two purposes draw the same scenes."""

    TRAINING, CHECKING, TUNING, SCORING = range(4)

    def rng(self, *seeds: int) -> np.random.Generator:
        return np.random.default_rng([self.value, *seeds])


class Scenes(NamedTuple):
    """Each is flown from START_M to its own goal."""

    goal_m: Array
    field: Drift


def joined(*groups: Scenes) -> Scenes:
    stills, *sways = zip(*(each.field for each in groups), strict=True)
    still = Obstacles.from_rows(np.concatenate([each.rows() for each in stills]))
    return Scenes(np.concatenate([each.goal_m for each in groups]), Drift(still, *map(np.concatenate, sways)))


def _placed(rng: np.random.Generator, used: Indices, draw: Callable[[Array], tuple[Obstacles, Mask]]) -> Scenes:
    """draw takes each route's heading, and says which of its obstacles are allowed. The others are drawn again."""
    heading = rng.uniform(-np.pi, np.pi, (len(used), 1))
    obstacles, allowed = draw(heading)
    rows = obstacles.rows()
    while not allowed.all():
        again, better = draw(heading)
        rows, allowed = np.where(allowed[..., None], rows, again.rows()), allowed | better
    still = Obstacles.from_rows(rows)
    still.position_m[np.arange(_PLACES) >= used[:, None]] = ABSENT_M
    return Scenes(_along(ROUTE_M, heading)[:, 0], Drift(still, *np.zeros((3, *still.position_m.shape))))


def _along(distance_m: Array | float, heading_rad: Array) -> Array:
    return START_M + turned(np.multiply.outer(distance_m, [1.0, 0.0, 0.0]), heading_rad)


def static_scenes(rng: np.random.Generator, count: int) -> Scenes:
    """4–7 spheres and poles scattered about the route, the first on it, 1.5 m or more from both ends."""
    size = (count, _PLACES)

    def draw(heading: Array) -> tuple[Obstacles, Mask]:
        pole = rng.random(size) < 0.4
        radius = np.where(pole, rng.uniform(0.4, 1.0, size), rng.uniform(0.7, 2.0, size))
        aside = rng.normal(size=(*size, 3)) * [0.0, 2.0, 1.0] * (np.arange(_PLACES) > 0)[:, None]
        position = _along(rng.uniform(0.0, ROUTE_M, size), heading) + turned(aside, heading)
        position[..., 2] *= ~pole
        obstacles = Obstacles.round(np.where(pole, CYLINDER, SPHERE), position, radius, _POLE_HEIGHT_M * pole)
        ends = (obstacles.surface(_along(end, heading)[:, 0])[0] for end in (0.0, ROUTE_M))
        return obstacles, np.minimum(*ends) >= 1.5

    return _placed(rng, rng.integers(4, 8, count), draw)


def moving_scenes(
    rng: np.random.Generator, count: int, cruise_m_s: float = 2.0, speeds_m_s: tuple[float, float] = (0.5, 2.0)
) -> Scenes:
    """2–4 swaying spheres, each timed to meet a vehicle that flies straight, and 3 m or more from its start."""
    size = (count, _PLACES)
    amplitude = unit(rng.normal(size=(*size, 3))) * rng.uniform(0.0, 0.7, (*size, 1))

    def draw(heading: Array) -> tuple[Obstacles, Mask]:
        along, radius = rng.uniform(4.0, ROUTE_M - 4.0, size), rng.uniform(0.5, 1.5, size)
        velocity = unit(rng.normal(size=(*size, 3)) * (1 - 0.8 * UP)) * rng.uniform(*speeds_m_s, (*size, 1))
        meeting_s = along / cruise_m_s + 0.25 * cruise_m_s  # it starts from rest
        position = _along(along, heading) - velocity * meeting_s[..., None]
        allowed = norm(position - START_M) - radius - norm(amplitude) >= 3.0
        return Obstacles.round(SPHERE, position, radius)._replace(velocity_m_s=velocity), allowed

    scenes = _placed(rng, rng.integers(2, 5, count), draw)
    rate, phase = rng.uniform(0.5, 1.5, amplitude.shape), rng.uniform(-np.pi, np.pi, amplitude.shape)
    return scenes._replace(field=Drift(scenes.field.still, amplitude, rate, phase))


def mixed_scenes(rng: np.random.Generator, count: int, cruise_m_s: float = 2.0) -> Scenes:
    """The static half comes first."""
    return joined(static_scenes(rng, count // 2), moving_scenes(rng, count - count // 2, cruise_m_s))
