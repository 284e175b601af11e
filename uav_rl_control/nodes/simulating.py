"""The loop of a simulator's node. It runs until the flight ends, and its exit status is the flight's."""

import math
import time
from collections.abc import Callable, Sequence

from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock

from uav_rl_control.flight.program import Packet, Program
from uav_rl_control.flight.status import Phase
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell
from uav_rl_control.sim.world import SAMPLE_S, World

_PROGRESS_S = 15.0
_LINGER_S = 0.3  # for the ending to reach the recorder
_AFTERMATH_S = 4.0  # what follows a failure belongs in the record


class ExternalWorld:
    """The world around a simulator that runs by itself. poll gives its time, and sample reads and drives its bodies."""

    def __init__(self, world: World, poll: Callable[[], float | None], sample: Callable[[], Sequence[Packet]]) -> None:
        self._world, self._poll, self._sample = world, poll, sample
        self.inputs, self.outputs = world.inputs, world.outputs
        self._sampled_s = -math.inf

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]:
        world, packets = self._world, list[Packet]()
        world.now_ns = now_ns
        time_s = self._poll()
        if time_s is not None:
            world.time_s = time_s
            if time_s - self._sampled_s > 0.75 * SAMPLE_S:
                self._sampled_s = time_s
                packets += self._sample()
        for packet in inbox:
            world.receive(packet)
        return packets + world.deliveries()


def simulate(shell: Shell, program: Program, world: World, period_s: float, clock_s: Callable[[], float]) -> int:
    ports = Ports(shell.node, program.inputs, program.outputs)
    clock = shell.node.create_publisher(Clock, "/clock", QoSProfile(depth=1)) if shell.use_sim_time else None
    shell.settle()
    due_s, progress_s = time.monotonic(), _PROGRESS_S
    end_s = math.inf
    while shell.running and time.monotonic() < end_s:
        if world.ending and end_s == math.inf:
            shell.log.info(f"flight {world.ending}")
            end_s = time.monotonic() + (_LINGER_S if world.ending.phase is Phase.DONE else _AFTERMATH_S)
        ports.publish(program.step(shell.now_ns(), ports.take()))
        if clock:
            message = Clock()
            message.clock.sec, message.clock.nanosec = divmod(round(clock_s() * 1e9), 10**9)
            clock.publish(message)
        if world.mission_s >= progress_s and world.statuses[0].phase is Phase.MISSION:
            shell.log.info(f"{progress_s:.0f} s of {shell.mission.scenario.duration_s:.0f}")
            progress_s += _PROGRESS_S
        shell.serve()
        # Time lost to a stall is not made up: a burst of ticks would leave the pilots no time to answer.
        due_s = max(due_s + period_s, time.monotonic() + period_s / 2)
        time.sleep(max(due_s - time.monotonic(), 0.0))
    return int(world.ending is not None and world.ending.phase is not Phase.DONE)
