"""A program's topics as rclpy publishers and subscriptions that carry raw bytes."""

import importlib
from collections.abc import Iterable, Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from uav_rl_control.flight.program import Packet, Topic


class _NeverRun(ReentrantCallbackGroup):
    """Keeps subscriptions out of the executor, which costs more for each message than a whole control step."""

    def can_execute(self, entity: object) -> bool:
        return False


def message_class(topic: Topic) -> type:
    package, _, name = topic.type.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def qos(topic: Topic, depth: int, publishing: bool) -> QoSProfile:
    if topic.latched:
        return QoSProfile(
            depth=depth, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
        )
    # A reliable publisher suits every subscriber, so tools with default settings see the project's own topics.
    reliable = publishing and not topic.type.startswith("px4_msgs/")
    return QoSProfile(
        depth=depth, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    )


class Ports:
    def __init__(self, node: Node, inputs: Iterable[Topic], outputs: Iterable[Topic], least_depth: int = 1) -> None:
        self._node, group = node, _NeverRun()
        self._publishers = {
            topic: node.create_publisher(message_class(topic), topic.name, qos(topic, topic.depth, True))
            for topic in outputs
        }
        self._subscriptions = {
            topic: node.create_subscription(
                message_class(topic),
                topic.name,
                lambda _: None,
                qos(topic, max(topic.depth, least_depth), False),
                callback_group=group,
                raw=True,
            )
            for topic in inputs
        }
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, topic: Topic, timeout_s: float) -> None:
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscriptions[topic].handle)
        self._wait_set.wait(round(timeout_s * 1e9))

    def take_with_info(self) -> Iterator[tuple[Topic, bytes, dict[str, Any]]]:
        for topic, subscription in self._subscriptions.items():
            while taken := subscription.handle.take_message(subscription.msg_type, True):
                yield topic, taken[0], taken[1]

    def take(self) -> list[Packet]:
        return [(topic, payload) for topic, payload, _ in self.take_with_info()]

    def publish(self, packets: Iterable[Packet]) -> None:
        for topic, payload in packets:
            self._publishers[topic].publish(payload)
