"""The follower's state (Eq. 2) and reward (Eq. 7), in ENU: yaw is anticlockwise, and positive roll turns right."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array, wrap

DECISION_S = 1.0
_HEADING_WEIGHT_DECAY_PER_M = 0.05  # ω of Eq. 7


class Aircraft(NamedTuple):
    """Level motion through the air, over any batch shape."""

    east_m: Array
    north_m: Array
    yaw_rad: Array
    roll_rad: Array
    airspeed_m_s: Array


class Relative(NamedTuple):
    """S1 to S6, and both airspeeds."""

    heading_rad: Array
    leader_roll_rad: Array
    roll_rad: Array
    leader_command_rad: Array
    ahead_m: Array
    left_m: Array
    leader_airspeed_m_s: Array
    airspeed_m_s: Array

    @property
    def distance_m(self) -> Array:
        return np.hypot(self.ahead_m, self.left_m)


class Situation(NamedTuple):
    """What a follower decides on. For a slot outside the band, state is moved in until the slot is in its middle."""

    state: Relative
    around_m: Array  # to the slot, anticlockwise around the leader
    informed: Array  # 1 where the leader shares its command
    age_s: Array
    roll_limit_rad: Array
    airspeed_lag_s: Array
    pending_m_s: Array  # how far PX4's slewed setpoint is ahead of the airspeed
    usual_m_s: Array  # the leader's airspeed over the last few decisions, in which gusts average out


def turn_rate_rad_s(roll_rad: Array, airspeed_m_s: Array) -> Array:
    return -GRAVITY_M_S2 * np.tan(roll_rad) / airspeed_m_s


def relative(leader: Aircraft, follower: Aircraft, leader_command_rad: Array) -> Relative:
    """Where the leader does not share its command, pass NaN: its roll is then the best guess."""
    east, north = follower.east_m - leader.east_m, follower.north_m - leader.north_m
    cos, sin = np.cos(leader.yaw_rad), np.sin(leader.yaw_rad)
    return Relative(
        wrap(follower.yaw_rad - leader.yaw_rad),
        leader.roll_rad,
        follower.roll_rad,
        np.where(np.isnan(leader_command_rad), leader.roll_rad, leader_command_rad),
        cos * east + sin * north,
        cos * north - sin * east,
        leader.airspeed_m_s,
        follower.airspeed_m_s,
    )


def outside_band_m(distance_m: Array, band_m: tuple[float, float]) -> Array:
    return np.maximum(np.maximum(band_m[0] - distance_m, distance_m - band_m[1]), 0.0)


def reward(state: Relative, band_m: tuple[float, float]) -> Array:
    outside = outside_band_m(state.distance_m, band_m)
    misaligned = band_m[0] * np.abs(state.heading_rad) / (np.pi * (1 + _HEADING_WEIGHT_DECAY_PER_M * outside))
    return -np.maximum(outside, misaligned)
