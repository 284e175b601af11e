"""A scenario's obstacles, and how the quadrotor senses them."""

from dataclasses import dataclass
from typing import Literal

from uav_rl_control.settings.airframe import Vector
from uav_rl_control.settings.environment import ZERO, Environment
from uav_rl_control.settings.schema import REQUIRED, SettingError, check_namespace, setting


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
class Lidar:
    """The simulated one. A real one is described by its messages and by /tf_static."""

    offset_m: Vector = setting((0.0, 0.0, 0.1), "Where the simulated lidar is mounted: forward, left, up", -2, 2)
    roll_pitch_yaw_deg: Vector = setting(ZERO, "How it is turned on its mount", -360, 360)
    field_of_view_deg: float = setting(360.0, "Its horizontal field of view", 10, 360)
    beams: int = setting(360, "Its beams across that", 36, 2048)
    rings: int = setting(16, "For a cloud, its rings of beams, from 45° below to 45° above", 2, 128)
    range_m: float = setting(30.0, "Its range", 1, 200)
    rate_hz: float = setting(10.0, "Its rate", 4, 25)


@dataclass(frozen=True, kw_only=True)
class Neighbour:
    namespace: str = setting(REQUIRED, "The ROS namespace of another PX4 vehicle, such as /px4_1")
    radius_m: float = setting(0.35, "Its radius, rotors included", 0.05, 20)

    def __post_init__(self) -> None:
        check_namespace(self.namespace, may_be_empty=False)


@dataclass(frozen=True, kw_only=True)
class Surroundings(Environment):
    model: str = setting("avoidance", "The collision critic: a shipped model's name, or a path")
    learn_in_flight: bool = setting(False, "The collision critic goes on learning; nothing of that is kept")
    obstacles: tuple[Obstacle, ...] = setting((), "Obstacles", most=2000)
    sensors: tuple[Literal["tracks", "scan", "cloud"], ...] = setting(
        (), "What the vehicle senses with, and will not fly without: tracks, scan, cloud", most=3
    )
    sensing_range_m: float = setting(5.0, "How far from the hull obstacles are sure to be seen", 1, 30)
    sees_all_round: bool = setting(False, "Trust a cloud in directions from which it has never had a return")
    lidar: Lidar = setting(Lidar(), "The simulator's lidar")
    neighbours: tuple[Neighbour, ...] = setting((), "Other PX4 vehicles to keep clear of", most=32)

    @property
    def needs_perception(self) -> bool:
        return bool(self.neighbours or {"scan", "cloud"} & set(self.sensors))
