"""The one message that aircraft exchange, and what an aircraft knows of the others from it."""

import math
from typing import NamedTuple

import numpy as np

from uav_rl_control.flight.messages import pack_table, unpack_table
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.geodesy import Geodetic, to_enu

LEADER = 0
# How far an aircraft has come. Each stage implies those before it.
GROUNDED, AIRBORNE, ENGAGED, IN_POSITION, ON_MISSION, FINISHED = range(6)


class Broadcast(NamedTuple):
    aircraft: float  # 0 is the leader, k is follower k
    stage: float
    decision: float  # counts the leader's decisions, once a second
    latitude_deg: float
    longitude_deg: float
    altitude_m: float
    east_m_s: float
    north_m_s: float
    up_m_s: float
    roll_rad: float
    roll_command_rad: float  # NaN where it is not shared

    def pack(self) -> bytes:
        return pack_table(list(self))


class Neighbour(NamedTuple):
    said: Broadcast
    heard_s: float
    position_m: Array
    velocity_m_s: Array

    def position_at(self, time_s: float) -> Array:
        return self.position_m + self.velocity_m_s * (time_s - self.heard_s)


def hear(payload: bytes, origin: Geodetic, time_s: float) -> Neighbour | None:
    """None for a malformed message."""
    try:
        (row,) = unpack_table(payload, len(Broadcast._fields))
    except ValueError:
        return None
    said = Broadcast(*row.tolist())
    if not (np.abs(row[:-1]) < 1e9).all() or math.isinf(said.roll_command_rad):
        return None
    position = to_enu(origin, Geodetic(said.latitude_deg, said.longitude_deg, said.altitude_m))
    return Neighbour(said, time_s, position, np.array([said.east_m_s, said.north_m_s, said.up_m_s]))
