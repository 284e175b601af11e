"""For `uav-rl bench speed`: the quadrotor's pilot, timed, in its own node or in a tutorial-style one.

It writes its figures beside the bag. Named `tutorial`, it uses typed subscriptions, a timer and the default executor.
"""

import gc
import json
import time
from pathlib import Path
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message, serialize_message

from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.status import Phase
from uav_rl_control.nodes.flying import PilotNode, brief
from uav_rl_control.nodes.ports import message_class, qos
from uav_rl_control.nodes.shell import Shell, run

_TIMER_S = 0.01


class TutorialNode:
    def __init__(self, shell: Shell) -> None:
        node, self._shell, self.pilot = shell.node, shell, make_pilot(brief(shell))
        self._heard: list[tuple[Topic, Any]] = []
        for topic in self.pilot.inputs:
            node.create_subscription(
                message_class(topic),
                topic.name,
                lambda message, topic=topic: self._heard.append((topic, message)),
                qos(topic, topic.depth, False),
            )
        self._publishers = {
            topic: node.create_publisher(message_class(topic), topic.name, qos(topic, topic.depth, True))
            for topic in self.pilot.outputs
        }
        node.create_timer(_TIMER_S, self._control)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.adapting_s = 0.0  # the pilot speaks bytes, which is no fault of this style, so that time is taken off

    def _control(self) -> None:
        began_s = time.thread_time()
        inbox, self._heard = [(topic, serialize_message(message)) for topic, message in self._heard], []
        self.adapting_s += time.thread_time() - began_s
        for topic, payload in self.pilot.step(self._shell.now_ns(), inbox):
            began_s, publisher = time.thread_time(), self._publishers[topic]
            message = deserialize_message(payload, publisher.msg_type)
            self.adapting_s += time.thread_time() - began_s
            publisher.publish(message)

    def step(self) -> None:
        self._executor.spin_once(timeout_sec=0.1)


def probe(shell: Shell) -> int:
    node = TutorialNode(shell) if shell.node.get_name() == "tutorial" else PilotNode(shell, brief(shell))
    if isinstance(node, PilotNode):
        shell.settle()
    collections_s: list[float] = []
    gc.callbacks.append(lambda phase, _: collections_s.append(time.thread_time()))
    marks, flying = [], False
    while shell.running:
        node.step()
        if (node.pilot.phase is Phase.MISSION) != flying:
            flying = not flying
            marks.append((time.time_ns(), time.process_time() - getattr(node, "adapting_s", 0.0)))
    pauses_s = [end - start for start, end in zip(collections_s[::2], collections_s[1::2], strict=False)]
    figures = {"marks": marks, "longest_collection_s": max(pauses_s, default=0.0)}
    Path(shell.settings.bag).with_name("probe.json").write_text(json.dumps(figures))
    return 0


if __name__ == "__main__":
    run("attitude", probe)
