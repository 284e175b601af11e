"""Scenario files, and the quadrotor's. Positions are east, north, up, with the ground at zero."""

import math
from dataclasses import dataclass
from typing import Literal

from uav_rl_control.settings.airframe import Vector
from uav_rl_control.settings.environment import ZERO
from uav_rl_control.settings.formation import FormationScenario
from uav_rl_control.settings.obstacles import Surroundings
from uav_rl_control.settings.schema import REQUIRED, SettingError, setting

LOBES = (1, 2, 2)  # of a figure eight along each axis
_MAX_PATH_ACCELERATION_M_S2 = 3.5  # the rest is left for corrections


@dataclass(frozen=True, kw_only=True)
class AutopilotLink:
    rate_hz: float = setting(100.0, "Rate of the autopilot's state", 10, 250)
    delay_ms: float = setting(12.0, "From a sensor sample to the motor command, in steps of 4 ms", 0, 200)
    loss: float = setting(0.0, "Share of messages lost, each way", 0, 0.9)


@dataclass(frozen=True, kw_only=True)
class Payload:
    mass_kg: float = setting(REQUIRED, "The added mass", 0, 100)
    offset_m: Vector = setting(ZERO, "Where it hangs: forward, left, up", -2, 2)


@dataclass(frozen=True, kw_only=True)
class MotorLoss:
    motor: int = setting(REQUIRED, "0 front right, 1 rear left, 2 front left, 3 rear right", 0, 3)
    fraction: float = setting(REQUIRED, "Share of its thrust that is lost", 0, 1)


@dataclass(frozen=True, kw_only=True)
class Event:
    at_s: float = setting(REQUIRED, "Mission time at which it happens", 0)
    payload: Payload | None = setting(None, "A mass is attached")
    motor_loss: MotorLoss | None = setting(None, "A motor weakens")
    inertia_scale: float | None = setting(None, "The inertia is multiplied by this", 0.1, 10)

    def __post_init__(self) -> None:
        if self.payload is None and self.motor_loss is None and self.inertia_scale is None:
            raise SettingError("", "an event needs payload, motor_loss or inertia_scale")


@dataclass(frozen=True, kw_only=True)
class FigureEight:
    size_m: Vector = setting(
        (3.0, 1.5, 0.0), "East, north, up: start_m + (a sin ωt, b sin 2ωt, c sin 2ωt)", -1000, 1000
    )
    period_s: float = setting(12.0, "Time for one lap", 2, 3600)
    ease_in_s: float = setting(6.0, "It grows to full size over this time", 1, 600)

    def __post_init__(self) -> None:
        if (needed := self.peak(2)) > _MAX_PATH_ACCELERATION_M_S2:
            cause = f"needs up to {needed:.1f} m/s², and the limit is {_MAX_PATH_ACCELERATION_M_S2:g}"
            raise SettingError("period_s", f"{cause}; make it longer, or size_m smaller")

    def peak(self, derivative: int) -> float:
        """A bound on its speed for 1, and on its acceleration for 2."""
        parts = (
            size * (lobes * math.tau / self.period_s) ** derivative
            for size, lobes in zip(self.size_m, LOBES, strict=True)
        )
        return math.hypot(*parts)


@dataclass(frozen=True, kw_only=True)
class QuadrotorScenario(Surroundings):
    kind: Literal["quadrotor"] = setting("quadrotor", "The kind of scenario")
    vehicle: str = setting("x500", "A shipped airframe's name, or a path")
    duration_s: float = setting(30.0, "Length of the mission", 0.1, 14_400)
    start_m: Vector = setting((0.0, 0.0, 3.0), "Where the mission starts, in hover", -1e4, 1e4)
    goal_m: Vector | None = setting(None, "Where to fly; left out, it holds start_m", -1e4, 1e4)
    waypoints_m: tuple[Vector, ...] = setting((), "Points to pass in turn, before goal_m if there is one", -1e4, 1e4)
    figure_eight: FigureEight | None = setting(None, "In place of a goal, laps around start_m for duration_s")
    speed_m_s: float = setting(2.0, "Cruise speed to a goal, a waypoint or a streamed pose", 0.1, 10)
    link: AutopilotLink = setting(AutopilotLink(), "The link to the autopilot")
    events: tuple[Event, ...] = setting((), "Changes that the controller is told nothing of", most=1000)

    def __post_init__(self) -> None:
        if self.figure_eight and self.route_m:
            raise SettingError("figure_eight", "cannot be flown together with goal_m or waypoints_m")
        heights = {"start_m": self.start_m[2], **({"goal_m": self.goal_m[2]} if self.goal_m else {})}
        heights |= {f"waypoints_m[{index}]": point[2] for index, point in enumerate(self.waypoints_m)}
        if self.figure_eight:
            heights["figure_eight.size_m"] = self.start_m[2] - abs(self.figure_eight.size_m[2])
        for key, height_m in heights.items():
            if height_m < 1:
                raise SettingError(key, f"a height of {height_m:g} m is below the floor of 1 m (z is up, not down)")

    @property
    def route_m(self) -> tuple[Vector, ...]:
        """The waypoints, then the goal."""
        return (*self.waypoints_m, *([self.goal_m] if self.goal_m else []))

    @property
    def extremes_m(self) -> tuple[Vector, ...]:
        """Points whose hull holds the mission."""
        east, north, up = self.start_m
        a, b, c = map(abs, self.figure_eight.size_m) if self.figure_eight else ZERO
        corners = ((east + x, north + y, up + c) for x in (-a, a) for y in (-b, b))
        return (*corners, *self.route_m)

    @property
    def vehicles(self) -> tuple[str, ...]:
        return ("quad",)


Scenario = QuadrotorScenario | FormationScenario
SCENARIO_KINDS: dict[str, type[Scenario]] = {"quadrotor": QuadrotorScenario, "formation": FormationScenario}
