"""The world around Gazebo: reads its true poses, and drives its obstacles, gusts and payloads."""

import importlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from uav_rl_control.flight.program import Packet
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array
from uav_rl_control.geometry.rotations import multiply, rotate
from uav_rl_control.nodes.shell import Shell, run
from uav_rl_control.nodes.simulating import ExternalWorld, simulate
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.gazebo_world import WORLD, gazebo_bindings, obstacle_name
from uav_rl_control.sim.wind import Air
from uav_rl_control.sim.world import World

_POLL_S = 0.008
_AIRBORNE_M, _RISING_S = 10.0, 10.0
_OBSTACLE_GAIN_PER_S = 5.0


def _pose(message: Any) -> tuple[Array, Array]:
    p, q = message.position, message.orientation
    return np.array([p.x, p.y, p.z]), np.array([q.w, q.x, q.y, q.z])


def _fill(vector: Any, values: Array) -> None:
    vector.x, vector.y, vector.z = values


class Gazebo:
    def __init__(self, shell: Shell, world: World) -> None:
        transport, self._messages = gazebo_bindings()
        self._world, self._scenario = world, shell.mission.scenario
        self._air = Air(self._scenario.wind, np.random.default_rng([self._scenario.seed, 3]))
        self._risen = self._blown_s = self.clock_s = 0.0
        self._node = importlib.import_module(transport).Node()
        self._obstacles = [obstacle_name(index) for index in world.field.moving.tolist()]
        self._movers = [self._advertise(f"/model/{name}/cmd_vel", "twist", "Twist") for name in self._obstacles]
        self._wind = self._advertise(f"/world/{WORLD}/wind", "wind", "Wind")
        self._wrench = self._advertise(f"/world/{WORLD}/wrench/persistent", "entity_wrench", "EntityWrench")
        self._latest = self._poses = None
        self._node.subscribe(self._type("pose_v", "Pose_V"), f"/world/{WORLD}/dynamic_pose/info", self._on_poses)
        if shell.use_sim_time:
            self._node.subscribe(self._type("clock", "Clock"), f"/world/{WORLD}/clock", self._on_clock)

    def _type(self, module: str, name: str) -> Any:
        return getattr(importlib.import_module(f"{self._messages}.{module}_pb2"), name)

    def _advertise(self, topic: str, module: str, name: str) -> tuple[Any, Any]:
        """Early, and for good: a publisher that has only just appeared loses its first messages."""
        kind = self._type(module, name)
        return self._node.advertise(topic, kind), kind

    def _on_poses(self, message: Any) -> None:
        self._latest = message

    def _on_clock(self, message: Any) -> None:
        self.clock_s = message.sim.sec + message.sim.nsec * 1e-9

    def poll(self) -> float | None:
        self._poses = poses = self._latest
        return poses and poses.header.stamp.sec + poses.header.stamp.nsec * 1e-9

    def sample(self) -> Sequence[Packet]:
        named = {pose.name: pose for pose in self._poses.pose}  # type: ignore[attr-defined]
        if missing := [name for name in (*self._scenario.vehicles, *self._obstacles) if name not in named]:
            raise InputError(f"Gazebo's world has no {missing[0]}")
        offset, turn = _pose(named["base_link"])  # relative to its model, and the same in every vehicle
        models = [_pose(named[name]) for name in self._scenario.vehicles]
        vehicles = np.array([[*(position + rotate(q, offset)), *multiply(q, turn)] for position, q in models])
        moving = np.array([_pose(named[name])[0] for name in self._obstacles]).reshape(-1, 3)
        self._move_obstacles(moving)
        self._blow(vehicles[:, 2].min())
        self._load()
        return self._world.sample(vehicles, moving)

    def _move_obstacles(self, actual_m: Array) -> None:
        field = self._world.field
        wanted = field.at(self._world.mission_s)
        velocities = wanted.velocity_m_s[field.moving] + _OBSTACLE_GAIN_PER_S * (
            wanted.position_m[field.moving] - actual_m
        )
        for (publisher, kind), velocity in zip(self._movers, velocities, strict=True):
            message = kind()
            _fill(message.linear, velocity)
            publisher.publish(message)

    def _blow(self, lowest_m: float) -> None:
        """A parked plane has no brakes and blows over, so a formation's wind rises once all have taken off."""
        planes, dt_s = self._scenario.kind == "formation", self._world.time_s - self._blown_s
        if self._risen or lowest_m > _AIRBORNE_M or not planes:
            self._risen = min(self._risen + dt_s / _RISING_S, 1.0) if planes else 1.0
        if self._scenario.wind.gust_m_s or planes:
            publisher, kind = self._wind
            message = kind(enable_wind=True)
            _fill(message.linear_velocity, self._risen * self._air.advance(dt_s))
            self._blown_s = self._world.time_s
            publisher.publish(message)

    def _load(self) -> None:
        """A payload acts as its weight, at its offset."""
        publisher, kind = self._wrench
        for event in self._world.due_events():
            if event.payload:
                message = kind()
                message.entity.name, message.entity.type = "quad::base_link", message.entity.LINK
                message.wrench.force.z = -GRAVITY_M_S2 * event.payload.mass_kg
                _fill(message.wrench.force_offset, np.array(event.payload.offset_m))
                publisher.publish(message)


def watch(shell: Shell) -> int:
    world = World(shell.mission, shell.node.get_namespace(), shell.release)
    gazebo = Gazebo(shell, world)
    return simulate(shell, ExternalWorld(world, gazebo.poll, gazebo.sample), world, _POLL_S, lambda: gazebo.clock_s)


if __name__ == "__main__":
    try:
        run("gazebo", watch)
    except SystemExit as leaving:
        # Gazebo's threads go on calling into Python, and would crash an interpreter that is shutting down.
        os._exit(int(leaving.code or 0))
