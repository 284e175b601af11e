"""What every pilot shares: the link to PX4, the phases, taking control and giving it back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from uav_rl_control.flight import preflight
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.envelope import Envelope, Fallback, Reading
from uav_rl_control.flight.guardian import WATCHING
from uav_rl_control.flight.journal import Journal
from uav_rl_control.flight.messages import pack_json, pack_pose, pack_stamped, pack_text, unpack_json, unpack_text
from uav_rl_control.flight.preflight import Finding, Survey
from uav_rl_control.flight.program import Packet, Topic
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.px4.autopilot import PILOT_COMPONENT, Autopilot
from uav_rl_control.px4.clock import Tick, VehicleClock
from uav_rl_control.px4.constants import Mode, describe
from uav_rl_control.px4.estimate import State, state_of
from uav_rl_control.px4.hand_over import HandOver

REQUESTS = ("start", "hold", "land")
Signal = Array | tuple[float, float, float]
_GUARDIAN_TIMEOUT_S = 1.0
_TOPIC_TIMEOUT_S = 4.0  # the slowest come twice a second
_BLIND_S = 0.15  # how long a mode is still asked for once the state has timed out
_CONNECTING_S = 10.0  # until then, silence is PX4 still starting
_CHECK_S, _SHADOW_PAUSE_S = 0.1, 1.0


class Pilot(ABC):
    """A subclass flies the phases between taking control and handing it back."""

    requests: tuple[str, ...] = REQUESTS  # each is a service

    def __init__(
        self, briefing: Briefing, signals: Iterable[str], streams: tuple[str, ...] = (), optional: tuple[str, ...] = ()
    ) -> None:
        self.briefing, self.settings = briefing, briefing.settings
        self.autopilot = autopilot = Autopilot(
            briefing.release, briefing.vehicle_type, briefing.route, PILOT_COMPONENT, streams, optional
        )
        self.topics = topics = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release)
        self.trigger = topics.px4("VehicleOdometry")
        self._px4_topics = {name: topics.px4(name) for name in autopilot.writes}
        if self.settings.shadow:
            # With no publisher on PX4's own topics, no fault anywhere else could command it.
            self._px4_topics |= {name: topics.shadow(name) for name in autopilot.writes[1:]}
            autopilot.shadowing = True
        self._signal_topics = [topics.signal(name) for name in signals]
        self._handlers: dict[Topic, Callable[[bytes], None]] = {
            topics.px4(name): partial(autopilot.receive, name) for name in autopilot.reads
        }
        self._handlers |= {
            topics.request: self._on_request,
            topics.guardian: self._on_guardian,
            topics.survey: self._on_survey,
        }
        self._handlers |= self._listen()
        self.inputs = list(self._handlers)
        self.outputs = [topics.manifest, topics.journal, topics.status, topics.pose, *self._signal_topics]
        self.outputs += self._px4_topics.values()

        self.clock, self.envelope = VehicleClock(), Envelope()
        self.state: State | None = None  # in the map frame
        self.status = Status(Phase.WAITING)
        self.in_control = self._offering = self._cleared_to_fly = False
        self._outbox: list[Packet] = [(topics.manifest, pack_json(briefing.to_manifest()))]
        self._journal = Journal(self.inputs)
        self._phase_began_s, self._now_ns = 0.0, 0
        self._first_step_s: float | None = None
        self._state_heard_s = self._guardian_heard_s = self._telemetry_s = self._checked_s = -math.inf
        self._guardian, self._objected = WATCHING, ("", "")
        self._autostart = self.settings.simulation and self.settings.autostart
        self._survey: Survey | None = None
        self._hand_over: tuple[HandOver, Status] | None = None

    @property
    def phase(self) -> Phase:
        return self.status.phase

    @property
    def phase_s(self) -> float:
        """Vehicle time since this phase began."""
        return self.clock.time_s - self._phase_began_s

    @property
    def hold_altitude_m(self) -> float | None:
        """Where PX4's Hold must keep this vehicle, above sea level; None is wherever it is."""
        return None

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
        autopilot = self.autopilot
        self._journal.note(now_ns, inbox)
        paused_s, self._now_ns, autopilot.now_s = (now_ns - self._now_ns) * 1e-9, now_ns, now_ns * 1e-9
        if self._first_step_s is None:
            self._first_step_s = autopilot.now_s
        if autopilot.now_s - self._state_heard_s > self.settings.state_timeout_s + _BLIND_S:
            autopilot.forget_mode()
        for topic, payload in inbox:
            self._handlers[topic](payload)
        tick = self._sample() if any(topic == self.trigger for topic, _ in inbox) else None

        if self.phase is Phase.WAITING:
            self._wait()
        elif self.in_control:
            self._watch(paused_s)
        elif tick and self.phase in (Phase.READY, Phase.RELEASED, Phase.DONE):
            self._stand_by()
        if self._hand_over:
            self._finish_hand_over(*self._hand_over)
        if tick and self.state and self._cleared_to_fly:
            self._fly(self.state, tick)
            self._tell(self.state)
        elif self.in_control and (blind_s := autopilot.now_s - self._state_heard_s) > self.clock.overdue_s:
            self._coast(blind_s * self.clock.rate)
        if self._journal.due(now_ns):
            self._outbox.append(self.journal_page())
        return self._drain()

    def journal_page(self) -> Packet:
        return self.topics.journal, self._journal.turn_page(self._now_ns)

    def findings(self) -> Iterator[Finding]:
        autopilot, survey = self.autopilot, self._survey
        for finding in preflight.connection(self.briefing, autopilot, survey, self.topics.namespace.rstrip("/")):
            yield finding
            if not finding.ok:
                return
        if not self.settings.simulation:
            yield from preflight.fitness(self.briefing, bool(autopilot.latest["VehicleStatus"]["hil_state"]))
        yield from preflight.link(self.briefing, autopilot.link, survey)
        located = self.state is not None and autopilot.position_valid
        yield Finding("estimate", located, "position is valid" if located else "waiting for a position estimate")
        if self.state and located:
            yield from self._own_findings(self.state)
        if not self.settings.shadow:
            yield Finding("guardian", self.guarded, "watching" if self.guarded else "waiting for the guardian node")

    @property
    def guarded(self) -> bool:
        alive = self.autopilot.now_s - self._guardian_heard_s < _GUARDIAN_TIMEOUT_S
        return self.settings.shadow or (alive and self._guardian == WATCHING)

    def refusal(self, request: str) -> str | None:
        """Why a request cannot be met now, if it cannot."""
        if request not in self.requests:
            return f"unknown request; choose from {', '.join(self.requests)}"
        if request != "start":
            possible = self.in_control and not self._hand_over
        elif self.phase in (Phase.READY, Phase.RELEASED) and not self.settings.simulation:
            return "on a real vehicle, take off and select offboard yourself"
        elif not self.guarded:
            return "the guardian node is not watching"
        else:
            possible = self._cleared_to_fly and self.phase in (Phase.READY, Phase.GUIDED, Phase.RELEASED, Phase.FAILED)
        return None if possible else f"not possible while {self.status}"

    def request_packet(self, request: str) -> Packet:
        return self.topics.request, pack_text(request)

    def enter(self, phase: Phase, detail: str = "") -> None:
        if phase is not self.phase:
            self._phase_began_s = self.clock.time_s
        if (phase, detail) != self.status:
            self.status = Status(phase, detail)
            self._outbox.append((self.topics.status, self.status.pack()))

    def take_control(self) -> None:
        self.in_control, self._offering, self.envelope = True, False, Envelope()

    def hand_over(self, mode: Mode, then: Status) -> None:
        """Ask PX4 to fly in this mode, or the nearest that it will. The control loop runs on until it does."""
        if self.settings.shadow:
            self._let_go(Status(Phase.RELEASED, f"would have handed to PX4: {then.detail}"))
        elif not self._hand_over:
            self._hand_over = HandOver(self.autopilot, mode, self.hold_altitude_m), then

    def keep_within(self, readings: Iterable[Reading]) -> None:
        if (change := self.envelope.check(readings, self.clock.time_s)) is None:
            return
        if self.envelope.step is Fallback.HAND_OVER:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, f"left the envelope, {change}"))
        else:
            self.enter(self.phase, f"envelope: {change}")

    def publish(self, topic: Topic, payload: bytes) -> None:
        self._outbox.append((topic, payload))

    def out_of_time(self, task: str, since_s: float = 0.0) -> bool:
        if min(self.phase_s, self.clock.time_s - since_s) > self.settings.start_timeout_s:
            self.enter(Phase.FAILED, f"PX4 would not {task}: {self.autopilot.refusal()}")
        elif not self.guarded:
            self.enter(Phase.FAILED, "the guardian stopped")
        return self.phase is Phase.FAILED

    def _on_request(self, payload: bytes) -> None:
        request = unpack_text(payload)
        if request == "stop" and self.in_control:  # from the node itself, as it ends
            self.hand_over(Mode.HOLD, Status(Phase.RELEASED, "the node was stopped"))
        elif self.refusal(request) is None:
            if self.phase is Phase.FAILED and not self.settings.simulation:
                self.enter(Phase.READY, "select offboard to engage")
            else:
                self._obey(request)

    def _on_guardian(self, payload: bytes) -> None:
        self._guardian, self._guardian_heard_s = unpack_text(payload), self.autopilot.now_s

    def _on_survey(self, payload: bytes) -> None:
        self._survey = Survey(*unpack_json(payload))

    def _sample(self) -> Tick | None:
        autopilot = self.autopilot
        odometry = autopilot.latest["VehicleOdometry"]
        local = state_of(odometry)
        if local is None or "VehicleLocalPosition" not in autopilot.latest:
            return None
        tick = self.clock.advance(int(odometry["timestamp_sample"]), autopilot.now_s)
        if tick:
            self.state, self._state_heard_s = self._locate(local, tick), autopilot.now_s
            autopilot.vehicle_s = self.clock.time_s
            autopilot.link.sample(tick, self.clock.time_s, autopilot.now_s)
        return tick

    def _check_due(self) -> bool:
        due = self.autopilot.now_s - self._checked_s >= _CHECK_S
        self._checked_s = self.autopilot.now_s if due else self._checked_s
        return due

    def _objection(self) -> Finding | None:
        return next((each for each in self.findings() if each.blocking and not each.ok), None)

    def _wait(self) -> None:
        self.autopilot.check_layouts()
        if not self._check_due():
            return
        objection, waited_s = self._objection(), self.autopilot.now_s - (self._first_step_s or 0.0)
        if objection is None:
            self._become_ready()
        elif self.autopilot.fault():
            self.enter(Phase.FAILED, str(objection))
        elif self._autostart and waited_s > self.settings.start_timeout_s:
            self.enter(Phase.FAILED, f"gave up: {objection}")
        elif objection.name in ("agent", "vehicle", "layouts", "topics") and waited_s < _CONNECTING_S:
            self.enter(Phase.WAITING, "connecting to PX4")
        elif (objection.name, objection.remedy) != self._objected:  # its measured figure changes on every look
            self._objected = objection.name, objection.remedy
            self.enter(Phase.WAITING, str(objection))

    def _become_ready(self) -> None:
        self._cleared_to_fly, self._objected = True, ("", "")
        # A node that is restarted in the air must not take the vehicle by itself.
        if self._autostart and (self.briefing.mission_only or not self.autopilot.armed):
            self.enter(Phase.READY)
            self._obey("start")
        elif self.settings.shadow:
            self.enter(Phase.READY, "shadowing: nothing will be commanded")
        elif self.settings.simulation:
            self.enter(Phase.READY, "call the start service to fly")
        else:
            self.enter(Phase.READY, "select offboard in the air to engage")

    def _stand_by(self) -> None:
        """PX4 lets a pilot select offboard only while a heartbeat comes.

        None is sent while offboard is still the selected mode, or PX4 would go back to it from its failsafe unasked.
        """
        autopilot = self.autopilot
        real = not (self.settings.simulation or self.settings.shadow)
        if real and not autopilot.offboard and self._check_due() and self._objection():
            # A link that was good on the bench may not be now.
            self._offering, self._checked_s = False, -math.inf
            self.status = Status(Phase.WAITING)
        elif not (autopilot.airborne and autopilot.position_valid and self.guarded):
            self._offering = False
        elif autopilot.offboard:
            if self._offering or (self.settings.shadow and self.phase_s > _SHADOW_PAUSE_S):
                self.take_control()
                self._on_selected()
        elif not autopilot.offboard_selected:
            self._offering = True
            autopilot.heartbeat()

    def _watch(self, paused_s: float) -> None:
        autopilot, timeout_s = self.autopilot, self.settings.state_timeout_s
        if paused_s > timeout_s:
            # What has queued up meanwhile is old, and the guardian has long since acted.
            self._let_go(Status(Phase.FAILED, f"this node froze for {paused_s:.1f} s"))
        elif self._guardian != WATCHING:
            self._let_go(Status(Phase.FAILED, f"the guardian stepped in: {self._guardian}"))
        elif not autopilot.offboard:
            self.in_control = False
            if not self._hand_over:
                self.enter(Phase.RELEASED, "PX4 left offboard")
        elif autopilot.now_s - self._state_heard_s > timeout_s:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "PX4's state stopped arriving"))
        elif not self.guarded:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "the guardian stopped"))
        elif not autopilot.position_valid:
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, "PX4 lost its position estimate"))
        elif silent := autopilot.silent(_TOPIC_TIMEOUT_S):
            self.hand_over(Mode.HOLD, Status(Phase.FAILED, f"{silent[0]} stopped arriving"))

    def _let_go(self, status: Status) -> None:
        self.in_control, self._hand_over = False, None
        self.enter(*status)

    def _finish_hand_over(self, hand_over: HandOver, then: Status) -> None:
        if self.autopilot.offboard:
            hand_over.advance()
        if hand_over.mode is None:
            self._let_go(Status(Phase.FAILED, f"{then.detail}; PX4 refused every mode, so its own failsafe must act"))
        elif self.autopilot.offboard:
            self.enter(Phase.HANDING_OVER, f"{then.detail}; asking PX4 for {describe(Mode, hand_over.mode)}")
        elif hand_over.mode is Mode.LAND and self.autopilot.armed and self.autopilot.mode in (Mode.LAND, Mode.OFFBOARD):
            self.enter(Phase.HANDING_OVER, f"{then.detail}; PX4 is landing")
        elif hand_over.mode is Mode.LAND and self.autopilot.armed and then.phase is Phase.DONE:
            self._let_go(Status(Phase.RELEASED, "PX4 left its landing"))
        else:
            self._let_go(then)

    def _tell(self, state: State) -> None:
        if self.clock.time_s - self._telemetry_s < 0.9 / self.settings.telemetry_rate_hz:
            return
        self._telemetry_s = self.clock.time_s
        self.publish(self.topics.pose, pack_pose(self._now_ns, state.position_m, state.attitude))
        if self.in_control:
            for topic, signal in zip(self._signal_topics, self._signals(state), strict=False):
                self.publish(topic, pack_stamped(self._now_ns, signal))

    def _drain(self) -> list[Packet]:
        """PX4's messages go first, since they are the ones that cannot wait."""
        packets = [(self._px4_topics[name], payload) for name, payload in self.autopilot.outbox] + self._outbox
        self.autopilot.outbox, self._outbox = [], []
        return packets

    @abstractmethod
    def rehearse(self) -> None:
        """One control step on a made-up state, so that it can be timed. It changes nothing."""

    @abstractmethod
    def _listen(self) -> dict[Topic, Callable[[bytes], None]]:
        """The subclass's own inputs."""

    @abstractmethod
    def _locate(self, local: State, tick: Tick) -> State:
        """From PX4's local frame to the map frame."""

    @abstractmethod
    def _own_findings(self, state: State) -> Iterable[Finding]: ...

    @abstractmethod
    def _obey(self, request: str) -> None: ...

    @abstractmethod
    def _on_selected(self) -> None:
        """Someone selected offboard in the air, and this pilot now has control."""

    @abstractmethod
    def _fly(self, state: State, tick: Tick) -> None: ...

    @abstractmethod
    def _coast(self, blind_s: float) -> None:
        """The state is overdue: the last sample is this old, in vehicle time."""

    @abstractmethod
    def _signals(self, state: State) -> Sequence[Signal]: ...
