"""The position loop: fly at the goal, steered by the collision critic, round dead ends, through the barrier."""

import math
from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.barrier import Barrier, BarrierGains, barrier
from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.encounter import encounter, foremost
from uav_rl_control.avoidance.limits import Airspace, Vehicle
from uav_rl_control.avoidance.obstacles import NOTHING, SENSING_RANGE_M, Obstacles
from uav_rl_control.avoidance.steering import Steering
from uav_rl_control.avoidance.wayfinder import Wayfinder
from uav_rl_control.geometry.arrays import UP, Array, Mask, dot, limit_norm, norm, unit

OBSERVE_S = 0.04
_POSITION_GAIN_PER_S, _VELOCITY_GAIN_PER_S = 1.2, 3.5
_FADE_M = 2.0  # near the goal what stands still gives way, or a goal beside it could never be reached
_SMOOTHING_S = 0.1  # tracks are noisy
_MOST_SAY = 1.5  # of the speed
_DETOUR_M_S, _DETOUR_SAY = 1.5, 0.6  # on a detour the steering gets this share of the speed, so the route always wins


class GuidanceGains(NamedTuple):
    lengthways: float = 0.197  # the share of a push along the route that counts
    for_moving: float = 0.943
    intent: float = 0.346  # the steering judges a velocity this far on from the commanded one towards the direct one
    barrier: BarrierGains = BarrierGains()


GAINS = GuidanceGains()


class Guidance:
    """observe() runs every OBSERVE_S; plan() and acceleration() with the position loop, and do less between looks."""

    def __init__(self, steering: Steering, vehicle: Vehicle, velocity_m_s: Array, gains: GuidanceGains = GAINS) -> None:
        batch = velocity_m_s.shape[:-1]
        self.steering, self._vehicle, self._gains = steering, vehicle, gains
        # The position loop is far enough from the lags to be slowed less, but on a slow vehicle that would overshoot.
        self._urgency = min(math.sqrt(vehicle.pace), 1.15 * vehicle.pace)
        self._from_still = self._from_moving = self._direct = np.zeros((*batch, 3))
        self._velocity_command = velocity_m_s
        self._course: Array | None = None
        self._unplanned_s, self._looked = 0.0, False
        self.in_charge = True  # False while it only guards a trajectory, which does not head for the goal
        self._obstacles, self._airspace = NOTHING, Airspace()
        self._earlier: tuple[Array, Array] | None = None
        self.wayfinder = Wayfinder(batch, vehicle.hull_m + gains.barrier.margin_m)
        self.heading: Array | None = None  # of each detour, and zero for the vehicles that are on none
        self.equip(np.zeros((*batch, 3)), SENSING_RANGE_M)
        self._barrier = Barrier(
            np.broadcast_to(UP, (*batch, 1, 3)), np.full((*batch, 1), -np.inf), self._authority.most_m_s2
        )
        self.risk = self.correction_m_s2 = np.zeros(batch)
        self.clearance_m = np.full(batch, SENSING_RANGE_M)

    def equip(self, disturbance_m_s2: Array, range_m: float) -> None:
        """Takes the wind and load that the vehicle carries now, and how far it sees."""
        self._authority, self._range_m = self._vehicle.authority(disturbance_m_s2), range_m
        self.safe_speed_m_s = self._authority.safe_speed_m_s(range_m - self._gains.barrier.margin_m)

    def observe(self, obstacles: Obstacles, position_m: Array, velocity_m_s: Array, airspace: Airspace) -> None:
        self._obstacles, self._airspace, self._course, self._looked = obstacles, airspace, None, True
        met = encounter(obstacles, position_m, velocity_m_s, self._vehicle.hull_m)
        self.clearance_m = met.clearance_m.min(axis=-1, initial=self._range_m)
        self._barrier = barrier(met, position_m, velocity_m_s, airspace, self._authority, self._gains.barrier)
        heeded = met.clearance_m < SENSING_RANGE_M
        if not heeded.any():
            self.risk, self._from_still, self._from_moving = 0 * self.risk, 0 * self._direct, 0 * self._direct
            return
        heeded &= foremost(met)
        # It judges the course that is commanded, not the one flown: through the vehicle's lag the loop would ring.
        course = self._velocity_command + self._gains.intent * (self._direct - self._velocity_command)
        push, risk = self.steering.push(met.moved(course - velocity_m_s))
        self.risk = (risk * heeded).max(axis=-1, initial=0.0)
        moving = met.moving * heeded
        self._from_still = ((heeded - moving)[..., None, :] @ push)[..., 0, :]
        self._from_moving = self._gains.for_moving * (moving[..., None, :] @ push)[..., 0, :]

    def teach(
        self,
        critic: CollisionCritic,
        position_m: Array,
        velocity_m_s: Array,
        step_s: float,
        rate_per_s: float,
        flying: Mask,
    ) -> None:
        """After observe(). Tracks have no names, so each is carried back to where it was one step ago."""
        if self._earlier:
            earlier = encounter(self._obstacles.later(-step_s), *self._earlier, self._vehicle.hull_m)
            present = encounter(self._obstacles, position_m, velocity_m_s, self._vehicle.hull_m)
            seen = (earlier.clearance_m < SENSING_RANGE_M) & flying[..., None]
            critic.learn(earlier, present, step_s, seen, rate_per_s)
        self._earlier = position_m, velocity_m_s

    def plan(self, position_m: Array, goal_m: Array, dt_s: float) -> None:
        self._unplanned_s += dt_s
        if self._looked or self.wayfinder.busy:
            self.heading = self.wayfinder.advance(
                self._obstacles, self._airspace, position_m, goal_m, self._unplanned_s
            )
            self._unplanned_s, self._looked = 0.0, False

    def acceleration(self, to_goal_m: Array, velocity_m_s: Array, speed_m_s: float, dt_s: float) -> Array:
        course = self._course = self._steer(to_goal_m, speed_m_s) if self._course is None else self._course
        self._velocity_command = course + math.exp(-dt_s / _SMOOTHING_S) * (self._velocity_command - course)
        self.in_charge = True
        return self._filter(self._vehicle.pace * _VELOCITY_GAIN_PER_S * (self._velocity_command - velocity_m_s))

    def _steer(self, to_goal_m: Array, speed_m_s: float) -> Array:
        speed = np.minimum(speed_m_s, self.safe_speed_m_s)
        direct = limit_norm(self._urgency * _POSITION_GAIN_PER_S * to_goal_m, speed)
        # Squared, so that close in the pull always wins: a push that fell off linearly could keep up an orbit.
        fade = np.minimum(1.0, self._urgency * norm(to_goal_m) / _FADE_M)[..., None] ** 2
        from_still = fade * self._from_still
        if self.heading is not None:
            aside, slowly = self.heading.any(axis=-1, keepdims=True), np.minimum(speed, _DETOUR_M_S)
            direct = np.where(aside, slowly[..., None] * self.heading, direct)
            from_still = np.where(aside, limit_norm(self._from_still, _DETOUR_SAY * slowly), from_still)
        push, way = limit_norm(from_still + self._from_moving, _MOST_SAY * speed), unit(direct)
        self._direct = direct
        command = direct + push - (fade * (1 - self._gains.lengthways) * dot(push, way)[..., None]) * way
        return unit(command) * np.minimum(np.maximum(norm(command), norm(direct)), speed)[..., None]

    def guard(self, wanted_m_s2: Array, velocity_m_s: Array) -> Array:
        """For an acceleration from elsewhere. acceleration() can then take over from this velocity, with no bump."""
        self._velocity_command, self._direct, self.in_charge = velocity_m_s, velocity_m_s, False
        return self._filter(wanted_m_s2)

    def _filter(self, wanted_m_s2: Array) -> Array:
        wanted = limit_norm(wanted_m_s2, self._authority.usual_m_s2)
        safe = self._barrier.filter(wanted)
        self.correction_m_s2 = norm(safe - wanted)
        return safe
