"""The collision critic: the discounted binary utility of Eq. 10–11, over clearance, closing and passing speed."""

import math

import numpy as np

from uav_rl_control.avoidance.encounter import Encounter
from uav_rl_control.geometry.arrays import Array, Mask, clip, dot, outer
from uav_rl_control.settings.model_file import Model

CENTRES = (np.linspace(0.0, 4.8, 7), np.linspace(-2.0, 4.0, 7), np.linspace(0.0, 3.2, 5))
WEIGHTS = 7 * 7 * 5
DANGER_M = 0.8  # ε of Eq. 10
HORIZON_S = 5.0  # γ = exp(−h / this)
_WIDTH = 0.9  # of the spacing
_MAX_WEIGHT = 1.5


# The three inputs' Gaussians lie side by side on one axis, so that each step below is one operation.
_INPUT = np.repeat(range(3), [len(each) for each in CENTRES])
_LOW, _HIGH = np.array([each[[0, -1]] for each in CENTRES]).T
_WIDTHS = _WIDTH * np.array([each[1] - each[0] for each in CENTRES])
_SPREAD = (np.arange(3)[:, None] == _INPUT) / _WIDTHS[_INPUT]
_OFFSETS = np.concatenate(CENTRES) / _WIDTHS[_INPUT]
_SAME_INPUT = (_INPUT[:, None] == _INPUT).astype(float)


def haste(closing_m_s: Array, passing_m_s: Array) -> Array:
    """How many times faster an encounter is than the grid holds. It is looked up slowed down, at the same angle."""
    return np.maximum(np.hypot(closing_m_s, passing_m_s) / CENTRES[2][-1], 1.0)


def _bases(clearance_m: Array, closing_m_s: Array, passing_m_s: Array) -> tuple[Array, Array, Array]:
    """Normalised Gaussians over clearance and closing speed; over passing speed; and that one's offsets, in widths."""
    slower, inputs = haste(closing_m_s, passing_m_s), np.empty((*clearance_m.shape, 3))
    inputs[..., 0], inputs[..., 1], inputs[..., 2] = clearance_m, closing_m_s / slower, passing_m_s / slower
    offset = clip(inputs, _LOW, _HIGH) @ _SPREAD - _OFFSETS
    bumps = np.exp(-0.5 * offset * offset)
    bumps /= bumps @ _SAME_INPUT
    return outer(bumps[..., :7], bumps[..., 7:14]), bumps[..., 14:], offset[..., 14:]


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
        approach, passing, offset = _bases(*inputs)
        along = approach @ self.weights.reshape(*self.weights.shape[:-1], -1, len(CENTRES[2]))
        risk = dot(along, passing)
        return risk, dot((risk[..., None] - along) * passing, offset) / _WIDTHS[2]

    def learn(self, earlier: Encounter, present: Encounter, step_s: float, seen: Mask, rate_per_s: float) -> None:
        """One normalised temporal-difference step for each obstacle that is seen."""
        before, after = [earlier[:3], present[:3]]
        if self.weights.ndim == 1:
            before, after, seen = [each[seen] for each in before], [each[seen] for each in after], seen[seen]  # type: ignore[assignment]
        target = np.where(after[0] < DANGER_M, 1.0, math.exp(-step_s / HORIZON_S) * self.evaluate(*after)[0])
        features = outer(*_bases(*before)[:2])
        step = features * (rate_per_s * step_s * seen / dot(features, features))[..., None]
        error = target - (features @ self.weights[..., None])[..., 0]
        # Many samples on one weight at once would add up to an overshoot.
        change = (error[..., None, :] @ step)[..., 0, :] / np.maximum(1.0, 2 * step.sum(axis=-2))
        self.weights = clip(self.weights + change, 0.0, _MAX_WEIGHT)
