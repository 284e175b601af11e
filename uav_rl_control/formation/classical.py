"""A guidance law: match the leader's velocity, plus a pull towards where the slot is predicted to be missed."""

from typing import NamedTuple

import numpy as np

from uav_rl_control.formation.actions import Command, limited
from uav_rl_control.formation.state import Situation, outside_band_m, turn_rate_rad_s
from uav_rl_control.formation.tracks import Vectors, direction
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, clip, wrap
from uav_rl_control.settings.airframe import Plane


class Gains(NamedTuple):
    """training/tuning.py finds these."""

    preview_s: float
    range_per_s: float
    outside_per_s: float  # added beyond the band
    around_per_s: float
    max_pull: float  # in leader's airspeeds
    turn_lead_s: float
    least_ahead: float  # in leader's airspeeds
    heading_per_s: float
    feed_forward: float
    blind_feed_forward: float  # of the leader's roll, where its command is not shared
    roll_damping: float
    along_track: float
    airspeed_per_s: float
    pending: float  # share of the airspeed still to come that is counted on
    calming: float  # share of the leader's passing change of speed that is ignored


TUNED = Gains(0.051, 0.163, 0.053, 0.181, 2.325, 1.6, 0.323, 1.179, 1.14, 1.045, 0.657, 1.178, 0.879, 0.513, 0.719)
# For the same law rounded to the paper's actions, which leaves the airspeed's gains unused.
THREE_ACTION = Gains(0.804, 0.221, 0.104, 0.053, 3.422, 2.06, 1.185, 0.408, 0.992, 1.0, 0.131, 1.0, 1.0, 1.0, 1.0)


def guide(seen: Situation, band_m: tuple[float, float], plane: Plane, gains: Gains = TUNED) -> Command:
    state, speed = seen.state, seen.state.leader_airspeed_m_s
    drift = gains.preview_s * (state.airspeed_m_s * direction(state.heading_rad) - speed)
    place = state.ahead_m + 1j * state.left_m + drift
    distance = np.maximum(np.abs(place), 1e-3)
    outward, error = place / distance, sum(band_m) / 2 - distance
    pull: Vectors = gains.range_per_s * error + gains.outside_per_s * np.copysign(
        outside_band_m(distance, band_m), error
    )
    pull = pull + 1j * gains.around_per_s * (seen.around_m - (drift * np.conj(outward)).imag)
    pull = pull * outward / np.maximum(1.0, np.abs(pull) / (gains.max_pull * speed))
    pull = pull * direction(-gains.turn_lead_s * turn_rate_rad_s(state.leader_command_rad, speed))
    # One that is a little ahead slows down and waits: turning back would only put it behind, flying the wrong way.
    ahead = np.maximum(speed + pull.real, np.where(distance < 3 * band_m[1], gains.least_ahead * speed, -np.inf))
    turn = gains.heading_per_s * wrap(np.arctan2(pull.imag, ahead) - state.heading_rad)
    forward = np.where(seen.informed > 0, gains.feed_forward, gains.blind_feed_forward) * state.leader_command_rad
    roll = forward * state.airspeed_m_s / speed + turn * -state.airspeed_m_s / GRAVITY_M_S2
    wanted = np.hypot(np.maximum(speed + gains.along_track * pull.real, 0.0), pull.imag)
    wanted = wanted + gains.calming * (seen.usual_m_s - speed)
    urgency = clip(gains.airspeed_per_s * seen.airspeed_lag_s, 1.0, 10.0)
    return limited(
        roll + gains.roll_damping * (state.leader_roll_rad - state.roll_rad),
        state.airspeed_m_s + urgency * (wanted - state.airspeed_m_s - gains.pending * seen.pending_m_s),
        seen.roll_limit_rad,
        plane,
    )
