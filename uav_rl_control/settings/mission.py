"""A mission is a scenario with the files it names loaded and checked against it."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from uav_rl_control.settings.airframe import AIRFRAME_KINDS, Airframe, Plane, Quadrotor, load_airframe, locate_airframe
from uav_rl_control.settings.files import blaming, locate, parse_kind, read_yaml
from uav_rl_control.settings.formation import FormationScenario
from uav_rl_control.settings.model_file import Model, load_model, locate_model
from uav_rl_control.settings.scenario import SCENARIO_KINDS, QuadrotorScenario, Scenario
from uav_rl_control.settings.schema import InputError, SettingError, suggest

S = TypeVar("S", bound=Scenario, covariant=True)
A = TypeVar("A", bound=Airframe, covariant=True)

# The first of each is the default.
CONTROLLERS = {
    "quadrotor": ("actor-critic", "mlp", "paper", "pid", "indi", "px4"),
    "formation": ("dqn", "paper", "classical"),
}


@dataclass(frozen=True)
class Mission(Generic[S, A]):
    name: str
    scenario: S
    airframe: A
    model: Model
    controller: str


AnyMission = Mission[Any, Any]
QuadrotorMission = Mission[QuadrotorScenario, Quadrotor]
FormationMission = Mission[FormationScenario, Plane]


def load_mission(name_or_path: str, controller: str = "", **overrides: object) -> AnyMission:
    """Load a scenario file, or a shipped one by name. An override replaces a top-level key unless it is None."""
    path = locate(name_or_path, "config/scenarios", ".yaml")
    with blaming(path):
        scenario = parse_kind(SCENARIO_KINDS, read_yaml(path))
    changes = {key: value for key, value in overrides.items() if value is not None}
    scenario = parse_kind(SCENARIO_KINDS, {**dataclasses.asdict(scenario), **changes})
    with blaming(f"{path}: vehicle"):
        vehicle = str(locate_airframe(scenario.vehicle, path.parent).resolve())
    with blaming(f"{path}: model"):
        model = "formation_paper" if (scenario.model, controller) == ("formation", "paper") else scenario.model
        model = str(locate_model(model, path.parent).resolve())
    airframe = load_airframe(vehicle)
    if isinstance(scenario, FormationScenario) and isinstance(airframe, Plane) and not scenario.leader.airspeed_m_s:
        leader = dataclasses.replace(scenario.leader, airspeed_m_s=airframe.trim_airspeed_m_s)
        scenario = dataclasses.replace(scenario, leader=leader)
    with blaming(path):
        _check_airframe(scenario, airframe)
    choices = CONTROLLERS[scenario.kind]
    if controller and controller not in choices:
        raise InputError(f"controller: {controller!r} does not fly a {scenario.kind}; {suggest(controller, choices)}")
    scenario = dataclasses.replace(scenario, vehicle=vehicle, model=model)
    return Mission(path.stem, scenario, airframe, load_model(model), controller or choices[0])


def _check_airframe(scenario: Scenario, airframe: Airframe) -> None:
    if isinstance(scenario, QuadrotorScenario) != isinstance(airframe, Quadrotor):
        raise SettingError(
            "vehicle", f"{airframe.name} is a {airframe.kind}, which cannot fly a {scenario.kind} scenario"
        )
    if isinstance(scenario, FormationScenario) and isinstance(airframe, Plane):
        # Followers need some speed in hand, either way, to catch up and to drop back.
        low, high = airframe.min_airspeed_m_s + 2, airframe.max_airspeed_m_s - 2
        if not low <= scenario.leader.airspeed_m_s <= high:
            raise SettingError("leader.airspeed_m_s", f"{airframe.name} can follow {low:g} to {high:g} m/s")


def mission_to_data(mission: AnyMission) -> dict[str, Any]:
    """Everything needed to fly the mission again, as JSON types, with no reference to another file."""
    files = {"vehicle": mission.airframe.name, "model": Path(mission.scenario.model).stem}
    return {
        "name": mission.name,
        "controller": mission.controller,
        "scenario": dataclasses.asdict(mission.scenario) | files,
        "airframe": dataclasses.asdict(mission.airframe),
        "model": {
            "about": mission.model.about,
            "arrays": {key: array.tolist() for key, array in mission.model.arrays.items()},
        },
    }


def mission_from_data(data: dict[str, Any]) -> AnyMission:
    arrays = {key: np.array(values, dtype=float) for key, values in data["model"]["arrays"].items()}
    return Mission(
        data["name"],
        parse_kind(SCENARIO_KINDS, data["scenario"]),
        parse_kind(AIRFRAME_KINDS, data["airframe"]),
        Model(data["model"]["about"], arrays),
        data["controller"],
    )
