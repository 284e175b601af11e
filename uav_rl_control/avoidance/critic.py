"""The collision critic: the discounted binary utility of Eq. 10–11, over clearance, closing and passing speed."""

import numpy as np

from uav_rl_control.avoidance.encounter import Encounter
from uav_rl_control.geometry.arrays import Array, Mask, clip, dot, outer
from uav_rl_control.settings.model_file import Model

CENTRES = (np.linspace(0.0, 4.8, 7), np.linspace(-2.0, 4.0, 7), np.linspace(0.0, 3.2, 5))
WEIGHTS = 7 * 7 * 5
DANGER_M = 0.75  # ε of Eq. 10
DISCOUNT = 0.967  # for each step of STEP_S
STEP_S = 0.05
_WIDTH = 0.7  # of the spacing
_LEARNING_RATE = 0.05
_MAX_WEIGHT = 1.5


def _basis(value: Array, centres: Array) -> tuple[Array, Array]:
    """Normalised Gaussians along one input, and their derivatives."""
    width = _WIDTH * (centres[1] - centres[0])
    offset = (clip(value, centres[0], centres[-1])[..., None] - centres) / width
    bumps = np.exp(-0.5 * offset**2)
    bumps /= bumps.sum(axis=-1, keepdims=True)
    return bumps, bumps * (dot(bumps, offset)[..., None] - offset) / width


def _bases(met: Encounter) -> list[tuple[Array, Array]]:
    return list(map(_basis, (met.clearance_m, met.closing_m_s, met.passing_m_s), CENTRES))


def features(met: Encounter) -> Array:
    (clearance, _), (closing, _), (passing, _) = _bases(met)
    return outer(outer(clearance, closing), passing)


class CollisionCritic:
    """One set of weights serves every obstacle."""

    def __init__(self, weights: Array) -> None:
        self.weights = weights

    @classmethod
    def from_model(cls, model: Model) -> "CollisionCritic":
        model.require("kind", "avoidance", "`uav-rl train avoidance` writes one")
        return cls(model.array("weights", WEIGHTS))

    def risk(self, clearance_m: Array, closing_m_s: Array, passing_m_s: Array) -> Array:
        """L, over inputs that broadcast."""
        inputs = np.broadcast_arrays(clearance_m, closing_m_s, passing_m_s)
        (clearance, _), (closing, _), (passing, _) = map(_basis, inputs, CENTRES)
        return outer(outer(clearance, closing), passing) @ self.weights

    def evaluate(self, met: Encounter) -> tuple[Array, Array, Array, Array]:
        """The risk L, and its slopes along clearance, closing speed and passing speed."""
        (clearance, d_clearance), (closing, d_closing), (passing, d_passing) = _bases(met)
        planes = np.array([outer(clearance, closing), outer(d_clearance, closing), outer(clearance, d_closing)])
        lines = planes @ self.weights.reshape(-1, len(CENTRES[2]))
        risk, by_clearance, by_closing = dot(lines, passing)
        return risk, by_clearance, by_closing, dot(lines[0], d_passing)

    def learn(self, earlier: Array, present: Array, clearance_m: Array, seen: Mask) -> None:
        """One normalised temporal-difference step from each seen pair of features, STEP_S apart."""
        earlier = earlier[seen]
        target = np.where(clearance_m[seen] < DANGER_M, 1.0, DISCOUNT * (present[seen] @ self.weights))
        step = _LEARNING_RATE * earlier / dot(earlier, earlier)[:, None]
        # Many samples on one weight at once would add up to an overshoot.
        change = (target - earlier @ self.weights) @ step / np.maximum(1.0, 4 * step.sum(axis=0))
        self.weights = clip(self.weights + change, 0.0, _MAX_WEIGHT)
