"""The processes of a flight on real PX4: the agent, Gazebo if it is used, and one PX4 for each vehicle."""

import dataclasses
import fcntl
import os
import re
from pathlib import Path

from uav_rl_control.flight.topics import vehicle_namespace
from uav_rl_control.geometry.geodesy import to_geodetic
from uav_rl_control.launching.isolation import free_port
from uav_rl_control.launching.process import Tool
from uav_rl_control.launching.px4_install import Px4, find_agent, find_gazebo, find_px4
from uav_rl_control.px4.parameters import read_parameters, shipped_parameters
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.environment import Wind
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.mission import AnyMission
from uav_rl_control.settings.scenario import AutopilotLink
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.gazebo_world import WORLD, gazebo_bindings, world_sdf
from uav_rl_control.sim.sih import STREAMS, TRUTH_PORT
from uav_rl_control.sim.standin import WORLD_ORIGIN
from uav_rl_control.sim.world import parking_m

SIH_AIRFRAME = "sih_quadx"
_LOCK = "/tmp/px4_lock-{}"  # PX4 holds one for each instance
_PARAMETERS = {
    "NAV_DLL_ACT": 0,  # arm with no ground station
    "COM_RC_IN_MODE": 4,  # and with no transmitter
    "UXRCE_DDS_PTCFG": 1,  # the agent's DDS stays on loopback
    "UXRCE_DDS_SYNCT": 0,  # time sync to the wall clock cannot hold unless the simulator runs in real time
    "SDLOG_PROFILE": 1,
}


def _refuse_unsupported(mission: AnyMission, sim: str) -> None:
    scenario, unsupported = mission.scenario, []
    if scenario.kind == "formation" and sim == "sih":
        raise InputError("sim: sih flies only the quadrotor, since its plane crashes in Hold; use gazebo")
    if scenario.kind == "quadrotor":
        kinds = ("motor_loss", "inertia_scale", *(["payload"] if sim == "sih" else []))
        unsupported += [
            f"events[{index}].{kind}"
            for index, event in enumerate(scenario.events)
            for kind in kinds
            if getattr(event, kind)
        ]
        unsupported += ["link"] * (scenario.link != AutopilotLink())
    unsupported += ["wind"] * (sim == "sih" and scenario.wind != Wind())
    if mission.airframe.name != SIH_AIRFRAME if sim == "sih" else not mission.airframe.gazebo_model:
        unsupported.append(f"vehicle {mission.airframe.name}")
    if unsupported:
        raise InputError(f"{mission.name}: {sim} cannot simulate {', '.join(unsupported)}; use sim:=builtin")


def _refuse_running(instances: int) -> None:
    for instance in range(instances):
        try:
            with Path(_LOCK.format(instance)).open("rb") as lock:
                fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            continue
        except OSError:
            raise InputError(f"PX4 instance {instance} is already running on this computer; stop it first") from None


@dataclasses.dataclass(frozen=True)
class Sitl:
    mission: AnyMission
    options: LaunchOptions
    px4: Px4
    airframe_id: str
    agent: str
    gz: str | None

    @classmethod
    def find(cls, mission: AnyMission, options: LaunchOptions) -> "Sitl":
        """Raises for anything that is missing or cannot be simulated, before any file is written."""
        _refuse_unsupported(mission, options.sim)
        px4, agent, gz, model = find_px4(options.px4_dir), find_agent(), None, "sihsim_quadx"
        if options.sim == "gazebo":
            gz, model = find_gazebo(), f"gz_{mission.airframe.gazebo_model}"
            px4.require_gazebo(mission.airframe.gazebo_model)
            gazebo_bindings()
        _refuse_running(len(mission.scenario.vehicles))
        return cls(mission, options, px4, px4.airframe_id(model), agent, gz)

    def tools(self, folder: Path) -> list[Tool]:
        # Not 8888, which a real vehicle may be looking for.
        port = str(free_port())
        tools = [Tool("agent", (self.agent, "udp4", "-p", port), folder / "agent.log", respawn=True)]
        if self.gz:
            world = folder / "world.sdf"
            world.write_text(world_sdf(self.mission, self.px4.models, self.options.real_time_factor))
            # The world lists its own systems; a server configuration would add PX4's a second time.
            paths = {"GZ_SIM_RESOURCE_PATH": str(self.px4.models), "GZ_SIM_SERVER_CONFIG_PATH": ""}
            tools.append(Tool("gz_server", (self.gz, "sim", "-r", "-s", str(world)), folder / "gz_server.log", paths))
            if not self.options.headless and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
                tools.append(Tool("gz_gui", (self.gz, "sim", "-g"), folder / "gz_gui.log", paths, essential=False))
        hooks = self._write_hooks(folder / "px4_hooks")
        return tools + [
            self._px4(number, name, folder, hooks, port) for number, name in enumerate(self.mission.scenario.vehicles)
        ]

    def _write_hooks(self, hooks: Path) -> Path:
        """PX4's start-up looks for these two scripts on PATH. The first runs after the airframe's own parameters."""
        parameters: dict[str, float] = {
            **read_parameters(shipped_parameters(self.mission.airframe.kind)),
            **_PARAMETERS,
        }
        if isinstance(self.mission.airframe, Quadrotor):
            parameters["MPC_THR_HOVER"] = self.mission.airframe.hover_thrust  # or PX4 drops the vehicle on taking over
        else:
            # In a long turn Gazebo's magnetometer disagrees with PX4's field, and the heading is reset by up to 180°.
            parameters["EKF2_MAG_TYPE"] = 6  # use it only to start
        if not self.gz:
            latitude, longitude, altitude = to_geodetic(WORLD_ORIGIN, parking_m(self.mission)[0])
            parameters |= {"SIH_LOC_LAT0": latitude, "SIH_LOC_LON0": longitude, "SIH_LOC_H0": altitude}
        hooks.mkdir()
        lines = [f"param set {name} {value:.10g}" for name, value in parameters.items()]
        (hooks / "px4-rc.simulator").write_text("\n".join([*lines, '. "${R}etc/init.d-posix/px4-rc.simulator"\n']))
        # One link, for a ground station, in place of PX4's four.
        links = "mavlink start -x -u $((18570 + px4_instance)) -r 400000\n"
        if not self.gz:
            links += f"mavlink start -x -u 19450 -r 400000 -m custom -o {TRUTH_PORT}\n"
            links += "".join(f"mavlink stream -r 125 -s {name} -u 19450\n" for name in STREAMS)
        (hooks / "px4-rc.mavlink").write_text(links)
        return hooks

    def _px4(self, instance: int, vehicle: str, folder: Path, hooks: Path, port: str) -> Tool:
        """Each runs in a folder of its own, so the parameters that the user saved are neither read nor changed."""
        # The user's shell may be set up for another vehicle or world.
        environment = {key: "" for key in os.environ if re.match("PX4_", key)}
        environment |= {
            "PATH": f"{hooks}{os.pathsep}{os.environ['PATH']}",
            "PX4_SYS_AUTOSTART": self.airframe_id,
            "PX4_UXRCE_DDS_PORT": port,
            "PX4_UXRCE_DDS_NS": vehicle_namespace(self.options.namespace, vehicle).strip("/"),
        }
        if self.gz:
            environment |= {"PX4_GZ_STANDALONE": "1", "PX4_GZ_WORLD": WORLD, "PX4_GZ_MODEL_NAME": vehicle}
        elif self.options.real_time_factor != 1:
            environment["PX4_SIM_SPEED_FACTOR"] = str(self.options.real_time_factor)
        name = f"px4_{vehicle}"
        (folder / name).mkdir()
        arguments = (str(self.px4.binary), "-d", "-i", str(instance), "-w", str(folder / name), str(self.px4.etc))
        return Tool(name, arguments, folder / f"{name}.log", environment)
