"""The true state that PX4's SIH simulator streams over MAVLink, the only place it is exported."""

import struct

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.frames import swap_attitude
from uav_rl_control.geometry.geodesy import Geodetic, to_enu
from uav_rl_control.sim.standin import WORLD_ORIGIN

TRUTH_PORT = 19410
# PX4 leaves the time out of the true state, so it is taken from another message.
STREAMS = {"ATTITUDE": 30, "HIL_STATE_QUATERNION": 115}
_STATE = struct.Struct("<8x4f12x3i")  # attitude, latitude, longitude, altitude
_HEADER_BYTES = {0xFE: 6, 0xFD: 10}  # MAVLink 1 and 2
_CHECKSUM_BYTES = 2


class SihTruth:
    def __init__(self) -> None:
        self.time_s: float | None = None
        self.pose: Array | None = None

    def read(self, datagram: bytes) -> None:
        while len(datagram) > 10 and (header := _HEADER_BYTES.get(datagram[0])):
            end = header + datagram[1]
            message = int.from_bytes(datagram[7:10] if header == 10 else datagram[5:6], "little")
            payload = datagram[header:end] + bytes(_STATE.size)  # MAVLink 2 drops trailing zeros
            if message == STREAMS["ATTITUDE"]:
                self.time_s = int.from_bytes(payload[:4], "little") * 1e-3
            elif message == STREAMS["HIL_STATE_QUATERNION"]:
                *q_ned, latitude, longitude, altitude = _STATE.unpack_from(payload)
                position = to_enu(WORLD_ORIGIN, Geodetic(latitude * 1e-7, longitude * 1e-7, altitude * 1e-3))
                self.pose = np.concatenate([position, swap_attitude(np.array(q_ned))])
            datagram = datagram[end + _CHECKSUM_BYTES :]
