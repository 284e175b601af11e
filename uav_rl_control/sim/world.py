"""What every simulator adds around its vehicles: the mission's clock, the obstacle sensor, the radio, and the truth."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from uav_rl_control.avoidance.obstacles import Field
from uav_rl_control.flight.guardian import WATCHING
from uav_rl_control.flight.messages import pack_table, unpack_text
from uav_rl_control.flight.program import Packet
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import VehicleTopics, ending_topic, truth_topic
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.geometry.rotations import IDENTITY
from uav_rl_control.settings.mission import AnyMission
from uav_rl_control.settings.scenario import Event, QuadrotorScenario
from uav_rl_control.sim.delayed import Delayed
from uav_rl_control.sim.radio import Ether
from uav_rl_control.sim.sensors import ObstacleSensors

SAMPLE_S = 0.04
_RUNWAY_SPACING_M = 30.0


def parking_m(mission: AnyMission) -> Array:
    """Where each vehicle stands before it flies, facing east: below the start, or on parallel runways."""
    scenario, height = mission.scenario, mission.airframe.gear_height_m
    if isinstance(scenario, QuadrotorScenario):
        return np.array([[*scenario.start_m[:2], height]])
    return np.array([[0.0, _RUNWAY_SPACING_M * number, height] for number in range(len(scenario.vehicles))])


class World:
    def __init__(self, mission: AnyMission, namespace: str, release: str) -> None:
        scenario = self._scenario = mission.scenario
        self.vehicles = [VehicleTopics(namespace, name, release) for name in scenario.vehicles]
        self._quadrotor = isinstance(scenario, QuadrotorScenario)
        self._hull_m = mission.airframe.radius_m if self._quadrotor else 0.0
        self.field = Field(scenario.obstacles if self._quadrotor else ())
        self._events = deque(sorted(scenario.events if self._quadrotor else (), key=lambda event: event.at_s))
        self._rng = np.random.default_rng([scenario.seed, 2])
        self._truth, self._ending = truth_topic(namespace), ending_topic(namespace)
        self.ending: Status | None = None
        self._status_of = {each.status: number for number, each in enumerate(self.vehicles)}
        self._delayed = Delayed()
        self.ether = None if self._quadrotor else Ether(scenario, self.vehicles, self._rng, self._delayed)
        self._guarded = dict(zip((each.guardian for each in self.vehicles), scenario.vehicles, strict=True))
        self.inputs = [*self._status_of, *self._guarded, *(self.ether.inputs if self.ether else ())]
        self._sensors = (
            ObstacleSensors(mission, self.vehicles[0], self._rng, self._delayed) if self._quadrotor else None
        )
        self.outputs = [self._truth, self._ending, *(self.ether or self._sensors).outputs]  # type: ignore[union-attr]
        self._was_clear = False
        self.statuses = [Status(Phase.WAITING)] * len(self.vehicles)
        self.mishap: str | None = None
        self.time_s, self.now_ns = 0.0, 0  # simulated time, and the ROS time that sensors stamp with
        self._began_s = math.inf

    @property
    def mission_s(self) -> float:
        """Minus infinity until the first vehicle begins its mission."""
        return self.time_s - self._began_s

    def _verdict(self) -> Status | None:
        failures = [
            f"{name}: {status.detail}"
            for name, status in zip(self._scenario.vehicles, self.statuses, strict=True)
            if status.phase is Phase.FAILED
        ]
        if self.mishap or failures:
            return Status(Phase.FAILED, self.mishap or failures[0])
        resting = all(status.phase in (Phase.DONE, Phase.RELEASED) for status in self.statuses)
        return self.statuses[0] if resting and self.statuses[0].phase is Phase.DONE else None

    def receive(self, packet: Packet) -> None:
        topic, payload = packet
        if topic in self._status_of:
            status = self.statuses[self._status_of[topic]] = Status.unpack(payload)
            if self._status_of[topic] == 0 and status.phase is Phase.MISSION:
                self._began_s = min(self._began_s, self.time_s)
        elif topic in self._guarded:
            if (said := unpack_text(payload)) != WATCHING:
                self.mishap = self.mishap or f"{self._guarded[topic]}: the guardian stepped in: {said}"
        elif self.ether:
            self.ether.broadcast(packet, self.time_s)

    def due_events(self) -> list[Event]:
        events = []
        while self._events and self._events[0].at_s <= self.mission_s:
            events.append(self._events.popleft())
        return events

    def deliveries(self) -> list[Packet]:
        packets = []
        if self.ending is None and (ending := self._verdict()):
            self.ending = ending
            packets.append((self._ending, ending.pack()))
        return packets + self._delayed.due(self.time_s)

    def sample(self, poses: Array, moving_m: Array | None = None) -> Sequence[Packet]:
        """Take each vehicle's true position and attitude, and the moving obstacles' where the simulator has its own."""
        obstacles = self.field.at(self.mission_s)
        if moving_m is not None:
            obstacles.position_m[self.field.moving] = moving_m
        if self._sensors:
            clearance = obstacles.surface(poses[0, :3])[0] - self._hull_m
            self._judge(clearance)
            self._sensors.sense(obstacles, clearance, poses[0], self.time_s, self.now_ns)
        moving = obstacles.position_m[self.field.moving]
        bodies = np.vstack([poses, np.hstack([moving, np.tile(IDENTITY, (len(moving), 1))])])
        times = np.tile([self.time_s, self.mission_s if self.mission_s >= 0 else math.nan], (len(bodies), 1))
        return [(self._truth, pack_table(np.hstack([times, bodies])))]

    def _judge(self, clearance_m: Array) -> None:
        """A vehicle that was put down in contact has hit nothing yet: how it gets clear is for its pilot to show."""
        if not (clearance_m < 0).any():
            self._was_clear = True
        elif self._was_clear:
            self.mishap = self.mishap or f"the quadrotor hit obstacles[{clearance_m.argmin()}]"
