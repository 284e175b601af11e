"""Broadcasts a leader that is no aircraft."""

import time
from functools import partial

from std_srvs.srv import Trigger

from uav_rl_control.flight.program import IDLE_STEP_S
from uav_rl_control.flight.virtual_leader import VirtualLeader
from uav_rl_control.nodes.flying import brief
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell, run
from uav_rl_control.settings.formation import SHAPES


def lead(shell: Shell) -> int:
    leader = VirtualLeader(brief(shell, "leader"))
    ports = Ports(shell.node, leader.inputs, leader.outputs)

    def reshape(shape: str, _: object, response: Trigger.Response) -> Trigger.Response:
        leader.lead.roster.shape, response.success = shape, True
        return response

    for shape in SHAPES:
        shell.node.create_service(Trigger, shape, partial(reshape, shape))
    shell.settle()
    while shell.running:
        before = leader.status
        ports.publish(leader.step(shell.now_ns(), ports.take()))
        if leader.status != before:
            shell.log.info(str(leader.status))
        shell.serve()
        time.sleep(IDLE_STEP_S)
    return 0


def main() -> None:
    run("virtual_leader", lead)


if __name__ == "__main__":
    main()
