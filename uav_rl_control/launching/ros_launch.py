"""A plan as a ROS 2 launch description."""

import dataclasses
import sys
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, ExecuteProcess, OpaqueFunction
from launch.events import Shutdown
from launch_ros.actions import Node

from uav_rl_control.launching.debrief import debrief
from uav_rl_control.launching.isolation import applied
from uav_rl_control.launching.plan import Plan, plan_flight
from uav_rl_control.launching.process import STOP_TIMEOUT_S, Process, Tool
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.schema import InputError, parse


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
            return [EmitEvent(event=Shutdown(reason=f"{process.name} ended"))]
        if not self._running and debrief(self._plan, *self._first) and self._first[0]:
            raise RuntimeError("the flight failed")  # the only way to give `ros2 launch` an exit status
        return []


def describe(kind: str, scenario: str) -> LaunchDescription:
    fields = [field for field in dataclasses.fields(LaunchOptions) if kind == "formation" or field.name != "followers"]

    def start(context: LaunchContext) -> list[ExecuteProcess]:
        given = {field.name: value for field in fields if (value := context.launch_configurations[field.name])}
        try:
            plan = plan_flight(parse(LaunchOptions, given), kind)
        except InputError as error:
            print(error, file=sys.stderr)
            sys.exit(2)
        print(plan.greeting, flush=True)
        return list(map(_Supervisor(plan).action, plan.processes))

    defaults = dataclasses.asdict(LaunchOptions(scenario=scenario))
    arguments = [
        DeclareLaunchArgument(
            field.name,
            default_value="" if defaults[field.name] is None else str(defaults[field.name]).lower(),
            description=field.metadata["doc"],
        )
        for field in fields
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
