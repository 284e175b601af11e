"""What a quadrotor knows of the obstacles around it, and whether that lets it go on."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from uav_rl_control.attitude.pace import Output, response_time_s
from uav_rl_control.attitude.thrust import MAX_THRUST, MAX_TILT_RAD, ThrustCurve
from uav_rl_control.avoidance.barrier import BarrierGains
from uav_rl_control.avoidance.critic import CollisionCritic
from uav_rl_control.avoidance.encounter import shortlist
from uav_rl_control.avoidance.guidance import OBSERVE_S, Guidance
from uav_rl_control.avoidance.limits import Airspace, Vehicle
from uav_rl_control.avoidance.obstacles import NOTHING
from uav_rl_control.avoidance.steering import CriticSteering
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.preflight import Finding
from uav_rl_control.flight.senses import Senses
from uav_rl_control.geometry.arrays import Array, norm
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor

LEARNING_IN_FLIGHT_PER_S = 0.2
_REVIEW_S = 0.15  # for what changes slowly: the load, the range, and what stands at the goal
_SURE_S = 0.4  # a goal must seem blocked for this long, since tracks are noisy
_FORGIVING_S = 2.0  # and free again for this long
_SLACK_M = 0.15  # noise and age widen the barrier's margin by up to this
_NEAR_M, _CREEPING_M_S, _STEEP = 1.0, 1.0, 0.5
_GUARDED_TILT_S = 0.13  # under torque a large tilt is slowed, so that a cut link cannot flip the vehicle
_CALM = np.zeros(3)


def vehicle_of(airframe: Quadrotor, output: Output, pace: float, response_s: float) -> Vehicle:
    lift_m_s2 = float(ThrustCurve(airframe).lift_m_s2(np.array(MAX_THRUST)))
    return Vehicle(
        airframe.radius_m, lift_m_s2, float(MAX_TILT_RAD), response_s + _GUARDED_TILT_S * (output == "torque"), pace
    )


@lru_cache(maxsize=4)
def _safe_speed_m_s(vehicle: Vehicle, range_m: float) -> float:
    return float(vehicle.authority(_CALM).safe_speed_m_s(range_m - BarrierGains().margin_m))


def _ways(guidance: Guidance, state: State, goal_m: Array) -> Iterator[Array]:
    """The level directions that the vehicle is about to take, and is taking, unless it hardly moves along them."""
    if guidance.heading is not None and guidance.heading.any():
        wanted = guidance.heading, _STEEP
    else:
        wanted = goal_m - state.position_m, _NEAR_M
    return (way for way, least in (wanted, (state.velocity_m_s, _CREEPING_M_S)) if math.hypot(*way[:2]) > least)


class Lookout:
    def __init__(self, briefing: Briefing) -> None:
        self._scenario, self._airframe = briefing.mission.scenario, briefing.mission.airframe
        self.critic, self.senses = CollisionCritic.from_model(briefing.mission.model), Senses(briefing)
        self._reach_m = briefing.settings.arrival_radius_m
        self._output: Output = briefing.output  # type: ignore[assignment]
        # A guess, until guidance() is told.
        self._vehicle = vehicle_of(self._airframe, self._output, 1.0, 3 * response_time_s(self._airframe, self._output))
        self._obstacles, self._observed_s, self._asked_s = NOTHING, -math.inf, -math.inf
        self._first_look, self._may_refuse = True, not briefing.mission_only
        self._goal_m = np.full(3, np.inf)
        self._free_s = self._blocked_s = -math.inf  # when the goal last seemed free, and was last surely blocked
        self._began_in_contact, self._reviewed_s = False, -math.inf
        self._reason: str | None = None

    def findings(self) -> Iterator[Finding]:
        yield from self.senses.findings()
        if self._may_refuse and (latest := self.senses.trail.latest):
            distance, _ = self.senses.around(latest[0]).surface(latest[1].position_m)
            if (distance < self._vehicle.hull_m).any():
                yield Finding("clearance", False, "the vehicle is in contact with an obstacle; move one of them")

    def guidance(self, state: State, pace: float, response_s: float) -> Guidance:
        """For a vehicle whose acceleration follows its command response_s later."""
        self._vehicle, self._first_look = vehicle_of(self._airframe, self._output, pace, response_s), True
        return Guidance(CriticSteering(self.critic), self._vehicle, state.velocity_m_s)

    def safe_speed_m_s(self, wanted_m_s: float) -> float:
        """In calm air. The guidance slows further as wind and load use up its thrust."""
        return min(wanted_m_s, _safe_speed_m_s(self._vehicle, self.senses.range_m))

    def observe(self, guidance: Guidance, state: State, airspace: Airspace, now_s: float, force_m_s2: Array) -> None:
        """force_m_s2 is the wind and the load."""
        senses, (position, velocity, *_) = self.senses, state
        step_s = now_s - self._observed_s
        if step_s < 0.9 * OBSERVE_S and not self._first_look:
            return
        if math.isfinite(airspace.floor_m):
            senses.stand_on(airspace.floor_m)
        self._obstacles, self._observed_s = senses.around(now_s), now_s
        near = shortlist(self._obstacles, position, velocity, senses.range_m + self._vehicle.hull_m)
        if self._first_look or now_s - self._reviewed_s >= _REVIEW_S:
            self._reviewed_s = now_s
            guidance.equip(force_m_s2, senses.range_m)
        guidance.observe(near, position, velocity, airspace)
        if self._scenario.learn_in_flight:
            guidance.teach(
                self.critic, position, velocity, min(step_s, 4 * OBSERVE_S), LEARNING_IN_FLIGHT_PER_S, np.array(True)
            )

    def objection(self, guidance: Guidance, state: State, goal_m: Array, now_s: float) -> str | None:
        """Why the vehicle must hover for now instead of flying to this goal, if it must. Call it after observe()."""
        if now_s != self._observed_s and not guidance.wayfinder.busy:
            return self._reason
        dt_s, self._asked_s = min(now_s - self._asked_s, 4 * OBSERVE_S), now_s
        if norm(goal_m - self._goal_m) > self._reach_m:
            self._goal_m, self._free_s, self._blocked_s, self._began_in_contact = goal_m, now_s, -math.inf, False
        self._began_in_contact |= self._first_look and bool(guidance.clearance_m < 0)
        self._first_look = False
        reason = self._danger(guidance, goal_m, now_s)
        if reason or not guidance.in_charge:
            goal_m = state.position_m  # which leaves nothing to plan
        guidance.plan(state.position_m, goal_m, dt_s)
        if not reason and guidance.wayfinder.lost:
            reason = "there is no way to the goal; hovering"
        elif not reason and any(self.senses.blind(way, state) for way in _ways(guidance, state, goal_m)):
            reason = "the way to the goal is outside the lidar's view; hovering"
        if reason:
            guidance.heading = None
        self._reason = reason
        return reason

    def _danger(self, guidance: Guidance, goal_m: Array, now_s: float) -> str | None:
        if now_s == self._reviewed_s:
            distance = self._obstacles.surface(goal_m)[0][self._obstacles.moving < 0.5].min(initial=math.inf)
            if distance > self._vehicle.hull_m + BarrierGains().margin_m + _SLACK_M - self._reach_m:
                self._free_s = now_s
            elif now_s - self._free_s > _SURE_S:
                self._blocked_s = now_s
        if silence := self.senses.silence(now_s):
            return f"{silence}; hovering until they are back"
        if self._began_in_contact:
            return "it started in contact with an obstacle; backing off, and hovering until it is given another goal"
        if now_s - self._blocked_s < _FORGIVING_S:
            return "the goal is inside an obstacle, or too near to one; hovering"
        return None

    def signals(self, guidance: Guidance) -> list[tuple[float, float, float]]:
        """The values of the avoidance signals among QUADROTOR_SIGNALS."""
        return [(float(guidance.clearance_m), float(guidance.risk), float(guidance.correction_m_s2))]
