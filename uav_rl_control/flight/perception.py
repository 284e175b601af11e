"""Reduces scans, clouds and other vehicles' estimates to what a pilot can take in within one sample.

It is a process of its own, so that no message, however large, can delay the attitude loop.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uav_rl_control.avoidance.obstacles import CYLINDER, Obstacles
from uav_rl_control.avoidance.points import SECTORS, sectors, thinned
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.messages import pack_json, pack_table
from uav_rl_control.flight.program import Packet, Topic
from uav_rl_control.flight.sensor_messages import Cloud, Scan, Transform, unpack_transforms
from uav_rl_control.flight.topics import MOUNTS, VehicleTopics
from uav_rl_control.geometry.arrays import UP, Array, norm
from uav_rl_control.geometry.frames import swap_ned_enu
from uav_rl_control.geometry.geodesy import Geodetic, to_enu, to_geodetic
from uav_rl_control.geometry.rotations import to_matrix
from uav_rl_control.px4.layouts import Message, layouts

_POSITION = "VehicleLocalPosition"
VALID_FLAGS = ("xy_valid", "z_valid", "v_xy_valid", "v_z_valid", "xy_global", "z_global")
_NEIGHBOURS_S = 0.035
_DOWNWASH_M = 1.5  # a neighbour counts as this much taller, above and below
_AHEAD_S = 0.1  # a stamp may be this far in the future
_MOST_SCAN_TILT_DEG = 30.0


class Fix(NamedTuple):
    heard_s: float
    place: Geodetic
    velocity_m_s: Array
    doubt_m: Array  # horizontal and vertical


def _fix(message: Message, heard_s: float) -> Fix | None:
    keys = ("x", "y", "z", "vx", "vy", "vz", "eph", "epv", "ref_lat", "ref_lon", "ref_alt")
    numbers = np.array([message[key] for key in keys], dtype=float)
    if not (all(message[flag] for flag in VALID_FLAGS) and (np.abs(numbers) < 1e6).all()):
        return None
    place = to_geodetic(Geodetic(*numbers[8:].tolist()), swap_ned_enu(numbers[:3]))
    return Fix(heard_s, place, swap_ned_enu(numbers[3:6]), numbers[6:8])


class Perception:
    """What it cannot use it leaves out, so that the pilot stops; complaints says why, for each sensor."""

    def __init__(self, briefing: Briefing) -> None:
        scenario, self._hull_m = briefing.mission.scenario, briefing.mission.airframe.radius_m
        self._topics = topics = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release)
        self._range_m, self._timeout_s = scenario.sensing_range_m + self._hull_m, briefing.settings.sensor_timeout_s
        self._lidars = {getattr(topics, name): name for name in ("scan", "cloud") if name in scenario.sensors}
        self._cloud_view = (1 << SECTORS) - 1 if scenario.sees_all_round else 0
        self._layout, self._own = layouts(briefing.release)[_POSITION], topics.px4(_POSITION)
        self._radii_m = {
            VehicleTopics(each.namespace, "quad", briefing.release).px4(_POSITION): each.radius_m
            for each in scenario.neighbours
        }
        self._radii_m.pop(self._own, None)  # so that a whole fleet can share one list
        self._positions = [self._own, *self._radii_m] if scenario.neighbours else []
        self.inputs = [*[MOUNTS] * bool(self._lidars), *self._lidars, *self._positions]
        self.outputs = [*topics.perceived.values(), topics.perception_status]
        self.trigger = next(iter(self._lidars), self._own)
        self._mounts: dict[str, Transform] = {}
        self._fixes: dict[Topic, Fix | None] = {}
        self._told_s = self._complained_s = -math.inf
        self.complaints: dict[str, str] = {}

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
        before, packets, now_s = dict(self.complaints), list[Packet](), now_ns * 1e-9
        for topic, payload in inbox:
            name = self._lidars.get(topic, "mounts" if topic == MOUNTS else "neighbours")
            try:
                if topic == MOUNTS:
                    self._mounts |= {each.child: each for each in unpack_transforms(payload)}
                elif topic in self._lidars:
                    rows = self._scan(payload, now_ns) if name == "scan" else self._cloud(payload, now_ns)
                    packets.append((self._topics.perceived[name], pack_table(rows)))
                    self.complaints.pop(name, None)
                else:
                    self._fixes[topic] = _fix(self._layout.unpack(payload), now_s)
            except ValueError as error:
                self.complaints[name] = f"{topic.name} is unusable: {error}"
        if self._positions and not 0 <= now_s - self._told_s < _NEIGHBOURS_S:
            self._told_s = now_s
            packets += self._neighbours(now_s)
        # Said again each second, since a pilot that has no state yet takes nothing in.
        if self.complaints != before or (self.complaints and not 0 <= now_s - self._complained_s < 1):
            self._complained_s = now_s
            packets.append((self._topics.perception_status, pack_json(self.complaints)))
        return packets

    def _from_root(self, frame: str) -> tuple[str, Array]:
        """The top of this frame's tree, and the matrix that takes its points there."""
        matrix = np.eye(4)
        for _ in self._mounts:
            if frame not in self._mounts:
                break
            frame, _, offset_m, attitude = self._mounts[frame]
            matrix = np.block([[to_matrix(attitude), offset_m[:, None]], [np.zeros(3), 1.0]]) @ matrix
        return frame, matrix

    def _mount(self, frame: str) -> tuple[Array, Array]:
        root, sensor = self._from_root(frame)
        for body_root, body in map(self._from_root, (self._topics.body_frame, "base_link")):
            if body_root == root:
                matrix: Array = np.linalg.solve(body, sensor).astype(float)
                return matrix[:3, :3], matrix[:3, 3]
        raise ValueError(f"{MOUNTS.name} has no transform from {self._topics.body_frame} to its frame {frame[:60]!r}")

    def _age_s(self, stamp_ns: int, now_ns: int) -> float:
        age_s = (now_ns - stamp_ns) * 1e-9 if stamp_ns else 0.0
        if not -_AHEAD_S < age_s < self._timeout_s:
            raise ValueError(f"its stamps are {'too old' if age_s > 0 else 'in the future'} on this node's clock")
        return max(age_s, 0.0)

    def _scan(self, payload: bytes, now_ns: int) -> Array:
        scan = Scan.unpack(payload)
        age_s, (turn, offset_m) = self._age_s(scan.stamp_ns, now_ns), self._mount(scan.frame)
        if abs(turn[2, 2]) < math.cos(math.radians(_MOST_SCAN_TILT_DEG)):
            raise ValueError(f"its plane is more than {_MOST_SCAN_TILT_DEG:g}° from level; publish it as a cloud")
        if np.isnan(scan.ranges_m).all():
            raise ValueError("it has no valid range")
        beams = np.stack([np.cos(scan.angles_rad), np.sin(scan.angles_rad)], axis=-1) @ turn[:, :2].T
        ranges = np.where(scan.ranges_m == -np.inf, scan.least_m, scan.ranges_m)  # REP 117: too close to measure
        hit = (ranges >= scan.least_m) & (ranges < scan.most_m)
        reach_m = min(scan.most_m - float(norm(offset_m)), self._range_m)
        return self._rows(offset_m + beams[hit] * ranges[hit, None], True, age_s, reach_m, sectors(beams))

    def _cloud(self, payload: bytes, now_ns: int) -> Array:
        cloud = Cloud.unpack(payload)
        age_s, (turn, offset_m) = self._age_s(cloud.stamp_ns, now_ns), self._mount(cloud.frame)
        size = np.abs(cloud.points_m) @ np.ones(3)
        rays = cloud.points_m[(size > 0) & (size < 1e6)] @ turn.T  # no return is NaN, or zero
        # A cloud does not state its field of view, so that is learned from where returns have come from.
        self._cloud_view |= sectors(rays[np.abs(rays[:, 2]) < 2 * np.hypot(rays[:, 0], rays[:, 1])])
        return self._rows(offset_m + rays, False, age_s, self._range_m, self._cloud_view)

    def _rows(self, points_m: Array, planar: bool, age_s: float, reach_m: float, view: int) -> Array:
        distance = norm(points_m)
        near = points_m[(distance > self._hull_m) & (distance < self._range_m)]  # within the hull it sees itself
        return np.vstack([[age_s, reach_m - self._hull_m, view], thinned(near, planar)])

    def _neighbours(self, now_s: float) -> list[Packet]:
        fixes = []
        for topic in self._positions:
            fix = self._fixes.get(topic)
            if fix is None or now_s - fix.heard_s > self._timeout_s:
                cause = "has no global position" if fix is None and topic in self._fixes else "is silent"
                self.complaints["neighbours"] = f"{topic.name} {cause}"
                return []
            fixes.append(fix)
        self.complaints.pop("neighbours", None)
        own, *others = fixes
        heard_s = np.array([each.heard_s for each in others])
        offset = np.array([to_enu(own.place, each.place) for each in others]).reshape(-1, 3)
        offset += own.velocity_m_s * (own.heard_s - heard_s)[:, None]
        doubt = np.hypot(own.doubt_m, np.array([each.doubt_m for each in others]).reshape(-1, 2))
        radius = np.array(list(self._radii_m.values()))
        half_height = radius + _DOWNWASH_M + doubt[:, 1]
        tracks = Obstacles.round(CYLINDER, offset - half_height[:, None] * UP, radius + doubt[:, 0], 2 * half_height)
        velocity = np.array([each.velocity_m_s for each in others]).reshape(-1, 3)
        tracks = tracks._replace(age_s=np.maximum(now_s - heard_s, 0.0), velocity_m_s=velocity)
        return [(self._topics.perceived["neighbours"], pack_table(tracks.rows()))]
