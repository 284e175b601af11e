"""What any leader decides, whether it is an aircraft or a virtual one: its own roll, and each follower's place."""

import bisect
import math

import numpy as np

from uav_rl_control.flight import radio
from uav_rl_control.formation.episodes import random_roll_rad
from uav_rl_control.formation.orbit import orbit_centre_m, orbit_radius_m, orbit_roll_rad
from uav_rl_control.formation.paper import ROLL_LIMIT_RAD
from uav_rl_control.formation.roster import Roster
from uav_rl_control.formation.state import DECISION_S
from uav_rl_control.formation.tracks import Track, Vectors
from uav_rl_control.geometry.arrays import clip
from uav_rl_control.settings.formation import FormationScenario, Order

_TURNING_S = 4.0


class Orders:
    """A scenario's orders, each given once."""

    def __init__(self, scenario: FormationScenario) -> None:
        self._waiting = sorted(scenario.orders, key=lambda order: order.at_s)

    def due(self, mission_s: float) -> list[Order]:
        count = bisect.bisect_right(self._waiting, mission_s, key=lambda order: order.at_s)
        due, self._waiting = self._waiting[:count], self._waiting[count:]
        return due


class Lead:
    """It circles until the mission begins, and then flies its script, turning back while there is room for all."""

    def __init__(self, scenario: FormationScenario, link: radio.Radio, fence_m: float, room_m: float) -> None:
        self._scenario, self._radio, self._fence_m = scenario, link, fence_m
        self.roster, self._orders = Roster(scenario, room_m), Orders(scenario)
        self._rng = np.random.default_rng([scenario.seed, 1])
        self._radius_m = orbit_radius_m(scenario.leader.airspeed_m_s)
        self._centre_m: Vectors | None = None
        self.roll_rad, self.decision, self.table = 0.0, 0, self.roster.table
        self._decided_s, self._leg = -math.inf, -1

    def placed(self, stage: int = radio.IN_POSITION) -> int:
        return sum(other.said.stage >= stage for other in self._radio.neighbours.values())

    def advance(self, own: Track, time_s: float, mission_s: float | None) -> None:
        """Each leg of a script begins with a decision, so that followers answer it at once."""
        script, leg = self._scenario.leader.roll_deg, -1
        if mission_s is not None:
            leg = 0 if isinstance(script, str) else bisect.bisect_right(script, (mission_s, math.inf))
        if leg == self._leg and time_s - self._decided_s < DECISION_S:
            return
        self._decided_s = max(self._decided_s + DECISION_S, time_s - 0.1) if leg == self._leg else time_s
        self.decision += 1
        reach_m = self._fence_m - 2 * self._radius_m - self.roster.outermost_m
        if mission_s is None or abs(own.position_m + _TURNING_S * own.velocity_m_s) > reach_m:
            self._circle(own, reach_m)
        elif isinstance(script, str):
            self._centre_m, held = None, 0.0 if self._centre_m is not None else self.roll_rad
            self.roll_rad = float(random_roll_rad(self._rng, np.array(held)))
        else:
            self._centre_m, self.roll_rad = None, math.radians(script[leg - 1][1]) if leg else 0.0
        self._leg = leg
        for order in self._orders.due(-math.inf if mission_s is None else mission_s):
            self.roster.shape = order.shape or self.roster.shape
        stages = {number: other.said.stage for number, other in self._radio.neighbours.items()}
        following = [radio.ENGAGED <= stages.get(1 + each, 0) < radio.FINISHED for each in range(len(self.table))]
        self.roster.update(self._radio.tracks(time_s, own), np.array(following))
        self.table = self.roster.table

    def _circle(self, own: Track, reach_m: float) -> None:
        if self._centre_m is None:
            self._centre_m = orbit_centre_m(own, self._radius_m, reach_m - self._radius_m / 2)
        self.roll_rad = float(
            clip(orbit_roll_rad(own, self._centre_m, self._radius_m), -ROLL_LIMIT_RAD, ROLL_LIMIT_RAD)
        )
