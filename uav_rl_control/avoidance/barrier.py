"""The last stage before the attitude loop: the least change of acceleration that keeps every clearance."""

import math
from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.encounter import Encounter
from uav_rl_control.avoidance.limits import Airspace, Authority
from uav_rl_control.geometry.arrays import LEVEL, UP, Array, clip, limit_norm, norm, unit

_DRIFT_M_S, _SWERVE_M_S2 = 0.1, 2.0  # how far an obstacle may have strayed since it was measured
_STIFFER, _DEEPEST_M = 3.0, 1.0  # room lost inside the margin counts this many times, up to this much
_TRUSTED_CURVE = 0.7  # a vehicle that lags cannot follow a surface round as closely as it means to
_OVER_OR_UNDER_M_S = 2.0
_FLOOR_AND_CEILING, _FENCE = np.outer([1, -1, 0], UP), UP[:, None]
_SWEEPS, _TOLERANCE_M_S2 = 8, 0.01


def _spiral(count: int) -> Array:
    """Directions spread evenly over the sphere."""
    rise, turn = np.linspace(-1.0, 1.0, count), math.pi * (3 - math.sqrt(5)) * np.arange(count)
    return np.stack([np.sqrt(1 - rise**2) * np.cos(turn), np.sqrt(1 - rise**2) * np.sin(turn), rise], axis=-1)


_ESCAPES = _spiral(128)


class BarrierGains(NamedTuple):
    margin_m: float = 0.3
    approach_per_s: float = 1.5  # α: the share of its spare room that the vehicle may use up each second
    caution_s: float = 0.2  # added to the vehicle's own response


class Barrier(NamedTuple):
    """normal · acceleration ≥ bound for each surface, and |acceleration| ≤ most."""

    normal: Array
    bound_m_s2: Array
    most_m_s2: Array

    def filter(self, acceleration_m_s2: Array) -> Array:
        """Takes an acceleration within the limit, and returns it untouched if it is safe."""
        shortfall = self._shortfall(acceleration_m_s2)
        if shortfall.max() <= _TOLERANCE_M_S2:
            return acceleration_m_s2
        unsafe = shortfall.max(axis=-1) > _TOLERANCE_M_S2
        safe = acceleration_m_s2.copy()
        safe[unsafe] = Barrier(*(each[unsafe] for each in self))._project(safe[unsafe])
        return safe

    def _shortfall(self, acceleration_m_s2: Array) -> Array:
        return self.bound_m_s2 - (self.normal @ acceleration_m_s2[..., None])[..., 0]

    def _project(self, wanted: Array) -> Array:
        """Onto the most violated constraint in turn."""
        rows, earlier, acceleration = np.arange(len(wanted)), wanted, wanted
        for _ in range(_SWEEPS):
            shortfall = self._shortfall(acceleration)
            worst = shortfall.argmax(axis=-1)
            push = shortfall[rows, worst, None]
            if push.max() <= _TOLERANCE_M_S2:
                return acceleration
            pushed = acceleration + push * (push > _TOLERANCE_M_S2) * self.normal[rows, worst]
            earlier, acceleration = acceleration, limit_norm(pushed, self.most_m_s2)
        # Where the constraints conflict, or ask for more than there is, take what falls least short of any.
        between = np.stack([acceleration, (earlier + acceleration) / 2], axis=1)
        choices = np.concatenate([between, self.most_m_s2[:, None, None] * _ESCAPES], axis=1)
        shortfalls = (self.bound_m_s2[..., None] - self.normal @ choices.swapaxes(1, 2)).max(axis=1)
        cost = np.maximum(shortfalls, _TOLERANCE_M_S2) + 0.05 * norm(choices - acceleration[:, None])
        return choices[rows, cost.argmin(axis=-1)]


def _walls(airspace: Airspace, position_m: Array) -> tuple[Array, Array]:
    """The normals of the floor, the ceiling and the fence, and the room left to each."""
    normal = _FLOOR_AND_CEILING - _FENCE * unit(position_m * LEVEL)[..., None, :]
    return normal, (normal @ position_m[..., None])[..., 0] + [-airspace.floor_m, airspace.ceiling_m, airspace.fence_m]


def _dodge(met: Encounter, needed_m_s2: Array, authority: Authority) -> tuple[Array, Array]:
    """What comes on too fast to back away from can still be stepped aside from.

    Head-on, that is best done over or under it, since thrust answers sooner than tilt; and harder than the bound
    says, since the start is late.
    """
    alarm = met.moving * clip(2 * needed_m_s2 / authority.usual_m_s2[..., None] - 1, 0.0, 1.0)
    if not alarm.any():
        return met.normal, needed_m_s2
    upwards = _OVER_OR_UNDER_M_S * np.sign(met.tangent[..., 2]) / (1 + met.passing_m_s)
    aside = unit(met.tangent + upwards[..., None] * (UP - met.normal * met.normal[..., 2:]))
    return unit(met.normal + alarm[..., None] * aside), needed_m_s2 * (1 + alarm / 2)


def barrier(
    met: Encounter,
    position_m: Array,
    velocity_m_s: Array,
    airspace: Airspace,
    authority: Authority,
    gains: BarrierGains,
) -> Barrier:
    """h is the room that is left after the vehicle has reacted and then braked. It may shrink no faster than α h."""
    walls, to_walls_m = _walls(airspace, position_m)
    strayed_m = met.age_s * (_DRIFT_M_S + met.moving * (_SWERVE_M_S2 / 2) * met.age_s)
    normal = np.concatenate([walls, met.normal], axis=-2)
    room_m = np.concatenate([to_walls_m, met.clearance_m - gains.margin_m - strayed_m], axis=-1)
    closing_m_s = np.concatenate([(walls @ -velocity_m_s[..., None])[..., 0], met.closing_m_s], axis=-1)

    reaction_s = authority.response_s + gains.caution_s
    stopping_s = np.maximum(closing_m_s, 0.0) / authority.braking_m_s2(normal)
    spare_m = np.maximum(np.minimum(room_m, _STIFFER * room_m), -_DEEPEST_M) - closing_m_s * (
        reaction_s + stopping_s / 2
    )
    bound = (closing_m_s - gains.approach_per_s * spare_m) / (reaction_s + stopping_s)
    bound[..., 1] = np.maximum(bound[..., 1], -authority.climb_m_s2)  # thrust is a ceiling too
    needed = bound[..., 3:] - _TRUSTED_CURVE * met.passing_m_s**2 * met.curvature_per_m
    normal[..., 3:, :], bound[..., 3:] = _dodge(met, needed, authority)
    return Barrier(normal, np.minimum(bound, authority.most_m_s2[..., None]), authority.most_m_s2)
