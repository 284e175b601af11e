"""The world around PX4's SIH simulator."""

import select
import socket
from collections.abc import Sequence

from uav_rl_control.flight.program import Packet
from uav_rl_control.nodes.shell import Shell, run
from uav_rl_control.nodes.simulating import ExternalWorld, simulate
from uav_rl_control.settings.files import blaming
from uav_rl_control.sim.sih import TRUTH_PORT, SihTruth
from uav_rl_control.sim.world import World

_POLL_S = 0.008


def watch(shell: Shell) -> int:
    world = World(shell.mission, shell.node.get_namespace(), shell.release)
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    with blaming(f"UDP port {TRUTH_PORT}"):
        listener.bind(("127.0.0.1", TRUTH_PORT))
    truth = SihTruth()

    def poll() -> float | None:
        while select.select([listener], [], [], 0)[0]:
            truth.read(listener.recv(2048))
        return truth.time_s

    def sample() -> Sequence[Packet]:
        return () if truth.pose is None else world.sample(truth.pose[None])

    return simulate(shell, ExternalWorld(world, poll, sample), world, _POLL_S, lambda: world.time_s)


if __name__ == "__main__":
    run("sih", watch)
