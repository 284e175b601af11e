"""A lockstep flight that can be interfered with, and that keeps what happened."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from uav_rl_control.flight.program import Packet, Topic
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.geometry.arrays import Array, norm
from uav_rl_control.geometry.rotations import tilt_rad
from uav_rl_control.px4.layouts import Message
from uav_rl_control.sim.lockstep import Lockstep

_PATIENCE_S = 400.0
Interference = Callable[[Topic, bytes], Sequence[bytes]]


class Trial(Lockstep):
    """pilot and px4 are the first vehicle's."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sent: dict[str, list[tuple[float, bytes]]] = defaultdict(list)
        self.path: list[list[Array]] = []
        self.attitudes: list[Array] = []
        self.interfere: Interference = lambda topic, payload: [payload]
        self.pilot, self.px4 = self.pilots[0], self.simulator.standins[0]
        self.tap = self._tap

    def _tap(self, now_ns: int, packet: Packet) -> list[Packet]:
        topic, payload = packet
        self.sent[topic.name].append((self.world.time_s, payload))
        return [(topic, each) for each in self.interfere(topic, payload)]

    def tick(self) -> None:
        super().tick()
        states = [each.onboard.model.state for each in self.simulator.standins]
        self.path.append([state.position_m for state in states])
        self.attitudes.append(states[0].attitude)

    @property
    def position(self) -> Array:
        return self.px4.onboard.model.state.position_m

    @property
    def tilts_deg(self) -> Array:
        return np.degrees(tilt_rad(np.array(self.attitudes)))

    @property
    def least_separation_m(self) -> float:
        return min(float(norm(a - b).min()) for a, b in combinations(np.array(self.path).transpose(1, 0, 2), 2))

    def until(self, condition: Callable[[], object]) -> "Trial":
        deadline_s = self.world.time_s + _PATIENCE_S
        while not condition():
            if self.world.time_s > deadline_s:
                raise TimeoutError("; ".join(str(pilot.status) for pilot in self.pilots))
            self.tick()
        return self

    def until_phase(self, phase: Phase) -> "Trial":
        return self.until(lambda: self.pilot.phase is phase)

    def to_the_end(self) -> Status | None:
        return self.until(lambda: self.world.ending).world.ending

    def wait(self, seconds: float) -> "Trial":
        end_s = self.world.time_s + seconds
        return self.until(lambda: self.world.time_s >= end_s - 1e-9)

    def forget(self) -> None:
        self.path, self.attitudes = [], []
        self.sent.clear()

    def request(self, name: str, number: int = 0) -> str | None:
        pilot = self.pilots[number]
        refusal = pilot.refusal(name)
        self.post([pilot.request_packet(name)])
        return refusal

    def drop(self, *parts: str) -> None:
        """Lose every message on topics with one of these in their name."""
        self.interfere = lambda topic, payload: [] if any(part in topic.name for part in parts) else [payload]

    def rewrite(self, name: str, **values: object) -> None:
        """Overwrite fields of a PX4 message, until the next interference."""
        layout, wanted = self.pilot.autopilot.layouts[name], self.pilot.topics.px4(name)

        def interfere(topic: Topic, payload: bytes) -> list[bytes]:
            if topic != wanted:
                return [payload]
            message = layout.unpack(payload)
            return [layout.pack(**{field: message[field] for field in layout.fields} | values)]

        self.interfere = interfere

    def statuses(self, number: int = 0) -> list[Status]:
        return [Status.unpack(payload) for _, payload in self.sent[self.pilots[number].topics.status.name]]

    def messages(self, name: str, number: int = 0) -> list[Message]:
        pilot = self.pilots[number]
        return [pilot.autopilot.layouts[name].unpack(payload) for _, payload in self.sent[pilot.topics.px4(name).name]]
