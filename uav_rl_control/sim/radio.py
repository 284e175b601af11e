"""The radio between a formation's aircraft, as the scenario's link degrades it."""

import math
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
        link = self._link = scenario.link
        self._rng, self._delayed = rng, post
        self.inputs = [each.radio_out for each in vehicles]
        self.outputs = [each.radio_in for each in vehicles]
        self._cut = np.eye(len(vehicles), dtype=bool)
        for sender, receiver in link.cut:
            self._cut[sender, receiver] = True
        self._lost = np.zeros_like(self._cut)
        # Each message may draw its link's luck anew. This chance gives the runs of losses their mean length.
        self._change = min(1 / (link.rate_hz * link.burst_s * (1 - link.loss)), 1.0) if link.burst_s else math.inf

    def broadcast(self, packet: Packet, time_s: float) -> None:
        sender = self.inputs.index(packet[0])
        changed, luck = self._rng.random((2, len(self.outputs)))
        self._lost[sender] = np.where(changed < self._change, luck < self._link.loss, self._lost[sender])
        for receiver in np.flatnonzero(~(self._lost[sender] | self._cut[sender])):
            self._delayed.post(time_s + self._link.delay_ms * 1e-3, (self.outputs[receiver], packet[1]))
