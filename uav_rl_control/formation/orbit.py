"""Circling clockwise over a place on the ground, whatever the wind."""

import math

import numpy as np

from uav_rl_control.formation.tracks import Track, Vectors, speed_of
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array

_BANK_RAD = math.radians(12.0)  # in still air; this leaves room for a tailwind
_COURSE_PER_S, _CAPTURE = 0.35, 2.0


def orbit_radius_m(airspeed_m_s: float) -> float:
    return airspeed_m_s**2 / (GRAVITY_M_S2 * math.tan(_BANK_RAD))


def orbit_centre_m(track: Track, radius_m: float, reach_m: float) -> Vectors:
    """To the aircraft's right, but moved in until the whole circle is within reach_m of the origin."""
    centre = track.position_m - 1j * radius_m * track.velocity_m_s / speed_of(track.velocity_m_s)
    return centre * np.minimum(1.0, max(reach_m - radius_m, 0.0) / np.maximum(np.abs(centre), 1e-3))


def orbit_roll_rad(track: Track, centre_m: Vectors, radius_m: float) -> Array:
    outward, speed = track.position_m - centre_m, speed_of(track.velocity_m_s)
    wanted = outward * (_CAPTURE * (1 - np.abs(outward) / radius_m) - 1j)
    error = np.angle(track.velocity_m_s * np.conj(wanted))
    turn = speed / np.maximum(np.abs(outward), radius_m) * np.maximum(np.cos(error), 0.0) + _COURSE_PER_S * error
    return np.arctan(speed * turn / GRAVITY_M_S2)
