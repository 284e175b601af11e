"""What `uav-rl identify` is told, because no log holds it."""

from dataclasses import dataclass

from uav_rl_control.settings.schema import setting


@dataclass(frozen=True)
class IdentifySettings:
    name: str = setting("", "The airframe's name; by default the written file's")
    mass_kg: float | None = setting(None, "A quadrotor's take-off mass, for the built-in simulator", 0.02, 200)
    radius_m: float | None = setting(None, "From a quadrotor's centre to a propeller's tip", 0.02, 5)
    link_ms: float = setting(12.0, "The round trip to the companion, which `uav-rl doctor` measures", 0, 60)
