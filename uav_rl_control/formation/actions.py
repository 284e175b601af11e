"""What a follower may command, and the discrete actions that the Q-network chooses among."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.formation.state import Relative
from uav_rl_control.geometry.arrays import Array, Indices, clip
from uav_rl_control.settings.airframe import Plane

MAX_ROLL_RAD = np.radians(30.0)
SPEED_STEP_M_S = 3.0
# Offsets from the leader's roll command and airspeed. Mirroring left and right reverses the first.
ROLL_OFFSETS_RAD = np.radians([-50.0, -12.0, -4.0, 0.0, 4.0, 12.0, 50.0])
SPEED_OFFSETS_M_S = np.array([-SPEED_STEP_M_S, 0.0, SPEED_STEP_M_S])
ACTIONS = len(ROLL_OFFSETS_RAD) * len(SPEED_OFFSETS_M_S)


class Command(NamedTuple):
    roll_rad: Array
    airspeed_m_s: Array


def limited(roll_rad: Array, airspeed_m_s: Array, plane: Plane) -> Command:
    return Command(
        clip(roll_rad, -MAX_ROLL_RAD, MAX_ROLL_RAD),
        clip(airspeed_m_s, plane.min_airspeed_m_s + 1, plane.max_airspeed_m_s),
    )


def side(state: Relative) -> Array:
    """The network sees every follower as if it were on the leader's left."""
    return np.copysign(1.0, state.left_m)


def command_of(action: Indices, state: Relative, plane: Plane) -> Command:
    roll, speed = np.divmod(action, len(SPEED_OFFSETS_M_S))
    return limited(
        state.leader_command_rad + side(state) * ROLL_OFFSETS_RAD[roll],
        state.leader_airspeed_m_s + SPEED_OFFSETS_M_S[speed],
        plane,
    )


def nearest_action(command: Command, state: Relative) -> Indices:
    roll = np.abs((side(state) * (command.roll_rad - state.leader_command_rad))[..., None] - ROLL_OFFSETS_RAD)
    speed = np.abs((command.airspeed_m_s - state.leader_airspeed_m_s)[..., None] - SPEED_OFFSETS_M_S)
    return roll.argmin(axis=-1) * len(SPEED_OFFSETS_M_S) + speed.argmin(axis=-1)
