"""A look-ahead filter that changes a command only when it would bring another aircraft, or the leader, too near."""

from typing import Any

import numpy as np

from uav_rl_control.formation.actions import Command, limited
from uav_rl_control.formation.layers import MIN_SEPARATION_M, SIGMAS
from uav_rl_control.formation.state import turn_rate_rad_s
from uav_rl_control.formation.tracks import Own, Track, Vectors, caught_up, direction, speed_of
from uav_rl_control.geometry.arrays import Array, Indices, Mask, clip
from uav_rl_control.settings.airframe import Plane

FORGOTTEN_S = 10.0  # after this, a silent aircraft could be anywhere on its layer
_STEP_S, _ROLLING_S, _HELD_S = 0.5, 0.5, 1.5
_TIMES_S = _STEP_S * np.arange(1, 7)
_BUFFER_M, _SAME_LAYER_BUFFER_M = 7.0, 3.0
_LEADER_BUFFER_M = 8.0  # on its layer. It gives no way, and may turn towards a follower at any moment
_CLOSING_PER_S = 0.12  # the room beyond the margin may shrink by this share of itself
_UNSEEN_M_S2, _UNSEEN_M = 2.0, 25.0  # how a neighbour may have strayed since it was heard, and the most allowed for
_UNREPORTED_M = 5.0  # barometers drift apart unnoticed, so no height is trusted to better than this
_URGENCY_S, _INSIDE_COST = 3.0, 20.0
_ROLL_COST_PER_RAD2, _SPEED_COST_PER_M2_S2 = 30.0, 0.1
_ESCAPES = np.array(
    [(roll, speed) for roll in np.radians([0, 6, -6, 14, -14, 28, -28, 60, -60]) for speed in (0, -8, 8)]
)


def _path_m(air_m_s: Vectors, rolls_rad: tuple[Array, Array, Array], speeding_m_s: Array | float = 0.0) -> Vectors:
    """Along a new last axis. The present roll gives way to the command, and that to the roll that all settle on."""
    times = _TIMES_S - _STEP_S / 2
    spans = (
        np.minimum(times, _ROLLING_S),
        clip(times - _ROLLING_S, 0, _HELD_S),
        np.maximum(times - _ROLLING_S - _HELD_S, 0),
    )
    speed = speed_of(air_m_s)
    turn: Any = sum(turn_rate_rad_s(roll, speed)[..., None] * span for roll, span in zip(rolls_rad, spans, strict=True))
    gained = (speeding_m_s / speed)[..., None] * np.minimum(times / _HELD_S, 1.0)
    return np.cumsum(_STEP_S * air_m_s[..., None] * (1 + gained) * direction(turn), axis=-1)


def _level_with(own: Track, others: Track) -> Array:
    """The share of the horizontal margin that is needed: 1 at one height, and 0 once height alone is enough."""
    above, closing = others.height_m - own.height_m, others.climb_m_s - own.climb_m_s
    later = above + others.climb_m_s * others.age_s + closing * _TIMES_S[-1]
    gap = np.where(above * later > 0, np.minimum(np.abs(above), np.abs(later)), 0.0)
    for each in (own, others):
        gap = gap - np.maximum(SIGMAS * each.height_error_m, _UNREPORTED_M)
    return np.sqrt(1 - clip(gap / MIN_SEPARATION_M, 0.0, 1.0) ** 2)


def _intrusion(paths_m: Vectors, threats_m: Vectors, allowed_m: Array, margin_m: Array) -> Array:
    """Hemmed in, a follower would rather close too fast on a far aircraft than enter a near one's margin."""
    distance = np.abs(threats_m - paths_m)
    hasty, inside = (np.maximum(each - distance, 0.0) for each in (allowed_m, margin_m))
    return (hasty**2 + _INSIDE_COST * inside**2) @ np.exp(-_TIMES_S / _URGENCY_S)


def keep_apart(wanted: Command, own: Own, others: Track, common_rad: Array, plane: Plane) -> tuple[Command, Mask]:
    """The command to fly, and where it is not the wanted one.

    Arrays run by follower, and those of others by neighbour first. common_rad is the roll that the formation is
    taken to settle on, or NaN where each keeps its own. The work grows with the neighbours that are near in height.
    """
    share = _level_with(own.track, others)
    who, neighbour = np.nonzero(((share > 0) & (others.age_s < FORGOTTEN_S)).T)
    other = Track(*(each[neighbour, who] for each in others))
    position, air = caught_up(other, own.wind_m_s[who])
    # A neighbour's own command is about to change. Two that each counted on the other's would dodge back and forth.
    settled = np.where(np.isnan(common_rad[who]), other.roll_rad, common_rad[who])
    apart = position - own.track.position_m[who]
    threats = apart[:, None] + _path_m(air, (other.roll_rad, settled, settled))
    doubt = SIGMAS * (other.error_m + own.track.error_m[who]) + np.minimum(_UNSEEN_M_S2 * other.age_s**2 / 2, _UNSEEN_M)
    same_layer = np.abs(other.height_m - own.track.height_m[who]) < MIN_SEPARATION_M / 2
    buffer_m = _BUFFER_M + same_layer * np.where(neighbour == 0, _LEADER_BUFFER_M, _SAME_LAYER_BUFFER_M)
    least = (MIN_SEPARATION_M + buffer_m + doubt)[:, None]
    allowed = least + np.maximum(np.abs(apart)[:, None] - least, 0.0) * np.exp(-_CLOSING_PER_S * _TIMES_S)
    least, allowed = (share[neighbour, who, None] * each for each in (least, allowed))

    def try_out(rows: Indices, escapes: Array) -> tuple[Command, Vectors]:
        air_m_s, roll, common = own.air_m_s[rows, None], own.track.roll_rad[rows, None], common_rad[rows, None]
        changed = wanted.roll_rad[rows, None] + escapes[:, 0], wanted.airspeed_m_s[rows, None] + escapes[:, 1]
        tried = limited(*changed, own.roll_limit_rad[rows, None], plane)
        speeding = (tried.airspeed_m_s - np.abs(air_m_s)) * -np.expm1(-_HELD_S / own.airspeed_lag_s[rows, None])
        rolls = roll, tried.roll_rad, np.where(np.isnan(common), tried.roll_rad, common)
        return tried, _path_m(air_m_s, rolls, speeding)

    everyone = np.arange(len(common_rad))
    threatened = np.unique(who[_intrusion(try_out(everyone, _ESCAPES[:1])[1][who, 0], threats, allowed, least) > 0])
    tried, paths = try_out(threatened, _ESCAPES)
    cost = _ROLL_COST_PER_RAD2 * (tried.roll_rad - wanted.roll_rad[threatened, None]) ** 2
    cost += _SPEED_COST_PER_M2_S2 * (tried.airspeed_m_s - wanted.airspeed_m_s[threatened, None]) ** 2
    pairs = np.flatnonzero(np.isin(who, threatened))
    rows = np.searchsorted(threatened, who[pairs])
    np.add.at(cost, rows, _intrusion(paths[rows], threats[pairs, None], allowed[pairs, None], least[pairs, None]))

    best, flown = cost.argmin(axis=1), Command(*map(np.copy, wanted))
    for column, choices in zip(flown, tried, strict=True):
        column[threatened] = choices[np.arange(len(best)), best]
    return flown, np.isin(everyone, threatened[best > 0])
