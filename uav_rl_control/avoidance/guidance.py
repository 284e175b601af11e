"""The position loop: fly at the goal, down the collision critic's gradient, through the barrier filter."""

import math

import numpy as np

from uav_rl_control.avoidance.barrier import MAX_ACCELERATION_M_S2, Barrier, barrier
from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.encounter import Encounter, encounter
from uav_rl_control.avoidance.obstacles import SENSING_RANGE_M, Obstacles
from uav_rl_control.geometry.arrays import UP, Array, limit_norm, norm

_POSITION_GAIN_PER_S, _VELOCITY_GAIN_PER_S = 1.2, 3.5
_BY_CLEARANCE, _BY_CLOSING, _BY_PASSING = 1.3, 2.4, 23.0
_FADE_M = 2.0  # near the goal the critic gives way, or a goal beside an obstacle could never be reached
_SMOOTHING_S = 0.2  # tracks are noisy


def safe_speed_m_s(speed_m_s: float) -> float:
    """No faster than can stop inside the sensing range, on half the acceleration and after half a second."""
    braking = MAX_ACCELERATION_M_S2 / 2
    return min(speed_m_s, math.sqrt((braking / 2) ** 2 + 2 * braking * SENSING_RANGE_M) - braking / 2)


class Guidance:
    """observe() runs when the obstacles are seen anew, and acceleration() on every state sample."""

    def __init__(self, critic: CollisionCritic, hull_m: float, velocity_m_s: Array, pace: float = 1.0) -> None:
        batch = velocity_m_s.shape[:-1]
        self._critic, self._hull_m, self._pace = critic, hull_m, pace
        self._urgency = math.sqrt(pace)  # the position loop is far enough from the lags to be slowed less
        self._push, self._velocity_command = np.zeros((*batch, 3)), velocity_m_s
        self._barrier = Barrier(np.broadcast_to(UP, (*batch, 1, 3)), np.full((*batch, 1), -np.inf))
        self.risk = self.correction_m_s2 = np.zeros(batch)
        self.clearance_m = np.full(batch, SENSING_RANGE_M)

    def observe(self, obstacles: Obstacles, position_m: Array, velocity_m_s: Array, floor_m: float) -> Encounter:
        met = encounter(obstacles, position_m, velocity_m_s, self._hull_m)
        self.clearance_m = met.clearance_m.min(axis=-1, initial=SENSING_RANGE_M)
        seen = met.clearance_m < SENSING_RANGE_M
        risk, by_clearance, by_closing, by_passing = (value * seen for value in self._critic.evaluate(met))
        away = (_BY_CLOSING * by_closing - _BY_CLEARANCE * by_clearance)[..., None] * met.normal
        self._push = (away - _BY_PASSING * by_passing[..., None] * met.tangent).sum(axis=-2)
        self._barrier = barrier(met, position_m[..., 2] - floor_m, velocity_m_s[..., 2])
        self.risk = risk.max(axis=-1, initial=0.0)
        return met

    def acceleration(self, to_goal_m: Array, velocity_m_s: Array, speed_m_s: float, dt_s: float) -> Array:
        direct = limit_norm(self._urgency * _POSITION_GAIN_PER_S * to_goal_m, speed_m_s)
        # Squared, so that close in the pull always wins: a push that fell off linearly could keep up an orbit.
        fade = np.minimum(1.0, self._urgency * norm(to_goal_m) / _FADE_M)[..., None] ** 2
        command = limit_norm(direct + fade * self._push, speed_m_s)
        self._velocity_command = command + math.exp(-dt_s / _SMOOTHING_S) * (self._velocity_command - command)
        wanted = limit_norm(
            self._pace * _VELOCITY_GAIN_PER_S * (self._velocity_command - velocity_m_s), MAX_ACCELERATION_M_S2
        )
        return self.guard(wanted)

    def guard(self, wanted_m_s2: Array) -> Array:
        """The last stage, for whatever made the acceleration."""
        safe = self._barrier.filter(wanted_m_s2)
        self.correction_m_s2 = norm(safe - wanted_m_s2)
        return safe
