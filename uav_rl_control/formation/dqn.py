"""The default controller's inputs and actions: a slot to fly to, finer roll commands, and airspeed."""

import numpy as np

from uav_rl_control.formation.actions import MAX_ROLL_RAD, Command, limited
from uav_rl_control.formation.classical import guide
from uav_rl_control.formation.state import Situation
from uav_rl_control.geometry.arrays import Array, Indices, clip
from uav_rl_control.settings.airframe import Plane

# Offsets from the leader's roll command, which mirroring reverses, and from the follower's own airspeed setpoint.
_BANKS_DEG = np.array([3.0, 6.0, 10.0, 15.0, 21.0, 28.0, 37.0, 60.0])
_ROLLS_RAD = np.radians([*-_BANKS_DEG[::-1], 0.0, *_BANKS_DEG])
_SPEEDS_M_S = np.array([-7.0, -1.5, -0.5, 0.0, 0.5, 1.5, 7.0])


def _side(seen: Situation) -> Array:
    """The network sees every follower as if it were on the leader's left."""
    return np.copysign(1.0, seen.state.left_m)


def _setpoint_m_s(seen: Situation) -> Array:
    return seen.state.airspeed_m_s + seen.pending_m_s


def _nearest(offsets: Array, wanted: Array) -> Indices:
    return np.searchsorted((offsets[1:] + offsets[:-1]) / 2, wanted)


class DqnScheme:
    inputs, heads = 24, (len(_ROLLS_RAD), len(_SPEEDS_M_S))

    def __init__(self, plane: Plane, band_m: tuple[float, float]) -> None:
        self._plane, self._band_m = plane, band_m

    def observe(self, seen: Situation) -> Array:
        """Polar, mirrored, and scaled to about ±1."""
        state, mirror = seen.state, _side(seen)
        distance = np.maximum(state.distance_m, 1e-3)
        outward, around = distance - sum(self._band_m) / 2, mirror * seen.around_m
        cos, sin = state.ahead_m / distance, mirror * state.left_m / distance
        along, across = np.cos(state.heading_rad), mirror * np.sin(state.heading_rad)
        forward, left = state.airspeed_m_s * along - state.leader_airspeed_m_s, state.airspeed_m_s * across
        bank = mirror / MAX_ROLL_RAD
        columns = (
            clip(outward / 50, -3.0, 5.0),
            np.tanh(outward / 10),
            around / 20,
            np.tanh((outward * cos + around * sin) / 12),
            np.tanh((outward * sin - around * cos) / 12),
            cos,
            sin,
            2 * across,
            along,
            np.tanh(left / 3),
            np.tanh((forward * cos + left * sin) / 4),
            (left * cos - forward * sin) / 10,
            bank * state.leader_roll_rad,
            bank * state.roll_rad,
            bank * state.leader_command_rad,
            2 * bank * (state.roll_rad - state.leader_command_rad),
            (state.airspeed_m_s - state.leader_airspeed_m_s) / 3,
            (state.leader_airspeed_m_s - self._plane.trim_airspeed_m_s) / 4,
            seen.pending_m_s,
            np.tanh((state.airspeed_m_s - seen.usual_m_s) / 2),
            seen.informed - 0.5,
            np.minimum(seen.age_s, 1.0),
            3 * seen.roll_limit_rad / MAX_ROLL_RAD - 2.5,
            np.log(seen.airspeed_lag_s / 3),
        )
        return np.moveaxis(np.array(np.broadcast_arrays(*columns)), 0, -1)

    def command(self, action: Indices, seen: Situation) -> Command:
        roll, speed = np.divmod(action, len(_SPEEDS_M_S))
        return limited(
            seen.state.leader_command_rad + _side(seen) * _ROLLS_RAD[roll],
            _setpoint_m_s(seen) + _SPEEDS_M_S[speed],
            seen.roll_limit_rad,
            self._plane,
        )

    def imitation(self, seen: Situation) -> Indices:
        roll_rad, airspeed_m_s = guide(seen, self._band_m, self._plane)
        roll = _nearest(_ROLLS_RAD, _side(seen) * (roll_rad - seen.state.leader_command_rad))
        return roll * len(_SPEEDS_M_S) + _nearest(_SPEEDS_M_S, airspeed_m_s - _setpoint_m_s(seen))
