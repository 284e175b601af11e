"""The simulators' obstacle sensors: late, noisy tracks, and a lidar."""

import numpy as np

from uav_rl_control.avoidance.obstacles import Obstacles
from uav_rl_control.flight.messages import pack_table
from uav_rl_control.flight.sensor_messages import Cloud, Scan, Transform
from uav_rl_control.flight.topics import MOUNTS, VehicleTopics
from uav_rl_control.geometry.arrays import UP, Array
from uav_rl_control.geometry.rotations import from_euler, multiply, rotate, to_matrix
from uav_rl_control.settings.mission import QuadrotorMission
from uav_rl_control.settings.obstacles import Lidar
from uav_rl_control.sim.delayed import Delayed
from uav_rl_control.sim.rays import cast

TRACK_DELAY_S, LIDAR_DELAY_S = 0.1, 0.05
_TRACK_NOISE_M, _TRACK_NOISE_M_S = 0.05, 0.1
_RANGE_NOISE_M, _LEAST_RANGE_M, _DROPPED = 0.02, 0.1, 0.02
_FRAME = "lidar"


def tracked(truth: Obstacles, rng: np.random.Generator) -> Obstacles:
    noise = rng.standard_normal((2, *truth.position_m.shape))
    return truth._replace(
        position_m=truth.position_m + _TRACK_NOISE_M * noise[0],
        velocity_m_s=truth.velocity_m_s + _TRACK_NOISE_M_S * noise[1],
    )


class SimulatedLidar:
    """Each message is taken in an instant, in the lidar's own frame."""

    def __init__(self, settings: Lidar, body_frame: str, rng: np.random.Generator) -> None:
        self._range_m, self._rng = settings.range_m, rng
        turn = from_euler(*np.radians(settings.roll_pitch_yaw_deg))
        self.mount = Transform(
            body_frame, body_frame.removesuffix("base_link") + _FRAME, np.array(settings.offset_m), turn
        )
        self._angles_rad = np.radians(settings.field_of_view_deg) * (
            (np.arange(settings.beams) + 0.5) / settings.beams - 0.5
        )
        self._level = np.stack([np.cos(self._angles_rad), np.sin(self._angles_rad), 0 * self._angles_rad], axis=-1)
        rise = np.linspace(-np.pi / 4, np.pi / 4, settings.rings)[:, None, None]
        self._fan = (np.cos(rise) * self._level + np.sin(rise) * UP).reshape(-1, 3)

    def _ranges_m(self, beams: Array, obstacles: Obstacles, position_m: Array, attitude: Array) -> Array:
        origin_m = position_m + rotate(attitude, self.mount.offset_m)
        near = obstacles.pick(obstacles.surface(origin_m)[0] < self._range_m)
        ranges = cast(near, origin_m, beams @ to_matrix(multiply(attitude, self.mount.attitude)).T)
        ranges = np.where(ranges < self._range_m, ranges + self._rng.normal(0.0, _RANGE_NOISE_M, len(ranges)), np.inf)
        return np.where(
            self._rng.random(len(ranges)) < _DROPPED, np.nan, np.where(ranges < _LEAST_RANGE_M, -np.inf, ranges)
        )

    def scan(self, stamp_ns: int, obstacles: Obstacles, position_m: Array, attitude: Array) -> bytes:
        ranges = self._ranges_m(self._level, obstacles, position_m, attitude)
        return Scan(stamp_ns, self.mount.child, self._angles_rad, ranges, _LEAST_RANGE_M, self._range_m).pack()

    def cloud(self, stamp_ns: int, obstacles: Obstacles, position_m: Array, attitude: Array) -> bytes:
        ranges = self._ranges_m(self._fan, obstacles, position_m, attitude)
        return Cloud(
            stamp_ns, self.mount.child, self._fan * np.where(np.isfinite(ranges), ranges, np.nan)[:, None]
        ).pack()


class ObstacleSensors:
    """Those that the scenario lists; tracks if it lists none."""

    def __init__(
        self, mission: QuadrotorMission, topics: VehicleTopics, rng: np.random.Generator, delayed: Delayed
    ) -> None:
        self._scenario, self._topics, self._rng, self._delayed = mission.scenario, topics, rng, delayed
        lidar = SimulatedLidar(mission.scenario.lidar, topics.body_frame, rng)
        self.outputs = [getattr(topics, name) for name in mission.scenario.sensors or ("tracks",)]
        views = {topics.scan: lidar.scan, topics.cloud: lidar.cloud}
        self._views = {topic: view for topic, view in views.items() if topic in self.outputs}
        self._due_s = 0.0
        if self._views:
            self.outputs.append(MOUNTS)
            delayed.post(0.0, (MOUNTS, lidar.mount.pack()))

    def sense(self, obstacles: Obstacles, clearance_m: Array, pose: Array, time_s: float, now_ns: int) -> None:
        if self._topics.tracks in self.outputs:
            seen = tracked(obstacles.pick(clearance_m < self._scenario.sensing_range_m), self._rng)
            seen = seen._replace(age_s=seen.age_s + TRACK_DELAY_S, position_m=seen.position_m - pose[:3])
            self._delayed.post(time_s + TRACK_DELAY_S, (self._topics.tracks, pack_table(seen.rows())))
        if time_s >= self._due_s:
            self._due_s = max(self._due_s + 1 / self._scenario.lidar.rate_hz, time_s)
            for topic, view in self._views.items():
                self._delayed.post(time_s + LIDAR_DELAY_S, (topic, view(now_ns, obstacles, pose[:3], pose[3:])))
