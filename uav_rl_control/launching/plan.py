"""Which processes a flight needs, with which parameters: what simulated and real flights share."""

import dataclasses
import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import check_mission
from uav_rl_control.flight.learned import given_weights
from uav_rl_control.launching.process import Process, RosNode
from uav_rl_control.settings.files import blaming, read_yaml, share_dir
from uav_rl_control.settings.launch import CommonOptions
from uav_rl_control.settings.mission import AnyMission
from uav_rl_control.settings.output import FLIGHT_FILES, claim, fresh_folder
from uav_rl_control.settings.pilot import MissionSettings, PilotSettings
from uav_rl_control.settings.schema import InputError, SettingError, check_namespace, parse

PILOT_NODES = {"quad": "attitude", "leader": "leader"}  # any other vehicle is a follower


@dataclass(frozen=True)
class Plan:
    processes: list[Process]
    environment: dict[str, str]
    out: Path
    greeting: str
    simulated: bool = True

    @property
    def simulator(self) -> Process | None:
        """The node whose exit ends a simulated flight, and whose exit status is the flight's."""
        return self.processes[-1] if self.simulated else None


def pilot_settings(options: CommonOptions) -> PilotSettings:
    path = Path(options.params_file).expanduser() if options.params_file else share_dir() / "config" / "params.yaml"
    with blaming(path):
        try:
            values = read_yaml(path)["/**"]["ros__parameters"]  # type: ignore[index]
        except (KeyError, TypeError):
            raise SettingError("/**.ros__parameters", "missing; start from the package's config/params.yaml") from None
        settings = parse(PilotSettings, values)
    output = settings.output if options.output == "auto" else options.output
    return dataclasses.replace(settings, output=output, weights=options.weights or settings.weights)


def check_flyable(mission: AnyMission, vehicle: str = "") -> None:
    if (mission.scenario.kind, mission.controller) == ("quadrotor", "paper"):
        raise SettingError("controller", "a quadrotor's paper controller runs in `uav-rl simulate` only")
    check_mission(mission, vehicle)


def check_weights(mission: AnyMission, settings: PilotSettings) -> None:
    given_weights(Briefing(mission, mission.scenario.vehicles[0], settings))


def check_ros(options: CommonOptions) -> None:
    check_namespace(options.namespace, may_be_empty=True)
    for package in ("rclpy", "px4_msgs"):
        if not importlib.util.find_spec(package):
            raise InputError(
                f"{package} is not installed: source ROS 2, or run `make setup`; `uav-rl simulate` needs no ROS"
            )


class Workspace:
    """A flight's folder, with the files that its processes read under run/. Make it once everything is checked."""

    def __init__(self, mission: AnyMission, options: CommonOptions, out: str) -> None:
        self.mission, self._options = mission, options
        self.out = claim(Path(out).expanduser() if out else fresh_folder(mission.name), FLIGHT_FILES).resolve()
        self.folder = self.out / "run"
        self._scenario_file = self.folder / "scenario" / f"{mission.name}.yaml"
        self._scenario_file.parent.mkdir(parents=True)
        self._scenario_file.write_text(yaml.safe_dump(dataclasses.asdict(mission.scenario), default_flow_style=None))
        self._params_file = self.folder / "params.yaml"
        self.environment = {
            "ROS_LOG_DIR": str(self.folder / "ros_logs"),
            "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}",
            "OPENBLAS_NUM_THREADS": "1",  # the arrays are tiny, and idle threads spin
        }

    def write_parameters(self, settings: PilotSettings, use_sim_time: bool = False, **more: Any) -> None:
        shared = MissionSettings(str(self._scenario_file), self.mission.controller, bag=str(self.out / "bag"), **more)
        parameters = {**dataclasses.asdict(shared), **dataclasses.asdict(settings), "use_sim_time": use_sim_time}
        # Quoted, because ROS reads a bare 1.10 or off as another type.
        lines = (f"    {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in parameters.items())
        self._params_file.write_text("/**:\n  ros__parameters:\n" + "".join(lines), encoding="utf-8")

    def node(self, name: str, namespace: str, **more: Any) -> RosNode:
        return RosNode(name, namespace, self._params_file, self._options.log_level, **more)
