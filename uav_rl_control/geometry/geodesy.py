"""Latitude and longitude to local metres and back, by the projection PX4 uses: azimuthal equidistant, on a sphere."""

import math
from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import Array

EARTH_RADIUS_M = 6_371_000.0


class Geodetic(NamedTuple):
    latitude_deg: float
    longitude_deg: float
    altitude_m: float  # above sea level


def to_enu(origin: Geodetic, point: Geodetic) -> Array:
    lat0, lat = math.radians(origin.latitude_deg), math.radians(point.latitude_deg)
    lon = math.radians(point.longitude_deg - origin.longitude_deg)
    east = math.cos(lat) * math.sin(lon)
    north = math.cos(lat0) * math.sin(lat) - math.sin(lat0) * math.cos(lat) * math.cos(lon)
    out = math.sin(lat0) * math.sin(lat) + math.cos(lat0) * math.cos(lat) * math.cos(lon)
    sine = math.hypot(east, north)
    scale = EARTH_RADIUS_M * (math.atan2(sine, out) / sine if sine else 1.0)
    return np.array([scale * east, scale * north, point.altitude_m - origin.altitude_m])


def to_geodetic(origin: Geodetic, enu_m: Array) -> Geodetic:
    east, north, up = enu_m.tolist()
    lat0, arc, bearing = (
        math.radians(origin.latitude_deg),
        math.hypot(east, north) / EARTH_RADIUS_M,
        math.atan2(east, north),
    )
    lat = math.asin(math.cos(arc) * math.sin(lat0) + math.sin(arc) * math.cos(bearing) * math.cos(lat0))
    lon = math.atan2(math.sin(bearing) * math.sin(arc) * math.cos(lat0), math.cos(arc) - math.sin(lat0) * math.sin(lat))
    return Geodetic(math.degrees(lat), origin.longitude_deg + math.degrees(lon), origin.altitude_m + up)
