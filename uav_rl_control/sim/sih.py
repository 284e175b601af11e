"""The true state that PX4's SIH simulator streams over MAVLink, the only place it is exported."""

import struct

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.frames import swap_attitude
from uav_rl_control.geometry.geodesy import Geodetic, to_enu
from uav_rl_control.sim.standin import WORLD_ORIGIN

TRUTH_PORT = 19410
_MESSAGE_ID = 115  # HIL_STATE_QUATERNION
_STATE = struct.Struct("<Q4f12x3i")  # time, attitude, (rates,) latitude, longitude, altitude
_HEADERS = {0xFE: 6, 0xFD: 10}  # MAVLink 1 and 2


def read_truth(datagram: bytes) -> tuple[float, Array] | None:
    """The time and the pose, from the last such message in a datagram."""
    found = None
    while len(datagram) > 10 and (header := _HEADERS.get(datagram[0])):
        end = header + datagram[1]
        if int.from_bytes(datagram[7:10] if header == 10 else datagram[5:6], "little") == _MESSAGE_ID:
            # MAVLink 2 drops a payload's trailing zeros.
            time_us, *q_ned, latitude, longitude, altitude = _STATE.unpack_from(
                datagram[header:end] + bytes(_STATE.size)
            )
            position = to_enu(WORLD_ORIGIN, Geodetic(latitude * 1e-7, longitude * 1e-7, altitude * 1e-3))
            found = time_us * 1e-6, np.concatenate([position, swap_attitude(np.array(q_ned))])
        datagram = datagram[end + 2 :]
    return found
