"""Flies pilots against the stand-in in lockstep, and keeps what passed between them."""

from collections import defaultdict

import numpy as np

from uav_rl_control.flight.status import Status
from uav_rl_control.geometry.rotations import tilt_rad
from uav_rl_control.sim.lockstep import Lockstep

LIMIT_S = 400


class Flight(Lockstep):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.sent = defaultdict(list)
        self.path, self.tilts_deg = [], []
        self.interfere = lambda topic, payload: [payload]
        self.pilot, self.px4 = self.pilots[0], self.simulator.standins[0]
        self.tap = self._tap

    def _tap(self, now_ns, packet):
        topic, payload = packet
        self.sent[topic.name].append((self.world.time_s, payload))
        return [(topic, each) for each in self.interfere(topic, payload)]

    def tick(self):
        super().tick()
        states = [each.onboard.model.state for each in self.simulator.standins]
        self.path.append([state.position_m for state in states])
        self.tilts_deg.append(np.degrees(tilt_rad(states[0].attitude)))
        assert self.world.time_s < LIMIT_S, [str(pilot.status) for pilot in self.pilots]

    @property
    def position(self):
        return self.px4.onboard.model.state.position_m

    def until(self, condition):
        while not condition():
            self.tick()
        return self

    def until_phase(self, phase):
        return self.until(lambda: self.pilot.phase is phase)

    def to_the_end(self):
        return self.until(lambda: self.world.ending).world.ending

    def wait(self, seconds):
        end_s = self.world.time_s + seconds
        return self.until(lambda: self.world.time_s >= end_s)

    def forget(self):
        self.path, self.tilts_deg = [], []
        self.sent.clear()

    def request(self, name, number=0):
        pilot = self.pilots[number]
        refusal = pilot.refusal(name)
        self.post([pilot.request_packet(name)])
        return refusal

    def drop(self, *endings):
        self.interfere = lambda topic, payload: [] if topic.name.endswith(endings) else [payload]

    def statuses(self, number=0):
        return [Status.unpack(payload) for _, payload in self.sent[self.pilots[number].topics.status.name]]

    def messages(self, name, number=0):
        pilot = self.pilots[number]
        return [pilot.autopilot.layouts[name].unpack(payload) for _, payload in self.sent[pilot.topics.px4(name).name]]
