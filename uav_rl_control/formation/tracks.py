"""Aircraft as they report themselves, and a follower's situation from those reports alone.

A horizontal vector is one complex number, east + i north, so that turning it is a product.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uav_rl_control.formation.state import Aircraft, Situation, relative, turn_rate_rad_s
from uav_rl_control.geometry.arrays import Array, clip

Vectors = NDArray[Any]  # complex; numpy's own annotations do not let those mix with real arrays
AROUND_M = 40.0  # a slot farther around the leader is approached along its ring, never across
_USUAL_BLEND = 0.15
_LEAST_SPEED_M_S, _LEAST_DISTANCE_M = 2.0, 5.0


class Track(NamedTuple):
    position_m: Vectors
    velocity_m_s: Vectors  # over the ground
    roll_rad: Array
    command_rad: Array  # NaN where it is not shared
    height_m: Array
    climb_m_s: Array
    error_m: Array  # horizontal and vertical standard deviations, as its estimator reports them
    height_error_m: Array
    age_s: Array


class Own(NamedTuple):
    track: Track
    air_m_s: Vectors  # from the compass and the airspeed sensor
    roll_limit_rad: Array
    airspeed_lag_s: Array
    pending_m_s: Array

    @property
    def wind_m_s(self) -> Vectors:
        """Compass and airspeed errors end up in this, and so cancel out of every relative velocity."""
        return self.track.velocity_m_s - self.air_m_s


def direction(angle_rad: Array) -> Vectors:
    return np.cos(angle_rad) + 1j * np.sin(angle_rad)


def speed_of(velocity_m_s: Vectors) -> Array:
    return np.maximum(np.abs(velocity_m_s), _LEAST_SPEED_M_S)


def caught_up(track: Track, wind_m_s: Vectors) -> tuple[Vectors, Vectors]:
    """Its position now and its velocity through the air, had it kept its bank."""
    air = track.velocity_m_s - wind_m_s
    half_turn = 0.5 * track.age_s * turn_rate_rad_s(track.roll_rad, speed_of(air))
    turned = direction(half_turn)
    return track.position_m + track.age_s * (wind_m_s + air * turned * np.sinc(half_turn / np.pi)), air * turned**2


def _aircraft(position_m: Vectors, air_m_s: Vectors, roll_rad: Array) -> Aircraft:
    return Aircraft(position_m.real, position_m.imag, np.angle(air_m_s), roll_rad, speed_of(air_m_s))


def around_m(offset_m: Vectors, slot_m: Vectors) -> Array:
    return clip(np.abs(slot_m) * np.angle(slot_m * np.conj(offset_m)), -AROUND_M, AROUND_M)


def situation(own: Own, leader: Track, slot_m: Vectors, middle_m: float, usual_m_s: Array) -> Situation:
    """slot_m is the place to fly, from the leader. middle_m is the middle of the band.

    usual_m_s is that of the last situation, or NaN if there was none.
    """
    position, air = caught_up(leader, own.wind_m_s)
    offset = own.track.position_m - position
    distance = np.maximum(np.abs(offset), 1e-3)
    moved_in = offset / distance * np.maximum(distance + middle_m - np.abs(slot_m), _LEAST_DISTANCE_M)
    state = relative(
        _aircraft(position, air, leader.roll_rad),
        _aircraft(position + moved_in, own.air_m_s, own.track.roll_rad),
        leader.command_rad,
    )
    informed = 1.0 - np.isnan(leader.command_rad)
    speed = state.leader_airspeed_m_s
    usual = np.where(np.isnan(usual_m_s), speed, usual_m_s + _USUAL_BLEND * (speed - usual_m_s))
    return Situation(state, around_m(offset, slot_m), informed, leader.age_s, *own[2:], usual)
