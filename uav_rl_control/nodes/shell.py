"""What every node does around its work: start, stop on a signal, read its parameters, and report bad input."""

import dataclasses
import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from uav_rl_control.px4.layouts import release_of
from uav_rl_control.settings.files import share_dir
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.pilot import MissionSettings
from uav_rl_control.settings.schema import InputError, parse

T = TypeVar("T")
_SERVE_S = 0.05


class Shell:
    def __init__(self, name: str) -> None:
        self.running = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        if not any(os.getenv(f"{name}_DEFAULT_PROFILES_FILE") for name in ("FASTDDS", "FASTRTPS")):
            os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = str(share_dir() / "config" / "fastdds.xml")
        # rclpy's own handler would shut DDS down before a last message could be sent.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        self.node = Node(name)
        self.log = self.node.get_logger()
        self.use_sim_time: bool = self.node.get_parameter("use_sim_time").value
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._served_s = 0.0
        self._epoch_ns = time.time_ns() - time.monotonic_ns()

        self.settings = self.declare(MissionSettings)
        if not self.settings.scenario:
            raise InputError("the parameter scenario is not set; add --ros-args -p scenario:=FILE")
        self.mission = load_mission(self.settings.scenario, self.settings.controller)
        try:
            import px4_msgs.msg
        except ImportError:
            raise InputError(
                "px4_msgs is not installed: build the branch that matches PX4, or run `make setup`"
            ) from None
        self.release = release_of(px4_msgs.msg)

    @property
    def crew(self) -> tuple[str, tuple[str, ...]]:
        """For the recorder and the display: the flight's namespace, and the vehicles that they cover."""
        namespace, own = self.node.get_namespace(), self.settings.vehicle
        return (namespace.removesuffix(f"/{own}") if own not in ("", "quad") else namespace), (
            own,
        ) if own else self.mission.scenario.vehicles

    def _stop(self, *_: object) -> None:
        self.running = False

    def declare(self, settings: type[T]) -> T:
        values: dict[str, Any] = {}
        for field in dataclasses.fields(settings):  # type: ignore[arg-type]
            # Dynamic typing lets 5 stand for 5.0; parse() checks the type and the range.
            descriptor = ParameterDescriptor(description=field.metadata["doc"], read_only=True, dynamic_typing=True)
            if isinstance(field.default, float):
                low, high = float(field.metadata["low"]), float(field.metadata["high"])
                descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
            try:
                values[field.name] = self.node.declare_parameter(field.name, field.default, descriptor).value
            except rclpy.exceptions.ParameterException as error:
                raise InputError(f"parameter {field.name}: {error}") from None
        return parse(settings, values)

    def now_ns(self) -> int:
        """ROS time, but for one thing: a step of the system clock, as NTP makes after boot, does not move it."""
        return self.node.get_clock().now().nanoseconds if self.use_sim_time else self._epoch_ns + time.monotonic_ns()

    def serve(self) -> None:
        """Answer services and parameter requests. The executor is costly, so it runs only when it has work."""
        if self.use_sim_time or (time.monotonic() - self._served_s > _SERVE_S and self._asked()):
            self._executor.spin_once(timeout_sec=0)

    def _asked(self) -> bool:
        self._served_s, services = time.monotonic(), list(self.node.services)
        wait_set = rclpy_implementation.WaitSet(0, 0, 0, 0, len(services), 0, self.node.context.handle)
        for service in services:
            wait_set.add_service(service.handle)
        wait_set.wait(0)
        return bool(wait_set.get_ready_entities("service"))

    @staticmethod
    def settle() -> None:
        """Call before the loop. What start-up allocated is never scanned again, so collections stay short."""
        gc.collect()
        gc.freeze()


def run(name: str, work: Callable[[Shell], int]) -> None:
    try:
        code = work(Shell(name))
    except InputError as error:
        print(f"{name}: {error}", file=sys.stderr)
        code = 2
    finally:
        rclpy.try_shutdown()
    sys.exit(code)
