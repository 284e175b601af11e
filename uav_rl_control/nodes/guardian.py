"""Hands the vehicle to PX4 when its controller fails."""

import time

from uav_rl_control.flight.guardian import WATCHING, Guardian
from uav_rl_control.flight.program import IDLE_STEP_S
from uav_rl_control.nodes.flying import PARTING_S, brief
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell, run


def guard(shell: Shell) -> int:
    guardian = Guardian(brief(shell))
    ports = Ports(shell.node, guardian.inputs, guardian.outputs)

    def step() -> None:
        before = guardian.status
        ports.wait(guardian.trigger, IDLE_STEP_S)
        ports.publish(guardian.step(shell.now_ns(), ports.take()))
        if guardian.status != before:
            shell.log.warning("PX4 has the vehicle" if guardian.status == WATCHING else guardian.status)
        shell.serve()

    shell.settle()
    while shell.running:
        step()
    # It leaves last: the controller has been told to stop too, and may not manage to hand over.
    deadline_s = time.monotonic() + 2 * PARTING_S
    while guardian.on_duty and time.monotonic() < deadline_s:
        step()
    return 0


def main() -> None:
    run("guardian", guard)


if __name__ == "__main__":
    main()
