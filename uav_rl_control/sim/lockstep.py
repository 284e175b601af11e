"""Runs pilots against the built-in simulator in one process, as their nodes would run over DDS."""

from collections import deque
from collections.abc import Callable, Sequence

from uav_rl_control.flight.briefing import Briefing, Weights
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.guardian import Guardian
from uav_rl_control.flight.perception import Perception
from uav_rl_control.flight.pilot import Pilot
from uav_rl_control.flight.program import IDLE_STEP_S, Packet, Program, Topic
from uav_rl_control.px4.layouts import DEFAULT_RELEASE
from uav_rl_control.settings.mission import AnyMission
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.sim.builtin import BuiltinSimulator

_EPOCH_NS = 10**9  # a bag's times must be positive
AUTOSTART = PilotSettings(simulation=True, autostart=True)
Tap = Callable[[int, Packet], Sequence[Packet]]


class Mailbox:
    """A node's subscriptions: a bounded queue for each topic, read in a fixed order."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.queues: dict[Topic, deque[bytes]] = {topic: deque(maxlen=topic.depth) for topic in program.inputs}
        self.stepped_ns = 0

    def step(self, now_ns: int) -> list[Packet]:
        inbox = []
        for topic, queue in self.queues.items():
            while queue:
                inbox.append((topic, queue.popleft()))
        self.stepped_ns = now_ns
        return self.program.step(now_ns, inbox)


class Lockstep:
    """Every message passes through tap, which may record it, drop it or change it."""

    def __init__(
        self,
        mission: AnyMission,
        mission_only: bool = True,
        release: str = DEFAULT_RELEASE,
        settings: PilotSettings = AUTOSTART,
        weights: Weights | None = None,
    ) -> None:
        self.simulator = BuiltinSimulator(mission, "", release, airborne=mission_only)
        self.world = self.simulator.world
        self.pilots = [
            make_pilot(Briefing(mission, name, settings, release, "", "built-in", mission_only, weights))
            for name in mission.scenario.vehicles
        ]
        self.guardians = [Guardian(pilot.briefing) for pilot in self.pilots]
        self.running: list[Pilot | Guardian | Perception] = []  # one that is taken out has died, or frozen
        self.tap: Tap = lambda now_ns, packet: (packet,)
        self.now_ns = _EPOCH_NS
        self._listeners: dict[Topic, list[deque[bytes]]] = {}
        self._mail: dict[Program, Mailbox] = {}
        self._subscribe(self.simulator)
        self.start(*self.pilots, *self.guardians)
        if getattr(mission.scenario, "needs_perception", False):
            self.start(Perception(self.pilots[0].briefing))

    def _subscribe(self, program: Program) -> None:
        self._mail[program] = Mailbox(program)
        for topic, queue in self._mail[program].queues.items():
            self._listeners.setdefault(topic, []).append(queue)

    def start(self, *programs: Pilot | Guardian | Perception) -> None:
        for program in programs:
            self._subscribe(program)
            self.running.append(program)

    def post(self, packets: Sequence[Packet]) -> None:
        for packet in packets:
            for topic, payload in self.tap(self.now_ns, packet):
                for queue in self._listeners.get(topic, ()):
                    queue.append(payload)

    def tick(self) -> None:
        self.now_ns += round(self.simulator.tick_s * 1e9)
        self.post(self._mail[self.simulator].step(self.now_ns))
        for pilot in self.running:
            mailbox = self._mail[pilot]
            if mailbox.queues[pilot.trigger] or self.now_ns - mailbox.stepped_ns >= IDLE_STEP_S * 1e9:
                self.post(mailbox.step(self.now_ns))
