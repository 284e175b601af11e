"""The processes of a simulated flight: for the launch files, the demo and the tests."""

import dataclasses
import shlex

from uav_rl_control.flight.topics import join, vehicle_namespace
from uav_rl_control.launching.isolation import isolate
from uav_rl_control.launching.plan import (
    PILOT_NODES,
    Plan,
    Workspace,
    check_flyable,
    check_ros,
    check_weights,
    pilot_settings,
)
from uav_rl_control.launching.process import GRACE_S, Process, Tool
from uav_rl_control.launching.px4_install import find_program
from uav_rl_control.launching.sitl import SIH_AIRFRAME, Sitl
from uav_rl_control.settings.files import share_dir
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.mission import AnyMission, load_mission
from uav_rl_control.settings.schema import InputError

_SIMULATORS = {
    "builtin": ("standin", "built-in"),
    "gazebo": ("gazebo", "PX4 with Gazebo"),
    "sih": ("sih", "PX4 with SIH"),
}


def _mission(options: LaunchOptions, kind: str | None) -> AnyMission:
    mission = load_mission(options.scenario)
    if kind and mission.scenario.kind != kind:
        raise InputError(f"{options.scenario}: kind: is {mission.scenario.kind}; use {mission.scenario.kind}.launch.py")
    # SIH has one quadrotor, so it stands in for the default vehicle.
    vehicle = SIH_AIRFRAME if options.sim == "sih" and mission.airframe.name == "x500" else None
    mission = load_mission(
        options.scenario, options.controller, seed=options.seed, followers=options.followers, vehicle=vehicle
    )
    check_flyable(mission)
    return mission


def plan_flight(options: LaunchOptions, kind: str | None = None) -> Plan:
    mission = _mission(options, kind)
    settings = dataclasses.replace(pilot_settings(options), simulation=True, autostart=options.autostart)
    check_weights(mission, settings)
    check_ros(options)
    sitl = None if options.sim == "builtin" else Sitl.find(mission, options)
    rviz = options.rviz and find_program("RViz", "install ros-$ROS_DISTRO-rviz2", "rviz2")

    workspace, namespace = Workspace(mission, options, options.out), join(options.namespace, "")
    folder, (simulator_node, simulator) = workspace.folder, _SIMULATORS[options.sim]
    workspace.write_parameters(
        settings, options.use_sim_time, simulator=simulator, real_time_factor=options.real_time_factor
    )
    processes: list[Process] = [*sitl.tools(folder)] if sitl else []
    processes += [workspace.node("recorder", namespace, essential=False)] * options.record
    for vehicle in mission.scenario.vehicles:
        for name in ("guardian", PILOT_NODES.get(vehicle, "formation")):
            processes.append(workspace.node(name, vehicle_namespace(namespace, vehicle), grace_s=GRACE_S))
    if getattr(mission.scenario, "needs_perception", False):
        processes.append(workspace.node("perception", namespace, essential=False))  # without it the pilot hovers
    if rviz:
        layout = share_dir() / "config" / f"{mission.scenario.kind}.rviz"
        ros_arguments = ("--ros-args", "-r", f"__ns:={namespace}", "-p", f"use_sim_time:={options.use_sim_time}")
        processes.append(Tool("rviz", (rviz, "-d", str(layout), *ros_arguments), folder / "rviz.log", essential=False))
    processes += workspace.node("display", namespace, essential=False), workspace.node(simulator_node, namespace)

    environment = isolate(folder) | workspace.environment
    greeting = (
        f"Flying {mission.name}: {mission.airframe.name} under {mission.controller}, simulator {simulator}.\n"
        f"DDS is on loopback only, in domain {environment['ROS_DOMAIN_ID']}. "
        f"To attach from another terminal: source {shlex.quote(str(folder / 'attach.sh'))}"
    )
    return Plan(processes, environment, workspace.out, greeting)
