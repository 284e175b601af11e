"""Runs a pilot as a node: one step for each odometry sample, its services, and what it keeps between flights."""

import dataclasses
import time
from functools import partial
from pathlib import Path

from std_srvs.srv import Trigger

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.learned import LearnedState, given_weights
from uav_rl_control.flight.program import IDLE_STEP_S, Packet
from uav_rl_control.flight.quadrotor import QuadrotorPilot
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell
from uav_rl_control.nodes.survey import Surveyor
from uav_rl_control.px4.parameters import read_parameters
from uav_rl_control.settings.output import WEIGHTS_FILE
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import InputError

PARTING_S = 1.0  # how long a node that is told to stop goes on, for PX4 to take the vehicle
_LAST_WORD_S = 0.1


def brief(shell: Shell, role: str = "") -> Briefing:
    """A plane learns which one it is from the last part of its namespace, as in /follower_2."""
    namespace, vehicles = shell.node.get_namespace(), shell.mission.scenario.vehicles
    prefix, _, vehicle = (namespace, "", "quad") if "quad" in vehicles else namespace.rpartition("/")
    mine = [name for name in vehicles if name.startswith(role)]
    if not mine:
        raise InputError(f"{shell.settings.scenario}: kind: this node does not fly a {shell.mission.scenario.kind}")
    if vehicle not in mine:
        raise InputError(f"the namespace must end in one of {', '.join(mine)}; add --ros-args -r __ns:=/{mine[0]}")
    settings = shell.declare(PilotSettings)
    parameters = read_parameters(Path(settings.px4_params)) if settings.px4_params else None
    return Briefing(
        shell.mission, vehicle, settings, shell.release, prefix, shell.settings.simulator, px4_parameters=parameters
    )


def _recall(shell: Shell, briefing: Briefing) -> tuple[Briefing, list[Path]]:
    """Also returns where to save: with the flight, and for a real vehicle's next one."""
    briefing, settings = dataclasses.replace(briefing, weights=given_weights(briefing)), briefing.settings
    if briefing.mission.controller != "actor-critic":
        return briefing, []
    paths = [Path(shell.settings.bag).with_name(WEIGHTS_FILE)] if shell.settings.bag else []
    if settings.simulation or settings.weights != "auto":
        return briefing, [] if settings.shadow else paths
    store = LearnedState(briefing)
    try:
        weights = store.load()
    except InputError as error:
        shell.log.warning(f"{error}. Flying with fresh weights; the file is left as it is, and nothing will be saved.")
        return briefing, []
    shell.log.info(f"restored what was learned, from {store.path}" if weights else "starting from fresh weights")
    return dataclasses.replace(briefing, weights=weights), [] if settings.shadow else [store.path, *paths]


class PilotNode:
    def __init__(self, shell: Shell, briefing: Briefing) -> None:
        self._shell = shell
        briefing, self._weights_paths = _recall(shell, briefing)
        self.pilot = pilot = make_pilot(briefing)
        self._saved = briefing.weights
        own = (pilot.topics.request, pilot.topics.survey)  # these come from this process, not over DDS
        self._ports = Ports(shell.node, [topic for topic in pilot.inputs if topic not in own], pilot.outputs)
        self._surveyor = Surveyor(shell.node, pilot)
        self._requests: list[Packet] = []
        for name in pilot.requests:
            shell.node.create_service(Trigger, name, partial(self._answer, name))

    def _answer(self, name: str, _: object, response: Trigger.Response) -> Trigger.Response:
        refusal = self.pilot.refusal(name)
        response.success, response.message = refusal is None, refusal or ""
        if response.success:
            self._requests.append(self.pilot.request_packet(name))
        return response

    def step(self) -> None:
        pilot, shell, was_in_control = self.pilot, self._shell, self.pilot.in_control
        if pilot.phase is Phase.WAITING:
            self._requests += self._surveyor.packets()
        self._ports.wait(pilot.trigger, IDLE_STEP_S)
        inbox, self._requests = self._ports.take() + self._requests, []
        packets = pilot.step(shell.now_ns(), inbox)
        self._ports.publish(packets)
        for status in (Status.unpack(payload) for topic, payload in packets if topic == pilot.topics.status):
            self._log(status)
        if was_in_control and not pilot.in_control:
            self._save()  # only now, since a disk can stall for longer than the guardian waits
        shell.serve()

    def _log(self, status: Status) -> None:
        log = self._shell.log
        if status.phase is Phase.READY and not self.pilot.settings.simulation:
            log.info("preflight checks:\n" + "\n".join(finding.row for finding in self.pilot.findings()))
        if status.phase is Phase.FAILED:
            log.error(str(status))
        else:
            log.info(str(status))

    def _save(self) -> None:
        if (
            self._weights_paths
            and isinstance(self.pilot, QuadrotorPilot)
            and (weights := self.pilot.learned()) not in (None, self._saved)
        ):
            try:
                for path in self._weights_paths:
                    LearnedState(self.pilot.briefing).save(weights or {}, path)
                self._saved = weights
            except InputError as error:
                self._shell.log.error(f"what was learned could not be saved: {error}")

    def leave(self) -> None:
        self._requests.append(self.pilot.request_packet("stop"))
        deadline_s = time.monotonic() + PARTING_S
        while self.pilot.in_control and time.monotonic() < deadline_s:
            self.step()
        self._ports.publish([self.pilot.journal_page()])
        time.sleep(_LAST_WORD_S)


def fly(role: str, shell: Shell) -> int:
    """An exception is left to end the process. Its setpoints then stop, which is what the guardian waits for."""
    node = PilotNode(shell, brief(shell, role))
    shell.settle()
    while shell.running:
        node.step()
    node.leave()
    return 0
