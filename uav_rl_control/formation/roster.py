"""The leader's table of each follower's slot and layer."""

import math

import numpy as np

from uav_rl_control.formation.layers import layers_m
from uav_rl_control.formation.separation import FORGOTTEN_S
from uav_rl_control.formation.slots import anticipated_m, assign, slots_m
from uav_rl_control.formation.state import DECISION_S
from uav_rl_control.formation.tracks import Track, direction
from uav_rl_control.geometry.arrays import Array, Mask, clip, wrap
from uav_rl_control.settings.formation import FormationScenario

_APPROACH_M = 150.0  # beyond the outermost slot. A follower gets its slot once it is clear which side it comes from
_SWING_M_S = 1.5  # of the outermost slot; one fixed in the leader's frame would need 12 m/s in a 20° turn
_ERROR_DECAY_M_S, _MAX_ERROR_M = 0.01, 10.0


class Roster:
    """A ring keeps its direction in the world. A line or a V turns slowly after the leader's course."""

    def __init__(self, scenario: FormationScenario, room_m: float) -> None:
        self._scenario, self._room_m, self._middle_m = scenario, room_m, sum(scenario.band_m) / 2
        self.shape: str = scenario.shape
        self._assigned_shape, self._pointing_rad = "", 0.0
        self._slots_m = np.full(scenario.followers, complex(math.nan, math.nan))
        self._height_error_m = np.zeros(1 + scenario.followers)

    @property
    def outermost_m(self) -> float:
        scenario = self._scenario
        return float(np.abs(slots_m(self.shape, scenario.followers, self._middle_m, scenario.spacing_m)).max())

    @property
    def table(self) -> Array:
        """For each follower: its slot east and north of the leader, NaN if it has none, and its layer above it."""
        slots = self._slots_m * direction(np.array(self._pointing_rad))
        return np.column_stack(
            [slots.real, slots.imag, layers_m(self._height_error_m, self._scenario.layer_m, self._room_m)]
        )

    def update(self, everyone: Track, following: Mask) -> None:
        """Once for each decision, with the leader first. A follower that is merely silent is still following."""
        heard = everyone.age_s < FORGOTTEN_S
        reported = np.where(heard, everyone.height_error_m, everyone.height_error_m[heard].max())
        faded = self._height_error_m - _ERROR_DECAY_M_S * DECISION_S
        self._height_error_m = clip(reported, faded, _MAX_ERROR_M)

        course_rad, reshaped = float(np.angle(everyone.velocity_m_s[0])), self.shape != self._assigned_shape
        position = everyone.position_m + np.where(heard, everyone.age_s, 0.0) * everyone.velocity_m_s
        places = anticipated_m(position[1:] - position[0], everyone.velocity_m_s[1:] - everyone.velocity_m_s[0])
        places = np.where(heard[1:], places, self._slots_m * direction(np.array(self._pointing_rad)))
        placed = ~np.isnan(self._slots_m)
        if reshaped or not placed.any():
            self._pointing_rad = course_rad
        elif self.shape != "ring":
            swing_rad = _SWING_M_S * DECISION_S / self.outermost_m
            self._pointing_rad += float(clip(wrap(course_rad - self._pointing_rad), -swing_rad, swing_rad))
        members = following & (placed | (np.abs(places) < self.outermost_m + _APPROACH_M))
        if reshaped or (members != placed).any():
            self._assigned_shape, self._slots_m[:] = self.shape, complex(math.nan, math.nan)
            slots = slots_m(self.shape, max(members.sum(), 1), self._middle_m, self._scenario.spacing_m)
            self._slots_m[members] = slots[assign(places[members] * direction(np.array(-self._pointing_rad)), slots)]
