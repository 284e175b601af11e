"""The last stage before the attitude loop: the least change of acceleration that keeps every clearance."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.encounter import Encounter
from uav_rl_control.avoidance.obstacles import SENSING_RANGE_M
from uav_rl_control.geometry.arrays import UP, Array, dot, limit_norm

MARGIN_M = 0.45
MAX_ACCELERATION_M_S2 = 4.0
_DAMPING_PER_S, _STIFFNESS_PER_S2 = 4.5, 4.5
_SWEEPS = 12


class Barrier(NamedTuple):
    """normal · acceleration ≥ bound, for each surface."""

    normal: Array
    bound_m_s2: Array

    def filter(self, acceleration_m_s2: Array) -> Array:
        """Project onto the most violated constraint in turn. Within the vehicle's limit, safety has the last word."""
        acceleration = limit_norm(acceleration_m_s2, MAX_ACCELERATION_M_S2)
        for _ in range(_SWEEPS):
            shortfall = self.bound_m_s2 - dot(self.normal, acceleration[..., None, :])
            if shortfall.max() < 1e-3:
                break
            worst = shortfall.argmax(axis=-1)[..., None]
            push = np.maximum(np.take_along_axis(shortfall, worst, -1), 0.0)
            normal = np.take_along_axis(self.normal, worst[..., None], -2)[..., 0, :]
            acceleration = limit_norm(acceleration + push * normal, MAX_ACCELERATION_M_S2)
        return acceleration


def _bound(room_m: Array, closing_m_s: Array) -> Array:
    return _DAMPING_PER_S * closing_m_s - _STIFFNESS_PER_S2 * room_m


def barrier(met: Encounter, above_floor_m: Array, climb_m_s: Array) -> Barrier:
    bound = _bound(met.clearance_m - MARGIN_M, met.closing_m_s) - met.passing_m_s**2 * met.curvature_per_m
    bound = np.where(met.clearance_m < SENSING_RANGE_M, bound, -np.inf)
    floor_normal = np.broadcast_to(UP, (*above_floor_m.shape, 1, 3))
    return Barrier(
        np.concatenate([met.normal, floor_normal], axis=-2),
        np.concatenate([bound, _bound(above_floor_m, -climb_m_s)[..., None]], axis=-1),
    )
