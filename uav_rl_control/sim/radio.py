"""The radio between a formation's aircraft, as the scenario's link degrades it."""

from collections.abc import Sequence

import numpy as np

from uav_rl_control.flight.program import Packet
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.settings.formation import FormationScenario
from uav_rl_control.sim.delayed import Delayed


class Ether:
    def __init__(
        self, scenario: FormationScenario, vehicles: Sequence[VehicleTopics], rng: np.random.Generator, post: Delayed
    ) -> None:
        self._link, self._rng, self._delayed = scenario.link, rng, post
        self.inputs = [each.radio_out for each in vehicles]
        self.outputs = [each.radio_in for each in vehicles]

    def broadcast(self, packet: Packet, time_s: float) -> None:
        for own, receiver in zip(self.inputs, self.outputs, strict=True):
            if own != packet[0] and self._rng.random() >= self._link.loss:
                self._delayed.post(time_s + self._link.delay_ms * 1e-3, (receiver, packet[1]))
