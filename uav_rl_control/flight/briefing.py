"""Everything that a pilot is built from. A bag holds it as the manifest."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from uav_rl_control import __version__
from uav_rl_control.px4.constants import VehicleType
from uav_rl_control.px4.layouts import DEFAULT_RELEASE, layouts
from uav_rl_control.px4.setpoints import ATTITUDE, LATERAL, RATES, TORQUE, Route
from uav_rl_control.settings.mission import AnyMission, mission_from_data, mission_to_data
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import InputError, parse

MANIFEST_VERSION = 1
Weights = dict[str, list[list[float]]]


@dataclass(frozen=True)
class Briefing:
    mission: AnyMission
    vehicle: str
    settings: PilotSettings = field(default_factory=PilotSettings)
    release: str = DEFAULT_RELEASE
    namespace: str = ""
    simulator: str = ""  # only for the report to cite: no pilot reads it
    mission_only: bool = False  # begins in the air at the scenario's start, and neither gathers nor lands
    weights: Weights | None = None  # learned on earlier flights
    px4_parameters: dict[str, float] | None = None

    @property
    def vehicle_type(self) -> VehicleType:
        return VehicleType[self.mission.airframe.kind.upper()]

    @property
    def output(self) -> Literal["torque", "rates", "attitude", "plane"]:
        if self.vehicle_type is VehicleType.PLANE:
            return "plane"
        if self.mission.controller == "px4":
            return "attitude"
        if self.settings.output == "auto":
            return "torque" if self.settings.simulation else "rates"
        return self.settings.output

    @property
    def route(self) -> Route:
        plane = LATERAL if LATERAL.messages[0] in layouts(self.release) else ATTITUDE
        return {"torque": TORQUE, "rates": RATES, "attitude": ATTITUDE, "plane": plane}[self.output]

    def to_manifest(self) -> dict[str, Any]:
        parts = {"mission": mission_to_data(self.mission), "settings": asdict(self.settings)}
        return {"format_version": MANIFEST_VERSION, "version": __version__, **vars(self), **parts}

    @classmethod
    def from_manifest(cls, manifest: dict[str, Any]) -> "Briefing":
        if manifest["format_version"] != MANIFEST_VERSION:
            raise InputError(
                f"recorded by uav_rl_control {manifest['version']}, which is newer than this {__version__}"
            )
        parts: dict[str, Any] = {
            "mission": mission_from_data(manifest["mission"]),
            "settings": parse(PilotSettings, manifest["settings"]),
        }
        return cls(**{key: manifest[key] for key in cls.__dataclass_fields__} | parts)
