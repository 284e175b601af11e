"""A scenario's obstacles, and how the quadrotor senses them."""

from dataclasses import dataclass
from typing import Literal

from uav_rl_control.settings.airframe import Vector
from uav_rl_control.settings.environment import ZERO, Environment
from uav_rl_control.settings.schema import REQUIRED, SettingError, setting


@dataclass(frozen=True, kw_only=True)
class Sway:
    amplitude_m: Vector = setting(ZERO, "A in A sin(rate t + phase), for each axis", -1000, 1000)
    rate_rad_s: Vector = setting(ZERO, "The rate", -20, 20)
    phase_rad: Vector = setting(ZERO, "The phase", -100, 100)


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    shape: Literal["sphere", "cylinder", "cone", "box"] = setting(REQUIRED, "The obstacle's shape")
    radius_m: float | None = setting(None, "A sphere's, cylinder's or cone's radius", 0.01, 1000)
    center_m: Vector | None = setting(None, "A sphere's or box's centre", -1e4, 1e4)
    base_m: Vector | None = setting(None, "The point that a cylinder, cone or box stands on", -1e4, 1e4)
    height_m: float | None = setting(None, "A cylinder's or cone's height", 0.01, 1000)
    size_m: Vector | None = setting(None, "A box's whole length, width and height: east, north, up", 0.01, 2000)
    yaw_deg: float = setting(0.0, "How far a box is turned, anticlockwise from above", -360, 360)
    velocity_m_s: Vector = setting(ZERO, "Its steady velocity", -50, 50)
    sway: Sway = setting(Sway(), "A swaying motion added to that")

    def __post_init__(self) -> None:
        needed = {
            "sphere": ("center_m", "radius_m"),
            "box": ("base_m" if self.base_m else "center_m", "size_m"),
        }.get(self.shape, ("base_m", "radius_m", "height_m"))
        for key in ("center_m", "base_m", "size_m", "radius_m", "height_m"):
            if (getattr(self, key) is None) == (key in needed):
                cause = "missing" if key in needed else "not used"
                raise SettingError(key, f"{cause}; a {self.shape} takes {' and '.join(needed)}")

    @property
    def moves(self) -> bool:
        return any(self.velocity_m_s) or (any(self.sway.amplitude_m) and any(self.sway.rate_rad_s))


@dataclass(frozen=True, kw_only=True)
class Surroundings(Environment):
    model: str = setting("avoidance", "The collision critic: a shipped model's name, or a path")
    obstacles: tuple[Obstacle, ...] = setting((), "Obstacles", most=2000)
