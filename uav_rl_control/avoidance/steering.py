"""How the collision critic steers: it sidesteps each obstacle by as much as the risk exceeds what is tolerated."""

from typing import NamedTuple, Protocol

import numpy as np

from uav_rl_control.avoidance.critic import CollisionCritic, haste
from uav_rl_control.avoidance.encounter import Encounter
from uav_rl_control.geometry.arrays import Array


class Steering(Protocol):
    def push(self, met: Encounter) -> tuple[Array, Array]:
        """For each obstacle: the change of velocity that it asks for, and its risk."""


class CriticGains(NamedTuple):
    """From `python -m uav_rl_control.bench.avoidance_tuning`, as are the guidance's."""

    tolerated_risk: float = 0.353
    by_risk_m_s: float = 1.85
    by_slope_m2_s2: float = 21.9
    outwards: float = 0.294


class CriticSteering(NamedTuple):
    critic: CollisionCritic
    gains: CriticGains = CriticGains()

    def push(self, met: Encounter) -> tuple[Array, Array]:
        gains, (risk, slope) = self.gains, self.critic.evaluate(*met[:3])
        size = np.maximum(risk - gains.tolerated_risk, 0.0) * (
            gains.by_risk_m_s - gains.by_slope_m2_s2 * np.minimum(slope, 0.0)
        )
        # At right angles to the relative velocity, which turns the vehicle without slowing it.
        closing = np.maximum(met.closing_m_s, 0.0)
        size *= haste(*met[1:3]) / np.maximum(np.hypot(closing, met.passing_m_s), 1e-6)
        outwards = gains.outwards * size * met.passing_m_s
        return outwards[..., None] * met.normal + (size * closing)[..., None] * met.tangent, risk
