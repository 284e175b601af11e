"""Which processes a simulated flight needs, with which parameters: for the launch files, the demo and the tests."""

import dataclasses
import importlib.util
import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import yaml

from uav_rl_control.flight.crew import check_mission
from uav_rl_control.flight.topics import join, vehicle_namespace
from uav_rl_control.launching.isolation import isolate
from uav_rl_control.launching.process import Process, RosNode, Tool
from uav_rl_control.launching.px4_install import find_program
from uav_rl_control.launching.sitl import SIH_AIRFRAME, Sitl
from uav_rl_control.settings.files import blaming, read_yaml, share_dir
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.mission import AnyMission, load_mission
from uav_rl_control.settings.output import FLIGHT_FILES, claim, fresh_folder
from uav_rl_control.settings.pilot import MissionSettings, PilotSettings
from uav_rl_control.settings.schema import InputError, SettingError, parse

_SIMULATORS = {
    "builtin": ("standin", "built-in"),
    "gazebo": ("gazebo", "PX4 with Gazebo"),
    "sih": ("sih", "PX4 with SIH"),
}
_PILOTS = {"quad": "attitude", "leader": "leader"}


@dataclass(frozen=True)
class Plan:
    processes: list[Process]
    environment: dict[str, str]
    out: Path
    greeting: str

    @property
    def simulator(self) -> Process:
        """The node whose exit ends the flight, and whose exit status is the flight's."""
        return self.processes[-1]


def _mission(options: LaunchOptions, kind: str | None) -> AnyMission:
    mission = load_mission(options.scenario, options.controller, seed=options.seed)
    if kind and mission.scenario.kind != kind:
        raise InputError(f"{options.scenario}: kind: is {mission.scenario.kind}; use {mission.scenario.kind}.launch.py")
    # SIH has one quadrotor, so it stands in for the default vehicle.
    vehicle = SIH_AIRFRAME if options.sim == "sih" and mission.airframe.name == "x500" else None
    mission = load_mission(
        options.scenario, options.controller, seed=options.seed, followers=options.followers, vehicle=vehicle
    )
    check_mission(mission)
    return mission


def _pilot_settings(options: LaunchOptions) -> PilotSettings:
    path = Path(options.params_file).expanduser() if options.params_file else share_dir() / "config" / "params.yaml"
    with blaming(path):
        try:
            values = read_yaml(path)["/**"]["ros__parameters"]  # type: ignore[index]
        except (KeyError, TypeError):
            raise SettingError("/**.ros__parameters", "missing; start from the package's config/params.yaml") from None
        return dataclasses.replace(parse(PilotSettings, values), autostart=options.autostart)


def plan_flight(options: LaunchOptions, kind: str | None = None) -> Plan:
    """Checks everything first, then writes the files that the processes read, under out/run."""
    if not re.fullmatch(r"/?([A-Za-z][A-Za-z0-9_]*/?)*", options.namespace) or "__" in options.namespace:
        raise SettingError("namespace", f"{options.namespace!r} is not a ROS namespace")
    mission, settings = _mission(options, kind), _pilot_settings(options)
    for package in ("rclpy", "px4_msgs"):
        if not importlib.util.find_spec(package):
            raise InputError(
                f"{package} is not installed: source ROS 2, or run `make setup`; `uav-rl simulate` needs no ROS"
            )
    sitl = None if options.sim == "builtin" else Sitl.find(mission, options)
    rviz = options.rviz and find_program("RViz", "install ros-$ROS_DISTRO-rviz2", "rviz2")

    out = claim(Path(options.out).expanduser() if options.out else fresh_folder(mission.name), FLIGHT_FILES).resolve()
    folder = out / "run"
    folder.mkdir()
    scenario_file = folder / "scenario" / f"{mission.name}.yaml"
    scenario_file.parent.mkdir()
    scenario_file.write_text(yaml.safe_dump(dataclasses.asdict(mission.scenario), default_flow_style=None))
    simulator_node, simulator = _SIMULATORS[options.sim]
    shared = MissionSettings(
        str(scenario_file), mission.controller, simulator, options.real_time_factor, str(out / "bag")
    )
    parameters = {**dataclasses.asdict(shared), **dataclasses.asdict(settings), "use_sim_time": options.use_sim_time}
    params_file = folder / "params.yaml"
    # Quoted, because ROS reads a bare 1.10 or off as another type.
    lines = (f"    {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in parameters.items())
    params_file.write_text("/**:\n  ros__parameters:\n" + "".join(lines), encoding="utf-8")

    def node(name: str, namespace: str = join(options.namespace, ""), essential: bool = True) -> RosNode:
        return RosNode(name, namespace, params_file, options.log_level, essential)

    processes: list[Process] = [*sitl.tools(folder)] if sitl else []
    processes += [node("recorder")] * options.record
    processes += [
        node(_PILOTS.get(name, "formation"), vehicle_namespace(options.namespace, name))
        for name in mission.scenario.vehicles
    ]
    if rviz:
        layout = share_dir() / "config" / f"{mission.scenario.kind}.rviz"
        ros_arguments = (
            "--ros-args",
            "-r",
            f"__ns:={join(options.namespace, '')}",
            "-p",
            f"use_sim_time:={options.use_sim_time}",
        )
        processes.append(Tool("rviz", (rviz, "-d", str(layout), *ros_arguments), folder / "rviz.log", essential=False))
    processes += node("display", essential=False), node(simulator_node)

    environment = isolate(folder) | {
        "ROS_LOG_DIR": str(folder / "ros_logs"),
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}",
        "OPENBLAS_NUM_THREADS": "1",  # the arrays are tiny, and idle threads spin
    }
    greeting = (
        f"Flying {mission.name}: {mission.airframe.name} under {mission.controller}, simulator {simulator}.\n"
        f"DDS is on loopback only, in domain {environment['ROS_DOMAIN_ID']}. "
        f"To attach from another terminal: source {shlex.quote(str(folder / 'attach.sh'))}"
    )
    return Plan(processes, environment, out, greeting)
