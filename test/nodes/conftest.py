import contextlib
import os
import time
from unittest import mock

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import Trigger

from uav_rl_control.launching.isolation import applied
from uav_rl_control.launching.plan import plan_flight
from uav_rl_control.launching.runner import Running
from uav_rl_control.settings.launch import LaunchOptions

PATIENCE_S = 120  # only so that a hang ends


class Attached:
    """A user's own node, attached to a running flight."""

    def __init__(self, plan, running, context):
        self.plan, self.running = plan, running
        self.node = rclpy.create_node("probe", context=context)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def listen(self, kind, topic, qos=qos_profile_sensor_data):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def call(self, name, kind=Trigger, **request):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        self.until(future.done)
        return future.result()

    def child(self, name):
        return next(child for process, child in self.running.children if process.name == name)


@pytest.fixture
def attach(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(**options):
            plan = plan_flight(LaunchOptions(out=str(tmp_path / "out"), **options))
            running = stack.enter_context(Running(plan))
            stack.enter_context(mock.patch.dict(os.environ, applied(plan.environment), clear=True))
            context = rclpy.Context()
            rclpy.init(args=[], context=context)
            stack.callback(context.try_shutdown)
            attached = Attached(plan, running, context)
            stack.callback(attached.node.destroy_node)
            return attached

        yield start
