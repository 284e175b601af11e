"""What the vehicle can do, and where it may go."""

import math
from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array

USUAL_M_S2 = 4.0  # only the barrier may ask for more, and it never plans to
_LEAST_M_S2 = 0.5
_BRAKING_SHARE = 0.8  # the rest is kept for what the model leaves out
_NOTICING_S = 0.25  # a sensor's period and latency


class Airspace(NamedTuple):
    floor_m: float = -math.inf
    ceiling_m: float = math.inf
    fence_m: float = math.inf  # from the map's origin


class Authority(NamedTuple):
    """The acceleration that is to be had: as a rule, in an emergency, and upwards while turning."""

    response_s: float
    usual_m_s2: Array
    most_m_s2: Array
    climb_m_s2: Array

    def braking_m_s2(self, normal: Array) -> Array:
        """Along each of K normals."""
        climbing = self.climb_m_s2[..., None] / np.maximum(normal[..., 2], 1e-3)
        return _BRAKING_SHARE * np.minimum(self.usual_m_s2[..., None], climbing)

    def safe_speed_m_s(self, range_m: float) -> Array:
        """The fastest from which it can stop within this range."""
        braking = _BRAKING_SHARE * self.usual_m_s2
        unbraked = braking * (self.response_s + _NOTICING_S)
        return np.sqrt(unbraked**2 + 2 * braking * max(range_m, 0.0)) - unbraked


class Vehicle(NamedTuple):
    hull_m: float
    lift_m_s2: float  # at full thrust
    tilt_rad: float
    response_s: float  # from a wanted acceleration to the real one
    pace: float

    def authority(self, disturbance_m_s2: Array) -> Authority:
        """What wind and load leave of its thrust and its tilt."""
        east, north, up = (disturbance_m_s2[..., axis] for axis in range(3))
        weight, wind = GRAVITY_M_S2 - up, np.hypot(east, north)
        spare = np.sqrt(np.maximum(self.lift_m_s2**2 - weight**2, 0.0))
        strength = GRAVITY_M_S2 / weight  # a load weakens every acceleration in proportion
        sideways = np.minimum(_BRAKING_SHARE * spare * strength, GRAVITY_M_S2 * math.tan(self.tilt_rad)) - wind
        most = np.asarray(np.maximum(sideways, _LEAST_M_S2))
        usual = np.asarray(np.minimum(most, USUAL_M_S2))
        climb = np.sqrt(np.maximum((self.lift_m_s2 * strength) ** 2 - (usual + wind) ** 2, 0.0)) - GRAVITY_M_S2
        return Authority(self.response_s, usual, most, np.asarray(np.maximum(climb, _LEAST_M_S2)))
