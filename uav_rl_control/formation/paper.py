"""The paper's controller: its six states (Eq. 2), three actions (Eq. 5, 6) and the rule that it imitates."""

import numpy as np

from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.state import Situation
from uav_rl_control.geometry.arrays import Array, Indices, clip
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.formation import MAX_ROLL_DEG

ROLL_STEP_RAD, ROLL_LIMIT_RAD = np.radians(10.0), np.radians(MAX_ROLL_DEG)


def stepped_roll_rad(roll_rad: Array, action: Indices) -> Array:
    """Actions 0, 1 and 2 bank to the left, hold the bank, and bank to the right."""
    return clip(roll_rad + ROLL_STEP_RAD * (action - 1), -ROLL_LIMIT_RAD, ROLL_LIMIT_RAD)


class PaperScheme:
    inputs, heads = 6, (3,)

    def __init__(self, plane: Plane, band_m: tuple[float, float]) -> None:
        self._airspeed_m_s, self._band_m = plane.trim_airspeed_m_s, band_m
        self._scales = np.array([0.5, *[ROLL_LIMIT_RAD] * 3, *[sum(band_m) / 4] * 2])

    def observe(self, seen: Situation) -> Array:
        return np.stack(np.broadcast_arrays(*seen.state[:6]), axis=-1) / self._scales

    def command(self, action: Indices, seen: Situation) -> Command:
        roll = stepped_roll_rad(seen.state.roll_rad, action)
        return Command(roll, np.full(np.shape(roll), self._airspeed_m_s))

    def imitation(self, seen: Situation) -> Indices:
        """Towards the leader if too far, away if too near, and no change within the band."""
        state, distance = seen.state, seen.state.distance_m
        leader_to_the_right = state.left_m * np.cos(state.heading_rad) > state.ahead_m * np.sin(state.heading_rad)
        towards = 1 * (distance > self._band_m[1]) - (distance < self._band_m[0])
        return 1 + np.where(leader_to_the_right, towards, -towards)

    def nearest(self, command: Command, seen: Situation) -> Indices:
        return 1 + clip(np.rint((command.roll_rad - seen.state.roll_rad) / ROLL_STEP_RAD), -1, 1).astype(np.intp)
