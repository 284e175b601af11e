"""A follower's decision, once a second, from its own state and what it has heard: policy first, then the filter."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.formation.actions import Command, limited
from uav_rl_control.formation.classical import TUNED, Gains, guide
from uav_rl_control.formation.orbit import orbit_radius_m, orbit_roll_rad
from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.formation.separation import keep_apart
from uav_rl_control.formation.state import Situation
from uav_rl_control.formation.tracks import Own, Track, Vectors, situation
from uav_rl_control.geometry.arrays import Array, Mask
from uav_rl_control.settings.airframe import Plane

_REACH = 5.0  # in distances to the middle of the band; a network is trained no farther out


class Decision(NamedTuple):
    command: Command
    overridden: Mask
    seen: Situation


class Guidance:
    """With no network, the classical law flies. It also brings a follower in from beyond a network's reach."""

    def __init__(
        self,
        plane: Plane,
        band_m: tuple[float, float],
        network: QNetwork | None,
        filtered: bool = True,
        gains: Gains = TUNED,
    ) -> None:
        self._plane, self._band_m, self._network, self._filtered, self._gains = plane, band_m, network, filtered, gains
        self.loiter_radius_m = orbit_radius_m(plane.trim_airspeed_m_s)

    def decide(self, own: Own, others: Track, slot_m: Vectors, centre_m: Vectors, usual_m_s: Array) -> Decision:
        """Arrays run by follower, and those of others by neighbour first, starting with the leader.

        A follower circles centre_m, or flies to slot_m where that is NaN. usual_m_s is from its last decision.
        """
        plane, middle_m, loitering = self._plane, sum(self._band_m) / 2, ~np.isnan(centre_m)
        seen = situation(own, Track(*(each[0] for each in others)), slot_m, middle_m, usual_m_s)
        wanted = np.array(guide(seen, self._band_m, plane, self._gains))
        if self._network:
            wanted = np.where(seen.state.distance_m < _REACH * middle_m, self._network.decide(seen), wanted)
        if loitering.any():
            roll = orbit_roll_rad(own.track, np.where(loitering, centre_m, 0.0), self.loiter_radius_m)
            circling = limited(roll, np.full(len(roll), plane.trim_airspeed_m_s), own.roll_limit_rad, plane)
            wanted = np.where(loitering, circling, wanted)
        if not self._filtered:
            return Decision(Command(*wanted), np.zeros_like(loitering), seen)
        common_rad = np.where(loitering, np.nan, seen.state.leader_command_rad)
        return Decision(*keep_apart(Command(*wanted), own, others, common_rad, plane), seen)
