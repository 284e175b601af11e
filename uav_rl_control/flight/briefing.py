"""Everything that a pilot is built from. A bag holds it as the manifest."""

from dataclasses import asdict, dataclass, field
from typing import Any

from uav_rl_control import __version__
from uav_rl_control.px4.layouts import DEFAULT_RELEASE
from uav_rl_control.settings.mission import AnyMission, mission_from_data, mission_to_data
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.settings.schema import InputError, parse

MANIFEST_VERSION = 1


@dataclass(frozen=True)
class Briefing:
    mission: AnyMission
    vehicle: str
    settings: PilotSettings = field(default_factory=PilotSettings)
    release: str = DEFAULT_RELEASE
    namespace: str = ""
    simulator: str = ""  # only for the report to cite: no pilot reads it
    mission_only: bool = False  # begins in the air at the scenario's start, and neither gathers nor lands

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
