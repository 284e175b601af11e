"""Every source of obstacles that a quadrotor has, as one picture of its surroundings."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from uav_rl_control.avoidance.obstacles import Field, Obstacles
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.feeds import Returns, Tracks, Trail
from uav_rl_control.flight.messages import unpack_json
from uav_rl_control.flight.preflight import Finding
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.px4.estimate import State

Receiver = Callable[[bytes, State, float], None]  # the payload, the vehicle's state, and vehicle time
_GROUND_M, _BELOW_FLOOR_M = 0.4, 0.3  # lower returns are the ground, which the barrier's floor keeps clear of


class Senses:
    def __init__(self, briefing: Briefing) -> None:
        scenario, self._timeout_s = briefing.mission.scenario, briefing.settings.sensor_timeout_s
        topics = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release)
        self.trail, self._sensing_range_m = Trail(), scenario.sensing_range_m
        self._lidars = {
            name: Returns(f"the {name}s", name == "scan", self.trail)
            for name in ("scan", "cloud")
            if name in scenario.sensors
        }
        self._feeds: dict[str, Tracks | Returns] = {"tracks": Tracks("the obstacle tracks"), **self._lidars}
        if scenario.neighbours:
            self._feeds["neighbours"] = Tracks("the neighbours' positions")
        self._sources = {"tracks": topics.tracks, "scan": topics.scan, "cloud": topics.cloud}
        self.receivers: dict[Topic, Receiver] = {
            topics.perceived.get(name, topics.tracks): partial(self._hear, feed) for name, feed in self._feeds.items()
        }
        if scenario.needs_perception:
            self.receivers[topics.perception_status] = self._on_complaints
        # A simulator's obstacles have to be sensed. On a real vehicle, those that stand still are its map.
        field = Field(scenario.obstacles)
        mapped = np.zeros(len(scenario.obstacles), dtype=bool) | (not briefing.settings.simulation)
        mapped[field.moving] = False
        self._map = field.at(0.0).pick(mapped)
        self._tracks_needed = "tracks" in scenario.sensors or not (scenario.sensors or mapped.all())
        self.stand_on(np.inf)

    def _hear(self, feed: Tracks | Returns, payload: bytes, state: State, time_s: float) -> None:
        self.trail.note(state, time_s)
        feed.receive(payload, state, time_s)

    def _on_complaints(self, payload: bytes, state: State, time_s: float) -> None:
        complaints = unpack_json(payload)
        for name in self._feeds.keys() - {"tracks"}:
            self._feeds[name].complaint = complaints.get(name, "")

    def stand_on(self, floor_m: float) -> None:
        for lidar in self._lidars.values():
            lidar.ground_m = min(_GROUND_M, floor_m - _BELOW_FLOOR_M)

    @property
    def range_m(self) -> float:
        return min(self._sensing_range_m, *(feed.range_m for feed in self._feeds.values()))

    def around(self, time_s: float) -> Obstacles:
        return Obstacles.joined([self._map, *(feed.at(time_s) for feed in self._feeds.values())])

    def findings(self) -> Iterator[Finding]:
        for name, feed in self._feeds.items():
            if name != "tracks" or self._tracks_needed:
                heard, source = (
                    feed.heard_s is not None,
                    self._sources[name].name if name in self._sources else feed.label,
                )
                yield Finding(name, heard, f"hearing {source}" if heard else f"waiting for {source}{_because(feed)}")

    def silence(self, time_s: float) -> str | None:
        """Names a feed that has stopped."""
        for feed in self._feeds.values():
            if feed.heard_s is not None and time_s - feed.heard_s >= self._timeout_s:
                return f"{feed.label} stopped{_because(feed)}"
        return None

    def blind(self, direction: Array, state: State) -> bool:
        eyes = [self._feeds["tracks"], *self._lidars.values()]
        return bool(self._lidars) and not any(feed.covers(direction, state) for feed in eyes)


def _because(feed: Tracks | Returns) -> str:
    return f" ({feed.complaint})" if feed.complaint else ""
