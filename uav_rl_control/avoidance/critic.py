"""The collision critic: the discounted binary utility of Eq. 10–11, over clearance, closing and passing speed."""

import math
from collections.abc import Iterator

import numpy as np

from uav_rl_control.avoidance.encounter import Encounter
from uav_rl_control.geometry.arrays import Array, Mask, clip, dot, outer
from uav_rl_control.settings.model_file import Model

CENTRES = (np.linspace(0.0, 4.8, 7), np.linspace(-2.0, 4.0, 7), np.linspace(0.0, 3.2, 5))
WEIGHTS = 7 * 7 * 5
DANGER_M = 0.8  # ε of Eq. 10
HORIZON_S = 5.0  # γ = exp(−h / this)
_WIDTH = 0.7  # of the spacing
_MAX_WEIGHT = 1.5


def _basis(value: Array, centres: Array) -> tuple[Array, Array]:
    """Normalised Gaussians along one input, and how many widths it is from each."""
    offset = (clip(value, centres[0], centres[-1])[..., None] - centres) / (_WIDTH * (centres[1] - centres[0]))
    bumps = np.exp(-0.5 * offset**2)
    return bumps / (bumps @ np.ones((len(centres), 1))), offset


def haste(closing_m_s: Array, passing_m_s: Array) -> Array:
    """How many times faster an encounter is than the grid holds. It is looked up slowed down, at the same angle."""
    return np.maximum(np.hypot(closing_m_s, passing_m_s) / CENTRES[2][-1], 1.0)


def _bases(clearance_m: Array, closing_m_s: Array, passing_m_s: Array) -> Iterator[tuple[Array, Array]]:
    slower = haste(closing_m_s, passing_m_s)
    return map(_basis, (clearance_m, closing_m_s / slower, passing_m_s / slower), CENTRES)


def _features(*inputs: Array) -> Array:
    (clearance, _), (closing, _), (passing, _) = _bases(*inputs)
    return outer(outer(clearance, closing), passing)


class CollisionCritic:
    """One set of weights serves every obstacle. A batch of vehicles shares one set, or has one each."""

    def __init__(self, weights: Array) -> None:
        self.weights = weights

    @classmethod
    def from_model(cls, model: Model) -> "CollisionCritic":
        model.require("kind", "avoidance", "`uav-rl train avoidance` writes one")
        return cls(model.array("weights", WEIGHTS))

    def risk(self, clearance_m: Array, closing_m_s: Array, passing_m_s: Array) -> Array:
        """L, over inputs that broadcast."""
        return self.evaluate(*np.broadcast_arrays(clearance_m, closing_m_s, passing_m_s))[0]

    def evaluate(self, *inputs: Array) -> tuple[Array, Array]:
        """L, and its slope along the passing speed."""
        (clearance, _), (closing, _), (passing, offset) = _bases(*inputs)
        shares = passing * (outer(clearance, closing) @ self.weights.reshape(*self.weights.shape[:-1], -1, 5))
        risk = shares.sum(axis=-1)
        return risk, (risk * dot(passing, offset) - dot(shares, offset)) / (_WIDTH * CENTRES[2][1])

    def learn(self, earlier: Encounter, present: Encounter, step_s: float, seen: Mask, rate_per_s: float) -> None:
        """One normalised temporal-difference step for each obstacle that is seen."""
        before, after = [earlier[:3], present[:3]]
        if self.weights.ndim == 1:
            before, after, seen = [each[seen] for each in before], [each[seen] for each in after], seen[seen]  # type: ignore[assignment]
        target = np.where(after[0] < DANGER_M, 1.0, math.exp(-step_s / HORIZON_S) * self.evaluate(*after)[0])
        features = _features(*before)
        step = features * (rate_per_s * step_s * seen / dot(features, features))[..., None]
        error = target - (features @ self.weights[..., None])[..., 0]
        # Many samples on one weight at once would add up to an overshoot.
        change = (error[..., None, :] @ step)[..., 0, :] / np.maximum(1.0, 2 * step.sum(axis=-2))
        self.weights = clip(self.weights + change, 0.0, _MAX_WEIGHT)
