"""Scenario files, and the quadrotor's. Positions are east, north, up, with the ground at zero."""

from dataclasses import dataclass
from typing import Literal

from uav_rl_control.settings.airframe import Vector
from uav_rl_control.settings.environment import ZERO
from uav_rl_control.settings.formation import FormationScenario
from uav_rl_control.settings.obstacles import Surroundings
from uav_rl_control.settings.schema import REQUIRED, SettingError, setting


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
class QuadrotorScenario(Surroundings):
    kind: Literal["quadrotor"] = setting("quadrotor", "The kind of scenario")
    vehicle: str = setting("x500", "A shipped airframe's name, or a path")
    duration_s: float = setting(30.0, "Length of the mission", 0.1, 14_400)
    start_m: Vector = setting((0.0, 0.0, 3.0), "Where the mission starts, in hover", -1e4, 1e4)
    goal_m: Vector | None = setting(None, "Where to fly; left out, it holds start_m", -1e4, 1e4)
    speed_m_s: float = setting(2.0, "Cruise speed", 0.1, 10)
    link: AutopilotLink = setting(AutopilotLink(), "The link to the autopilot")
    events: tuple[Event, ...] = setting((), "Changes that the controller is told nothing of", most=1000)

    def __post_init__(self) -> None:
        for key, point in (("start_m", self.start_m), ("goal_m", self.goal_m)):
            if point is not None and point[2] < 1:
                raise SettingError(key, f"a height of {point[2]:g} m is below the floor of 1 m (z is up, not down)")

    @property
    def vehicles(self) -> tuple[str, ...]:
        return ("quad",)


Scenario = QuadrotorScenario | FormationScenario
SCENARIO_KINDS: dict[str, type[Scenario]] = {"quadrotor": QuadrotorScenario, "formation": FormationScenario}
