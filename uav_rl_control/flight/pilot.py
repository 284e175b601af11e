"""What every pilot shares: the link to PX4, the phases, taking control and giving it back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.journal import Journal
from uav_rl_control.flight.messages import pack_json, pack_pose, pack_stamped, pack_text, unpack_text
from uav_rl_control.flight.program import Packet, Topic
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.px4.autopilot import Autopilot
from uav_rl_control.px4.clock import Tick, VehicleClock
from uav_rl_control.px4.constants import Mode, describe
from uav_rl_control.px4.estimate import State, state_of

REQUESTS = ("start", "hold", "land")
Signal = Array | tuple[float, float, float]


class Pilot(ABC):
    """A subclass flies the phases between the start request and the hand-over."""

    def __init__(self, briefing: Briefing, autopilot: Autopilot, signals: Iterable[str]) -> None:
        self.briefing, self.settings, self.autopilot = briefing, briefing.settings, autopilot
        self.topics = topics = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release)
        self.trigger = topics.px4("VehicleOdometry")
        self._px4_topics = {name: topics.px4(name) for name in autopilot.writes}
        self._signal_topics = [topics.signal(name) for name in signals]
        self._handlers: dict[Topic, Callable[[bytes], None]] = {
            topics.px4(name): partial(autopilot.receive, name) for name in autopilot.reads
        }
        self._handlers |= {topics.request: self._on_request, **self._listen()}
        self.inputs = list(self._handlers)
        self.outputs = [topics.manifest, topics.journal, topics.status, topics.pose, *self._signal_topics]
        self.outputs += self._px4_topics.values()

        self.clock = VehicleClock()
        self.state: State | None = None  # in the map frame
        self.status = Status(Phase.WAITING)
        self.in_control = False
        self._outbox: list[Packet] = [(topics.manifest, pack_json(briefing.to_manifest()))]
        self._journal = Journal(self.inputs)
        self._phase_began_s, self._now_ns = 0.0, 0
        self._first_step_s: float | None = None
        self._state_heard_s = self._telemetry_s = -math.inf
        self._hand_over: tuple[Mode, Status] | None = None

    @property
    def phase(self) -> Phase:
        return self.status.phase

    @property
    def phase_s(self) -> float:
        """Vehicle time since this phase began."""
        return self.clock.time_s - self._phase_began_s

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
        self._journal.note(now_ns, inbox)
        self._now_ns, self.autopilot.now_s = now_ns, now_ns * 1e-9
        if self._first_step_s is None:
            self._first_step_s = self.autopilot.now_s
        for topic, payload in inbox:
            self._handlers[topic](payload)
        tick = self._sample() if any(topic == self.trigger for topic, _ in inbox) else None

        if self.phase is Phase.WAITING:
            self._wait()
        elif self.in_control:
            self._watch()
        if self._hand_over:
            self._finish_hand_over(*self._hand_over)
        if tick and self.state and self.phase is not Phase.WAITING:
            self._fly(self.state, tick)
            self._tell(self.state)
        if self._journal.due(now_ns):
            self._outbox.append(self.journal_page())
        return self._drain()

    def close(self, cause: str) -> list[Packet]:
        """The node is ending. Unless PX4 is told now, it holds the last setpoint for another second."""
        if self.in_control and self.autopilot.offboard:
            self.autopilot.request_mode(Mode.HOLD)
            self.enter(Phase.FAILED, f"{cause}; asked PX4 to hold")
        return [*self._drain(), self.journal_page()]

    def journal_page(self) -> Packet:
        return self.topics.journal, self._journal.turn_page(self._now_ns)

    def refusal(self, request: str) -> str | None:
        """Why a request cannot be met now, if it cannot."""
        if request not in REQUESTS:
            return f"unknown request; choose from {', '.join(REQUESTS)}"
        if request == "start":
            possible = self.phase in (Phase.READY, Phase.GUIDED, Phase.RELEASED)
        else:
            possible = self.in_control and not self._hand_over
        return None if possible else f"not possible while {self.status}"

    def request_packet(self, request: str) -> Packet:
        return self.topics.request, pack_text(request)

    def enter(self, phase: Phase, detail: str = "") -> None:
        if phase is not self.phase:
            self._phase_began_s = self.clock.time_s
        if (phase, detail) != self.status:
            self.status = Status(phase, detail)
            self._outbox.append((self.topics.status, self.status.pack()))

    def hand_over(self, mode: Mode, then: Status) -> None:
        """Ask PX4 to fly in this mode. The control loop runs on until it does."""
        self._hand_over = mode, then
        self.enter(Phase.HANDING_OVER, f"{then.detail}; asking PX4 to {describe(Mode, mode)}")

    def publish(self, topic: Topic, payload: bytes) -> None:
        self._outbox.append((topic, payload))

    def out_of_time(self, task: str, since_s: float = 0.0) -> bool:
        if min(self.phase_s, self.clock.time_s - since_s) > self.settings.start_timeout_s:
            self.enter(Phase.FAILED, f"PX4 would not {task}: {self.autopilot.refusal()}")
        return self.phase is Phase.FAILED

    def _on_request(self, payload: bytes) -> None:
        request = unpack_text(payload)
        if self.refusal(request) is None:
            self._obey(request)

    def _sample(self) -> Tick | None:
        odometry = self.autopilot.latest["VehicleOdometry"]
        local = state_of(odometry)
        if local is None or "VehicleLocalPosition" not in self.autopilot.latest:
            return None
        tick = self.clock.advance(int(odometry["timestamp_sample"]), self.autopilot.now_s)
        if tick:
            self.state, self._state_heard_s = self._locate(local, tick), self.autopilot.now_s
        return tick

    def _wait(self) -> None:
        awaited = self.autopilot.connect()
        if fault := self.autopilot.fault():
            self.enter(Phase.FAILED, fault)
            return
        if awaited is None:
            awaited = (
                self._awaited() if self.state and self.autopilot.position_valid else "waiting for a position estimate"
            )
        if awaited is None:
            self.enter(Phase.READY, "" if self.settings.autostart else "call the start service to fly")
            if self.settings.autostart:
                self._obey("start")
        elif (
            self.settings.autostart and self.autopilot.now_s - (self._first_step_s or 0) > self.settings.start_timeout_s
        ):
            self.enter(Phase.FAILED, f"gave up: {awaited}")
        else:
            self.enter(Phase.WAITING, awaited)

    def _watch(self) -> None:
        if not self.autopilot.offboard:
            # Heartbeats stop too, or PX4 would come back to offboard by itself.
            self.in_control = False
            if not self._hand_over:
                self.enter(Phase.RELEASED, "PX4 left offboard; call the start service to take control again")
        elif not self._hand_over:
            if self.autopilot.now_s - self._state_heard_s > self.settings.state_timeout_s:
                self.hand_over(Mode.HOLD, Status(Phase.FAILED, "PX4's state stopped arriving"))
            elif not self.autopilot.position_valid:
                self.hand_over(Mode.LAND, Status(Phase.FAILED, "PX4 lost its position estimate"))

    def _finish_hand_over(self, mode: Mode, then: Status) -> None:
        if self.autopilot.offboard:
            self.autopilot.request_mode(mode)
        elif mode is Mode.LAND and self.autopilot.armed:
            self.enter(Phase.HANDING_OVER, f"{then.detail}; PX4 is landing")
        else:
            self._hand_over = None
            self.enter(*then)

    def _tell(self, state: State) -> None:
        if self.clock.time_s - self._telemetry_s < 0.9 / self.settings.telemetry_rate_hz:
            return
        self._telemetry_s = self.clock.time_s
        self.publish(self.topics.pose, pack_pose(self._now_ns, state.position_m, state.attitude))
        if self.in_control:
            for topic, signal in zip(self._signal_topics, self._signals(state), strict=True):
                self.publish(topic, pack_stamped(self._now_ns, signal))

    def _drain(self) -> list[Packet]:
        """PX4's messages go first, since they are the ones that cannot wait."""
        packets = [(self._px4_topics[name], payload) for name, payload in self.autopilot.outbox] + self._outbox
        self.autopilot.outbox, self._outbox = [], []
        return packets

    @abstractmethod
    def _listen(self) -> dict[Topic, Callable[[bytes], None]]:
        """The subclass's own inputs."""

    @abstractmethod
    def _locate(self, local: State, tick: Tick) -> State:
        """From PX4's local frame to the map frame."""

    @abstractmethod
    def _awaited(self) -> str | None:
        """What else is needed before starting."""

    @abstractmethod
    def _obey(self, request: str) -> None: ...

    @abstractmethod
    def _fly(self, state: State, tick: Tick) -> None: ...

    @abstractmethod
    def _signals(self, state: State) -> Sequence[Signal]: ...
