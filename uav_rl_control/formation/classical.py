"""A guidance law: match the leader's velocity, plus a pull towards the middle of the band. It works at any range."""

import numpy as np

from uav_rl_control.formation.actions import SPEED_STEP_M_S, Command, limited
from uav_rl_control.formation.state import Relative
from uav_rl_control.geometry.arrays import clip, wrap
from uav_rl_control.settings.airframe import Plane

_RANGE_GAIN_PER_S = 0.2
_HEADING_GAIN = 1.0  # roll for each radian of heading error
_MAX_PULL_M_S = 40.0


def guide(state: Relative, band_m: tuple[float, float], plane: Plane) -> Command:
    distance = np.maximum(state.distance_m, 1e-3)
    pull = clip(_RANGE_GAIN_PER_S * (sum(band_m) / 2 - distance), -_MAX_PULL_M_S, _MAX_PULL_M_S) / distance
    # One that is ahead slows down and waits: turning back would only put it behind, flying the wrong way.
    ahead = np.maximum(
        state.leader_airspeed_m_s + pull * state.ahead_m, np.where(distance < 3 * band_m[1], 8.0, -np.inf)
    )
    heading_error = wrap(np.arctan2(pull * state.left_m, ahead) - state.heading_rad)
    return limited(
        state.leader_command_rad - _HEADING_GAIN * heading_error,
        state.leader_airspeed_m_s + clip(ahead - state.leader_airspeed_m_s, -SPEED_STEP_M_S, SPEED_STEP_M_S),
        plane,
    )
