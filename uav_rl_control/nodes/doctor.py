"""The preflight check on its own: a pilot in shadow mode, which cannot command anything, and its findings."""

import dataclasses
import time

from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.program import IDLE_STEP_S
from uav_rl_control.flight.status import Phase
from uav_rl_control.nodes.flying import brief
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell, run
from uav_rl_control.nodes.survey import Surveyor

_PATIENCE_S = 10.0


def examine(shell: Shell) -> int:
    briefing = brief(shell)
    pilot = make_pilot(dataclasses.replace(briefing, settings=dataclasses.replace(briefing.settings, shadow=True)))
    # It may run beside the real pilot, so it publishes nothing but its questions.
    question = pilot.topics.px4("MessageFormatRequest")
    ports, surveyor = Ports(shell.node, pilot.inputs, [question]), Surveyor(shell.node, pilot)
    deadline_s = time.monotonic() + _PATIENCE_S
    while shell.running and pilot.phase is Phase.WAITING and time.monotonic() < deadline_s:
        survey = surveyor.packets()
        ports.wait(pilot.trigger, IDLE_STEP_S)
        ports.publish(packet for packet in pilot.step(shell.now_ns(), ports.take() + survey) if packet[0] == question)
    findings = list(pilot.findings())
    print("\n".join(finding.row for finding in findings))
    return int(any(finding.blocking and not finding.ok for finding in findings))


if __name__ == "__main__":
    run("doctor", examine)
