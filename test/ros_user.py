"""A user's own ROS node, attached to a running flight."""

import contextlib
import dataclasses
import math
import os
import sys
import time
from unittest import mock

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from px4_msgs.msg import VehicleCommand, VehicleStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from uav_rl_control.geometry.rotations import tilt_rad
from uav_rl_control.launching.isolation import applied
from uav_rl_control.launching.process import RosNode
from uav_rl_control.launching.runner import Running
from uav_rl_control.px4.constants import ARMED, CommandId, Mode

PATIENCE_S = 180  # only so that a hang ends


class Throwing(RosNode):
    """The same node, but SIGUSR1 raises an exception wherever it has got to."""

    @property
    def command(self):
        script = "import runpy, signal; signal.signal(signal.SIGUSR1, lambda *_: 1 / 0); "
        return [
            sys.executable,
            "-c",
            script + f"runpy.run_module({self.arguments[1]!r}, run_name='__main__')",
            *super().command[3:],
        ]


def able_to_throw(plan):
    processes = [Throwing(**vars(each)) if each.name in ("attitude", "formation") else each for each in plan.processes]
    return dataclasses.replace(plan, processes=processes)


def without(plan, *names):
    return dataclasses.replace(plan, processes=[each for each in plan.processes if each.name not in names])


class User:
    def __init__(self, plan, running, context):
        self.plan, self.running = plan, running
        self.node = rclpy.create_node("user", context=context)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._truth = self.listen(Float64MultiArray, "/world/truth", 100)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < deadline
            self._executor.spin_once(timeout_sec=0.01)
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

    def child(self, name, namespace=None):
        children = self.running.children
        return next(
            child
            for each, child in children
            if each.name == name and namespace in (None, getattr(each, "namespace", None))
        )

    @property
    def time_s(self):
        return self.until(lambda: self._truth)[-1].data[0]

    def wait(self, seconds):
        """In simulated time."""
        end_s = self.time_s + seconds
        self.until(lambda: self.time_s >= end_s)

    def truth(self, since_s):
        """Positions and tilts, by time and body."""
        rows = np.array([np.reshape(each.data, (-1, 9)) for each in self._truth if each.data[0] >= since_s])
        return rows[..., 2:5], np.degrees(tilt_rad(rows[..., 5:]))


class Aircraft:
    """One vehicle, as its operator sees it."""

    def __init__(self, user, namespace=""):
        self.user = user
        self.px4 = user.listen(VehicleStatus, f"{namespace}/fmu/out/vehicle_status_v1")
        self.statuses = user.listen(
            String, f"{namespace}/flight/status", QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        )
        self._commands = user.node.create_publisher(VehicleCommand, f"{namespace}/fmu/in/vehicle_command", 10)
        self._goals = user.node.create_publisher(PoseStamped, f"{namespace}/goal_pose", 1)

    @property
    def mode(self):
        return self.user.until(lambda: self.px4)[-1].nav_state

    def saying(self, text):
        return self.user.until(lambda: self.statuses and text in self.statuses[-1].data)

    def command(self, command, **params):
        self._commands.publish(VehicleCommand(command=command, from_external=True, **params))

    def select(self, mode):
        while self.mode != mode:
            self.command(CommandId.SET_NAV_STATE, param1=float(mode))
            self.user.wait(0.5)

    def take_off_by_hand(self):
        while self.mode != Mode.TAKEOFF or self.px4[-1].arming_state != ARMED:
            self.command(CommandId.TAKEOFF, **{f"param{number}": math.nan for number in range(1, 8)})
            self.command(CommandId.ARM, param1=1.0)
            self.user.wait(0.5)
        self.user.until(lambda: self.mode == Mode.HOLD)
        self.user.wait(4)

    def go_to(self, east, north, up):
        goal = PoseStamped()
        goal.pose.position.x, goal.pose.position.y, goal.pose.position.z = map(float, (east, north, up))
        self._goals.publish(goal)

    def manoeuvre(self, rng, height_m):
        """Hard reversals, up to a random moment. Returns the largest tilt that they commanded."""
        self.saying('"mission"')
        began_s, bearing = self.user.time_s, rng.uniform(0, 2 * np.pi)
        for seconds in (1.3, 1.3, rng.uniform(0.05, 1.3)):
            bearing += rng.uniform(2.0, 4.3)
            self.go_to(30 * np.cos(bearing), 30 * np.sin(bearing), height_m)
            self.user.wait(seconds)
        return self.user.truth(began_s)[1].max()


@contextlib.contextmanager
def attached(plan):
    with Running(plan) as running, mock.patch.dict(os.environ, applied(plan.environment), clear=True):
        context = rclpy.Context()
        rclpy.init(args=[], context=context)
        user = User(plan, running, context)
        try:
            yield user
        finally:
            user.node.destroy_node()
            context.try_shutdown()
