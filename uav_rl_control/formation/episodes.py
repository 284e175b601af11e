"""How the paper's episodes begin, and how its leader flies."""

import numpy as np

from uav_rl_control.geometry.arrays import Array, clip, norm
from uav_rl_control.settings.formation import MAX_ROLL_DEG, Start

# Nearest and farthest distance, largest heading difference, and least distance between followers.
STARTS: dict[Start, tuple[float, float, float, float]] = {
    "hold": (40.0, 60.0, 10.0, 20.0),
    "join": (20.0, 100.0, 60.0, 20.0),
    "wide": (20.0, 150.0, 180.0, 20.0),
    "spaced": (40.0, 150.0, 10.0, 30.0),
}
_ROLL_STEP_RAD = np.radians(10.0)
_TRIES = 200


def draw_starts(rng: np.random.Generator, start: Start, count: int) -> tuple[Array, Array]:
    """Positions and headings relative to the leader, each drawn on its own."""
    near, far, heading_deg, _ = STARTS[start]
    distance, bearing = rng.uniform(near, far, count), rng.uniform(-np.pi, np.pi, count)
    position = distance[:, None] * np.stack([np.cos(bearing), np.sin(bearing)], axis=-1)
    return position, np.radians(rng.uniform(-heading_deg, heading_deg, count))


def draw_formation(rng: np.random.Generator, start: Start, followers: int) -> tuple[Array, Array]:
    """Starts that are also apart from one another, or as far apart as a crowded ring allows."""
    positions, headings = draw_starts(rng, start, followers)
    for index in range(1, followers):
        candidates, _ = draw_starts(rng, start, _TRIES)
        room = norm(candidates[:, None] - positions[:index]).min(axis=1)
        positions[index] = candidates[np.argmax(np.minimum(room, STARTS[start][3]))]
    return positions, headings


def random_roll_rad(rng: np.random.Generator, roll_rad: Array) -> Array:
    """One of the paper's three actions (Eq. 5, 6), at random."""
    limit = np.radians(MAX_ROLL_DEG)
    return clip(roll_rad + _ROLL_STEP_RAD * rng.integers(-1, 2, np.shape(roll_rad)), -limit, limit)
