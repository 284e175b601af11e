"""The places of each shape, and who gets which."""

import math

import numpy as np

from uav_rl_control.formation.tracks import Vectors, direction
from uav_rl_control.geometry.arrays import Array, Indices

_ANTICIPATION_S = 4.0
_ARMS_RAD = {"line": math.pi / 2, "v": 3 * math.pi / 4}
_INNER_FIRST = 1e3  # outweighs any distance, so that a ring is full before the next is begun


def slots_m(shape: str, followers: int, middle_m: float, spacing_m: float) -> Vectors:
    """At least one for each follower, from the inside out, for a formation that points east."""
    if shape in _ARMS_RAD:
        ranks = middle_m + spacing_m * np.arange(math.ceil(followers / 2))
        return (ranks[:, None] * direction(_ARMS_RAD[shape] * np.array([1, -1]))).ravel()
    rings: list[Vectors] = []
    while sum(map(len, rings)) < followers:
        radius = middle_m + spacing_m * len(rings)
        count = max(math.floor(math.pi / math.asin(min(spacing_m / (2 * radius), 1.0))), 2)
        if not rings and 2 * followers <= count:
            count //= 2  # neighbours in adjacent slots set off the filter whenever the leader turns sharply
        rings.append(radius * direction(2 * np.pi * np.arange(count) / count))
    return np.concatenate(rings)


def anticipated_m(offset_m: Vectors, closing_m_s: Vectors) -> Vectors:
    """Where a follower will be from the leader by the time that it has matched its velocity."""
    return offset_m + _ANTICIPATION_S * closing_m_s


def assign(places_m: Vectors, slots: Vectors) -> Indices:
    """A slot for each place. No two paths cross, since swapping the ends of two that did would shorten the total."""
    return cheapest_matching(np.abs(places_m[:, None] - slots) + _INNER_FIRST * np.round(np.abs(slots)))


def cheapest_matching(costs: Array) -> Indices:
    """A column for each row, by the Hungarian method with shortest augmenting paths. What flies has no scipy."""
    rows, columns = costs.shape
    price, owner = np.zeros(columns), np.full(columns, -1)
    for row in range(rows):
        reach, before, visited = costs[row] - price, np.full(columns, -1), np.zeros(columns, bool)
        while owner[column := np.where(visited, np.inf, reach).argmin()] >= 0:
            visited[column] = True
            onward = costs[owner[column]] - price
            onward += reach[column] - onward[column]
            shorter = (onward < reach) & ~visited
            reach[shorter], before[shorter] = onward[shorter], column
        price[visited] += reach[visited] - reach[column]
        while before[column] >= 0:
            owner[column], column = owner[before[column]], before[column]
        owner[column] = row
    return np.argsort(owner)[columns - rows :]
