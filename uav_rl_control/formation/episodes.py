"""How the paper's episodes begin, and how its leader flies."""

from collections.abc import Sequence

import numpy as np

from uav_rl_control.formation.paper import stepped_roll_rad
from uav_rl_control.formation.tracks import Vectors, direction
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.formation import Start

# Nearest and farthest distance, largest heading difference, and least distance between followers.
STARTS: dict[Start, tuple[float, float, float, float]] = {
    "hold": (40.0, 60.0, 10.0, 20.0),
    "join": (20.0, 100.0, 60.0, 20.0),
    "wide": (20.0, 150.0, 180.0, 20.0),
    "spaced": (40.0, 150.0, 10.0, 30.0),
}
_MIDDLE_M = 50.0
_TRIES = 200


def draw_starts(
    rng: np.random.Generator, starts: Sequence[Start], followers: int, episodes: int, middle_m: float = _MIDDLE_M
) -> tuple[Vectors, Array]:
    """Places and headings from the leader's, by follower and episode. The episodes take the starts in turn.

    Followers are apart, or as far apart as a crowded ring allows. Distances scale with the middle of the band.
    """
    near, far, heading_deg, apart = np.array([STARTS[start] for start in starts])[np.arange(episodes) % len(starts)].T
    places = np.zeros((followers, episodes), complex)
    for index in range(followers):
        room = np.full(episodes, -1.0)
        for _ in range(_TRIES):
            if not len(left := np.flatnonzero(room < apart)):
                break
            distance = rng.uniform(near[left], far[left]) * middle_m / _MIDDLE_M
            tried = distance * direction(rng.uniform(-np.pi, np.pi, len(left)))
            found = np.abs(tried - places[:index, left]).min(axis=0, initial=np.inf)
            better = found > room[left]
            places[index, left[better]], room[left[better]] = tried[better], found[better]
    return places, np.radians(rng.uniform(-heading_deg, heading_deg, (followers, episodes)))


def random_roll_rad(rng: np.random.Generator, roll_rad: Array) -> Array:
    """One of the paper's three actions (Eq. 5, 6), at random."""
    return stepped_roll_rad(roll_rad, rng.integers(3, size=np.shape(roll_rad)))
