"""Reduces a quadrotor's scans, clouds and neighbours to the few obstacles that its pilot needs."""

from uav_rl_control.flight.perception import Perception
from uav_rl_control.flight.program import IDLE_STEP_S
from uav_rl_control.nodes.flying import brief
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell, run
from uav_rl_control.settings.schema import InputError


def perceive(shell: Shell) -> int:
    briefing = brief(shell, "quad")
    if not briefing.mission.scenario.needs_perception:
        raise InputError(f"{shell.settings.scenario}: has no scan or cloud among its sensors, and no neighbours")
    perception = Perception(briefing)
    ports = Ports(shell.node, perception.inputs, perception.outputs)
    shell.settle()
    while shell.running:
        ports.wait(perception.trigger, IDLE_STEP_S)
        inbox = ports.take()
        # The clock that drivers stamp with, which follows the system's steps as the pilot's does not.
        ports.publish(perception.step(shell.node.get_clock().now().nanoseconds, inbox))
        shell.serve()
    return 0


def main() -> None:
    run("perception", perceive)


if __name__ == "__main__":
    main()
