"""The processes on one real aircraft's companion computer. Nothing here arms, takes off or isolates the network."""

import dataclasses
import re
import socket
from pathlib import Path

from uav_rl_control.analysis.record import is_ulog
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.topics import VehicleTopics, join
from uav_rl_control.flight.virtual_leader import VirtualLeader
from uav_rl_control.launching.plan import (
    PILOT_NODES,
    Plan,
    Workspace,
    check_flyable,
    check_ros,
    check_weights,
    pilot_settings,
)
from uav_rl_control.launching.process import GRACE_S, Process, RosNode, Tool
from uav_rl_control.launching.px4_install import find_agent
from uav_rl_control.px4.layouts import DEFAULT_RELEASE
from uav_rl_control.px4.parameters import read_parameters
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.fleet import Fleet, load_fleet
from uav_rl_control.settings.launch import VehicleOptions
from uav_rl_control.settings.mission import AnyMission, load_mission
from uav_rl_control.settings.schema import InputError, SettingError


def _px4_parameters(path: Path) -> dict[str, float]:
    if not is_ulog(path):
        return read_parameters(path)
    try:
        from uav_rl_control.analysis.ulog import logged_parameters  # a ROS install has no pyulog
    except ModuleNotFoundError:
        raise InputError(f"{path}: reading a ULog needs `pip install pyulog`") from None
    return logged_parameters(path)


def _agent_arguments(link: str) -> tuple[str, ...] | None:
    if link == "none":
        return None
    if udp := re.fullmatch(r"udp:(\d{1,5})", link):
        return find_agent(), "udp4", "-p", udp[1]
    device, baud = re.fullmatch(r"(.*?)(?::(\d+))?", link).groups("921600")  # type: ignore[union-attr]
    if not Path(device).is_char_device():
        raise SettingError("link", f"{link!r} is not a serial device; give /dev/ttyAMA0[:BAUD], udp:PORT or none")
    return find_agent(), "serial", "--dev", device, "-b", baud


def _with_fleet(options: VehicleOptions) -> tuple[VehicleOptions, Fleet | None]:
    """What is given beside the fleet file outranks this aircraft's entry in it."""
    if not options.fleet:
        if options.aircraft:
            raise SettingError("aircraft", "needs fleet; without one, give role and number")
        return options, None
    if options.scenario or options.role != "quadrotor":
        raise SettingError("fleet", "gives the scenario and the role itself; choose the aircraft with aircraft:=NAME")
    fleet = load_fleet(path := Path(options.fleet).expanduser())
    with blaming(path):
        member = fleet.member(options.aircraft, socket.gethostname())
    role, _, number = member.name.partition("_")
    own = {key: getattr(options, key) or getattr(member, key) for key in ("link", "vehicle", "model", "px4_params")}
    return dataclasses.replace(options, scenario=fleet.scenario, role=role, number=int(number or 1), **own), fleet  # type: ignore[arg-type]


def _mission(options: VehicleOptions, fleet: Fleet | None) -> tuple[AnyMission, str]:
    def here(name: str) -> str | None:
        return str(path.resolve()) if (path := Path(name).expanduser()).is_file() else name or None

    quadrotor = options.role == "quadrotor"
    if not quadrotor and not options.scenario:
        raise SettingError("scenario", "missing; every aircraft of a formation needs the same scenario or fleet file")
    files = {"vehicle": here(options.vehicle), "model": here(options.model)}
    mission = load_mission(options.scenario or "hover", options.controller, **files)
    if fleet and mission.scenario.kind == "formation":
        mission = load_mission(options.scenario, options.controller, **files, followers=fleet.followers)
    name = "quad" if quadrotor else "leader" if options.role == "leader" else f"follower_{options.number}"
    if name not in mission.scenario.vehicles:
        raise InputError(f"{options.scenario}: has no {name}, only {', '.join(mission.scenario.vehicles)}")
    check_flyable(mission, name)
    if fleet and fleet.virtual_leader:
        VirtualLeader(Briefing(mission, "leader"))
    return mission, name


def prepare(options: VehicleOptions, fleet: Fleet | None, out: str) -> tuple[Workspace, VehicleTopics, str]:
    mission, name = _mission(options, fleet)
    settings = dataclasses.replace(pilot_settings(options), simulation=False, autostart=False, shadow=options.shadow)
    if fleet:
        settings = dataclasses.replace(
            settings,
            geofence_m=fleet.geofence_m or settings.geofence_m,
            max_height_m=fleet.max_height_m or settings.max_height_m,
            **{f"origin_{key}": value for key, value in vars(fleet.origin).items()},
        )
    source = options.px4_params or settings.px4_params
    parameters = _px4_parameters(Path(source).expanduser()) if source else None
    check_weights(mission, settings)
    check_ros(options)
    workspace = Workspace(mission, options, out)
    if parameters is not None:
        checked = workspace.folder / "px4.params"
        checked.write_text("".join(f"{key},{value}\n" for key, value in parameters.items()))
        settings = dataclasses.replace(settings, px4_params=str(checked))
    workspace.write_parameters(settings, vehicle=name)
    return workspace, VehicleTopics(options.namespace, name, DEFAULT_RELEASE), name


def plan_doctor(options: VehicleOptions, out: str) -> RosNode:
    workspace, topics, _ = prepare(*_with_fleet(options), out)
    return workspace.node("doctor", topics.namespace)


def _on_one_radio(topics: VehicleTopics, namespace: str) -> tuple[str, ...]:
    """With no simulator between them, the aircraft share one topic."""
    return tuple(f"{topic.name}:={join(namespace, 'radio')}" for topic in (topics.radio_in, topics.radio_out))


def plan_vehicle(options: VehicleOptions) -> Plan:
    options, fleet = _with_fleet(options)
    agent = _agent_arguments(options.link or "udp:8888")
    workspace, topics, name = prepare(options, fleet, options.out)
    radio = _on_one_radio(topics, options.namespace)
    processes: list[Process] = [Tool("agent", agent, workspace.folder / "agent.log", respawn=True)] if agent else []
    helpers = ("recorder", "display") if options.record else ("display",)
    processes += [workspace.node(helper, topics.namespace, essential=False, remaps=radio) for helper in helpers]
    if fleet and fleet.virtual_leader == name:
        leader = VehicleTopics(options.namespace, "leader", DEFAULT_RELEASE)
        remaps = _on_one_radio(leader, options.namespace)
        processes.append(workspace.node("virtual_leader", leader.namespace, essential=False, remaps=remaps))
    if getattr(workspace.mission.scenario, "needs_perception", False):
        processes.append(workspace.node("perception", topics.namespace, essential=False))
    if not options.shadow:
        processes.append(workspace.node("guardian", topics.namespace, grace_s=GRACE_S))
    processes.append(
        workspace.node(PILOT_NODES.get(name, "formation"), topics.namespace, grace_s=GRACE_S, remaps=radio)
    )
    doing = "Shadowing" if options.shadow else "Standing by on"
    greeting = (
        f"{doing} {workspace.mission.airframe.name} as {name}. It never arms or takes off: select offboard in the air."
    )
    return Plan(processes, workspace.environment, workspace.out, greeting, simulated=False)
