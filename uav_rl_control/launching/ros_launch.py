"""A plan as a ROS 2 launch description."""

import dataclasses
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, ExecuteProcess, OpaqueFunction, TimerAction
from launch.events import Shutdown
from launch_ros.actions import Node

from uav_rl_control.launching.debrief import debrief
from uav_rl_control.launching.isolation import applied
from uav_rl_control.launching.plan import Plan
from uav_rl_control.launching.process import STOP_TIMEOUT_S, Process, Tool
from uav_rl_control.launching.simulation import plan_flight
from uav_rl_control.launching.vehicle import plan_vehicle
from uav_rl_control.settings.launch import LaunchOptions, VehicleOptions
from uav_rl_control.settings.schema import InputError, parse

Options = TypeVar("Options", LaunchOptions, VehicleOptions)


class _Supervisor:
    """The first essential process to end stops the rest, and the last one is followed by the report."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._running = plan, len(plan.processes)
        self._first: tuple[Process | None, int] = None, 0

    def action(self, process: Process) -> ExecuteProcess:
        environment = applied(self._plan.environment | (process.environment if isinstance(process, Tool) else {}))
        shared = {
            "env": environment,
            "on_exit": lambda event, context: self._on_exit(process, event.returncode, context),
            "sigterm_timeout": str(STOP_TIMEOUT_S),
        }
        if isinstance(process, Tool):
            return ExecuteProcess(cmd=process.command, name=process.name, **shared)
        return Node(
            executable=sys.executable,
            arguments=process.arguments,
            exec_name=process.label,
            namespace=process.namespace,
            parameters=[process.params_file],
            output="screen",
            output_format="{line}",
            **shared,
        )

    def _on_exit(self, process: Process, status: int, context: LaunchContext) -> list[Any]:
        self._running -= 1
        if process.essential and self._first[0] is None and not context.is_shutdown:
            self._first = process, status
            shutdown = EmitEvent(event=Shutdown(reason=f"{process.name} ended"))
            return [TimerAction(period=process.grace_s, actions=[shutdown]) if process.grace_s else shutdown]
        if not self._running and debrief(self._plan, *self._first) and self._first[0]:
            raise RuntimeError("the flight failed")  # the only way to give `ros2 launch` an exit status
        return []


def describe_simulation(kind: str, scenario: str) -> LaunchDescription:
    unused = ("followers",) if kind == "quadrotor" else ("output",)
    return _describe(LaunchOptions(scenario=scenario), partial(plan_flight, kind=kind), unused)


def describe_vehicle() -> LaunchDescription:
    return _describe(VehicleOptions(), plan_vehicle, ())


def _describe(default: Options, planner: Callable[[Options], Plan], unused: tuple[str, ...]) -> LaunchDescription:
    fields = [field for field in dataclasses.fields(default) if field.name not in unused]

    def start(context: LaunchContext) -> list[ExecuteProcess]:
        given = {field.name: value for field in fields if (value := context.launch_configurations[field.name])}
        try:
            plan = planner(parse(type(default), given))
        except InputError as error:
            print(error, file=sys.stderr)
            sys.exit(2)
        print(plan.greeting, flush=True)
        return list(map(_Supervisor(plan).action, plan.processes))

    defaults = dataclasses.asdict(default)
    arguments: list[Any] = [
        DeclareLaunchArgument(
            field.name,
            default_value="" if defaults[field.name] is None else str(defaults[field.name]).lower(),
            description=field.metadata["doc"],
        )
        for field in fields
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
