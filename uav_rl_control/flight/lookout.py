"""What a quadrotor knows of the obstacles around it, and whether that lets it go on."""

import math
from collections.abc import Callable, Iterator

from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.guidance import Guidance, safe_speed_m_s
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.preflight import Finding
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.flight.tracks import Tracks
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.px4.estimate import State

_OBSERVE_S = 0.035
Receiver = Callable[[bytes, State, float], None]  # the payload, the vehicle's state, and vehicle time


class Lookout:
    def __init__(self, briefing: Briefing) -> None:
        self._scenario, self._settings = briefing.mission.scenario, briefing.settings
        self._hull_m = briefing.mission.airframe.radius_m
        self._topics = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release)
        self._critic = CollisionCritic.from_model(briefing.mission.model)
        self._tracks, self._observed_s = Tracks(), -math.inf
        self.receivers: dict[Topic, Receiver] = {self._topics.tracks: self._tracks.receive}

    def findings(self) -> Iterator[Finding]:
        if self._scenario.obstacles:
            heard = self._tracks.heard_s is not None
            yield Finding("tracks", heard, f"{'hearing' if heard else 'waiting for'} {self._topics.tracks.name}")

    def guidance(self, state: State, pace: float, response_s: float) -> Guidance:
        """For a vehicle whose acceleration follows its command response_s later."""
        return Guidance(self._critic, self._hull_m, state.velocity_m_s, pace)

    def safe_speed_m_s(self, wanted_m_s: float) -> float:
        return safe_speed_m_s(wanted_m_s)

    def observe(self, guidance: Guidance, state: State, floor_m: float, now_s: float) -> None:
        if now_s - self._observed_s >= _OBSERVE_S:
            self._observed_s = now_s
            guidance.observe(self._tracks.at(now_s), state.position_m, state.velocity_m_s, floor_m)

    def objection(self, guidance: Guidance, state: State, goal_m: Array, now_s: float) -> str | None:
        """Why the vehicle must hover for now instead of flying to this goal, if it must."""
        heard_s = self._tracks.heard_s
        if heard_s is not None and now_s - heard_s >= self._settings.sensor_timeout_s:
            return "the obstacle tracks stopped; hovering until they are back"
        return None

    def signals(self, guidance: Guidance) -> list[tuple[float, float, float]]:
        """The values of the avoidance signals among QUADROTOR_SIGNALS."""
        return [(float(guidance.clearance_m), float(guidance.risk), float(guidance.correction_m_s2))]
