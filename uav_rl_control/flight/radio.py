"""The one message that aircraft exchange, and what an aircraft knows of the others from it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from uav_rl_control.flight.messages import pack_table, unpack_table
from uav_rl_control.formation.tracks import Track
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.geodesy import Geodetic, to_enu

LEADER = 0
# How far an aircraft has come. Each stage implies those before it.
GROUNDED, AIRBORNE, LOITERING, ENGAGED, IN_POSITION, ON_MISSION, FINISHED = range(7)
_NO_TABLE = np.zeros((0, 3))
_MAY_BE_NAN = ("gps_time_s", "roll_command_rad")
_GPS_JITTER_S = 0.1
_REMEMBERED = 100  # own broadcasts, which a shared topic sends back


class Broadcast(NamedTuple):
    """The leader's is followed by its table: each follower's slot, east and north, and its layer."""

    aircraft: float  # 0 is the leader, k is follower k
    stage: float
    virtual: float  # 1 for a leader that is no aircraft
    decision: float  # counts the leader's decisions, once a second
    gps_time_s: float  # UTC; NaN where the receiver gives none
    latitude_deg: float
    longitude_deg: float
    altitude_m: float
    east_m_s: float
    north_m_s: float
    up_m_s: float
    yaw_rad: float
    airspeed_m_s: float
    roll_rad: float
    roll_command_rad: float  # NaN where it is not shared
    error_m: float
    height_error_m: float


class Neighbour(NamedTuple):
    said: Broadcast
    table: Array
    sent_s: float  # on the listener's clock
    position_m: Array

    @property
    def flying(self) -> bool:
        return self.said.stage >= AIRBORNE

    def track(self, time_s: float) -> Track:
        said, (east, north, up) = self.said, self.position_m.tolist()
        level = complex(east, north), complex(said.east_m_s, said.north_m_s), said.roll_rad, said.roll_command_rad
        rest = up, said.up_m_s, said.error_m, said.height_error_m, time_s - self.sent_s
        return Track(*map(np.array, (*level, *rest)))


_UNHEARD = Track(*map(np.array, (0j, 0j, *[0.0] * 6, 1e6)))


class Radio:
    """Companions' clocks may be hours apart, so a message is aged by GPS time, or else from its arrival."""

    def __init__(self, number: int, followers: int, origin: Geodetic) -> None:
        self._number, self._followers, self._origin = number, followers, origin
        self.neighbours: dict[int, Neighbour] = {}
        self.twin_heard_s = -math.inf
        self._sent: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)

    def pack(self, said: Broadcast, table: Array = _NO_TABLE) -> bytes:
        self._sent.append((said.latitude_deg, said.longitude_deg))
        return pack_table([*said, *table.ravel()])

    def hear(self, payload: bytes, time_s: float, gps_time_s: float) -> None:
        """A malformed message, or one that a newer has overtaken, is dropped."""
        try:
            numbers, count = unpack_table(payload, 1)[:, 0], len(Broadcast._fields)
            said, table = Broadcast(*numbers[:count].tolist()), numbers[count:].reshape(-1, 3)
        except (ValueError, TypeError):
            return
        sane = all(
            abs(value) < 1e10 or (key in _MAY_BE_NAN and math.isnan(value)) for key, value in said._asdict().items()
        )
        sane &= not (np.abs(table) > 1e4).any() and not np.isnan(table[:, 2]).any()
        if not (sane and said.aircraft in range(1 + self._followers)):
            return
        number, transit_s = int(said.aircraft), gps_time_s - said.gps_time_s
        sent_s = time_s - (max(transit_s, 0.0) if transit_s > -_GPS_JITTER_S else 0.0)
        if number == self._number:
            if (said.latitude_deg, said.longitude_deg) not in self._sent:
                self.twin_heard_s = time_s
        elif number not in self.neighbours or sent_s >= self.neighbours[number].sent_s:
            position = to_enu(self._origin, Geodetic(said.latitude_deg, said.longitude_deg, said.altitude_m))
            self.neighbours[number] = Neighbour(said, table, sent_s, position)

    def tracks(self, time_s: float, own: Track = _UNHEARD) -> Track:
        """Every aircraft by its number. One that is unheard, or on the ground, is very old."""
        known = {number: each.track(time_s) for number, each in self.neighbours.items() if each.flying}
        known[self._number] = own
        return Track(
            *map(np.array, zip(*(known.get(each, _UNHEARD) for each in range(1 + self._followers)), strict=True))
        )
