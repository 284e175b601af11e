"""RViz markers for a scenario."""

import math

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker

from uav_rl_control.flight.messages import MAP_FRAME
from uav_rl_control.geometry.arrays import UP, Array
from uav_rl_control.settings.obstacles import Obstacle

_ANGLES = np.linspace(0.0, 2 * np.pi, 33)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros_like(_ANGLES)], axis=-1)
_SAND, _GREEN = (0.79, 0.64, 0.49, 0.8), (0.17, 0.63, 0.17, 0.9)


def point(position_m: Array) -> Point:
    x, y, z = map(float, position_m)
    return Point(x=x, y=y, z=z)


def _marker(
    group: str, number: int, kind: int, position_m: Array, size: tuple[float, ...], colour: tuple[float, ...]
) -> Marker:
    marker = Marker(ns=group, id=number, type=kind)
    marker.header.frame_id, marker.pose.position = MAP_FRAME, point(position_m)
    marker.scale.x, marker.scale.y, marker.scale.z = size
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = colour
    return marker


def obstacle_marker(number: int, obstacle: Obstacle, position_m: Array) -> Marker:
    radius = obstacle.radius_m or 0.0
    size = obstacle.size_m or (2 * radius, 2 * radius, obstacle.height_m or 2 * radius)
    if obstacle.shape == "cone":
        marker = _marker("obstacles", number, Marker.TRIANGLE_LIST, position_m, (1.0, 1.0, 1.0), _SAND)
        rim, tip = radius * _CIRCLE, size[2] * UP
        marker.points = [point(corner) for index in range(len(rim) - 1) for corner in (rim[index], rim[index + 1], tip)]
        return marker
    kind = {"sphere": Marker.SPHERE, "cylinder": Marker.CYLINDER, "box": Marker.CUBE}[obstacle.shape]
    centre = position_m if obstacle.shape == "sphere" else position_m + size[2] / 2 * UP
    marker, half_yaw = _marker("obstacles", number, kind, centre, size, _SAND), math.radians(obstacle.yaw_deg) / 2
    marker.pose.orientation.w, marker.pose.orientation.z = math.cos(half_yaw), math.sin(half_yaw)
    return marker


def goal_marker(number: int, position_m: Array) -> Marker:
    return _marker("goal", number, Marker.SPHERE, position_m, (0.3, 0.3, 0.3), _GREEN)


def ring_marker(number: int, centre_m: Array, radius_m: float) -> Marker:
    marker = _marker("band", number, Marker.LINE_STRIP, centre_m, (0.5, 0.0, 0.0), _GREEN)
    marker.points = [point(corner) for corner in radius_m * _CIRCLE]
    return marker
