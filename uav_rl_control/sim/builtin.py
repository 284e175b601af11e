"""The built-in simulator: a stand-in for each vehicle, in their world. Each step is one tick of physics."""

from collections.abc import Iterator, Sequence

import numpy as np

from uav_rl_control.flight.program import Packet
from uav_rl_control.formation.episodes import draw_starts
from uav_rl_control.settings.mission import AnyMission, FormationMission
from uav_rl_control.settings.scenario import AutopilotLink, QuadrotorScenario
from uav_rl_control.sim.onboard_plane import OnboardPlane
from uav_rl_control.sim.onboard_quadrotor import OnboardQuadrotor
from uav_rl_control.sim.plane import PlaneModel
from uav_rl_control.sim.standin import StandIn
from uav_rl_control.sim.wind import Air
from uav_rl_control.sim.world import SAMPLE_S, World, parking_m


def _planes(mission: FormationMission, airborne: bool, rng: np.random.Generator) -> Iterator[PlaneModel]:
    scenario = mission.scenario
    if not airborne:
        yield from (PlaneModel(mission.airframe, place, 0.0, 0.0) for place in parking_m(mission))
        return
    places, headings = draw_starts(rng, [scenario.start], scenario.followers, 1, sum(scenario.band_m) / 2)
    for number, (place, heading) in enumerate(zip([0j, *places[:, 0]], [0.0, *headings[:, 0]], strict=True)):
        position = np.array([place.real, place.imag, scenario.height_m + number * scenario.layer_m])
        yield PlaneModel(mission.airframe, position, float(heading), scenario.leader.airspeed_m_s)


class BuiltinSimulator:
    """With airborne=True the vehicles wait at the scenario's start, frozen, until the mission begins."""

    def __init__(self, mission: AnyMission, namespace: str, release: str, airborne: bool) -> None:
        scenario = mission.scenario
        self.world = World(mission, namespace, release)
        starts, gusts, *noises = map(
            np.random.default_rng, np.random.SeedSequence(scenario.seed).spawn(2 + len(scenario.vehicles))
        )
        onboards: list[OnboardQuadrotor | OnboardPlane]
        if isinstance(scenario, QuadrotorScenario):
            position = np.array(scenario.start_m) if airborne else parking_m(mission)[0]
            link, onboards = scenario.link, [OnboardQuadrotor(mission.airframe, position, airborne, noises[0])]
        else:
            models = zip(_planes(mission, airborne, starts), noises, strict=True)
            link, onboards = (
                AutopilotLink(rate_hz=50),
                [OnboardPlane(model, mission.airframe, rng) for model, rng in models],
            )
        self.standins = [
            StandIn(onboard, topics, release, system_id, link, rng)
            for system_id, (onboard, topics, rng) in enumerate(
                zip(onboards, self.world.vehicles, noises, strict=True), 1
            )
        ]
        self.tick_s = onboards[0].tick_s
        self._names, self._airborne, self._air = scenario.vehicles, airborne, Air(scenario.wind, gusts)
        self._standin_of = {topic: standin for standin in self.standins for topic in standin.inputs}
        self.inputs = [*self._standin_of, *self.world.inputs]
        self.outputs = [*(topic for standin in self.standins for topic in standin.outputs), *self.world.outputs]
        self._ticks = self._sampled_ticks = 0
        self._waiting = True

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
        world, packets = self.world, list[Packet]()
        world.now_ns = now_ns
        for topic, payload in inbox:
            if topic in self._standin_of:
                self._standin_of[topic].receive(topic, payload)
            else:
                world.receive((topic, payload))
        # The truth is sampled at the very start of the mission too.
        if self._ticks - self._sampled_ticks >= round(SAMPLE_S / self.tick_s) or (
            self._waiting and world.mission_s >= 0
        ):
            self._sampled_ticks, self._waiting = self._ticks, world.mission_s < 0
            states = [standin.onboard.model.state for standin in self.standins]
            packets += world.sample(np.array([[*state.position_m, *state.attitude] for state in states]))

        wind = self._air.advance(self.tick_s)
        for name, standin in zip(self._names, self.standins, strict=True):
            if isinstance(standin.onboard, OnboardQuadrotor):
                for event in world.due_events():
                    standin.onboard.model.apply(event)
            packets += standin.advance(wind, frozen=self._airborne and self._waiting)
            if standin.onboard.model.crashed:
                world.mishap = world.mishap or f"{name} hit the ground"
        self._ticks += 1
        world.time_s = self._ticks * self.tick_s
        return packets + world.deliveries()
