"""Runs a pilot as a node: one step for each odometry sample, and its services."""

import time
from functools import partial

from std_srvs.srv import Trigger

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.pilot import REQUESTS, Pilot
from uav_rl_control.flight.program import IDLE_STEP_S, Packet
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import InputError

_LAST_WORD_S = 0.1


def _briefing(shell: Shell, role: str) -> Briefing:
    """A plane learns which one it is from the last part of its namespace, as in /follower_2."""
    namespace, vehicles = shell.node.get_namespace(), shell.mission.scenario.vehicles
    prefix, _, vehicle = (namespace, "", role) if role == "quad" else namespace.rpartition("/")
    mine = [name for name in vehicles if name.startswith(role)]
    if not mine:
        raise InputError(f"{shell.settings.scenario}: kind: this node does not fly a {shell.mission.scenario.kind}")
    if vehicle not in mine:
        raise InputError(f"the namespace must end in one of {', '.join(mine)}; add --ros-args -r __ns:=/{mine[0]}")
    return Briefing(
        shell.mission, vehicle, shell.declare(PilotSettings), shell.release, prefix, shell.settings.simulator
    )


def _answer(pilot: Pilot, requests: list[Packet], name: str, _: object, response: Trigger.Response) -> Trigger.Response:
    refusal = pilot.refusal(name)
    response.success, response.message = refusal is None, refusal or ""
    if response.success:
        requests.append(pilot.request_packet(name))
    return response


def fly(role: str, shell: Shell) -> int:
    pilot = make_pilot(_briefing(shell, role))
    ports = Ports(shell.node, pilot.inputs, pilot.outputs)
    requests: list[Packet] = []
    for name in REQUESTS:
        shell.node.create_service(Trigger, name, partial(_answer, pilot, requests, name))

    def publish(packets: list[Packet]) -> None:
        ports.publish(packets)
        for status in (Status.unpack(payload) for topic, payload in packets if topic == pilot.topics.status):
            if status.phase is Phase.FAILED:
                shell.log.error(str(status))
            else:
                shell.log.info(str(status))

    shell.settle()
    try:
        while shell.running:
            ports.wait(pilot.trigger, IDLE_STEP_S)
            publish(pilot.step(shell.now_ns(), ports.take() + requests))
            requests.clear()
            shell.serve()
    finally:
        publish(pilot.close("the node crashed" if shell.running else "the node was stopped"))
        time.sleep(_LAST_WORD_S)
    return 0
