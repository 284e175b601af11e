"""Scenario files. Positions are east, north, up, with the ground at zero."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from uav_rl_control.settings.airframe import Vector
from uav_rl_control.settings.schema import REQUIRED, SettingError, setting

ZERO = (0.0, 0.0, 0.0)
MAX_ROLL_DEG = 20.0
MAX_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class Wind:
    mean_m_s: Vector = setting(ZERO, "The air's velocity", -30, 30)
    gust_m_s: float = setting(0.0, "Gusts on each axis, rms, correlated over 1 s", 0, 10)


@dataclass(frozen=True, kw_only=True)
class AutopilotLink:
    rate_hz: float = setting(100.0, "Rate of the autopilot's state", 10, 250)
    delay_ms: float = setting(12.0, "From a sensor sample to the motor command, in steps of 4 ms", 0, 200)
    loss: float = setting(0.0, "Share of messages lost, each way", 0, 0.9)


@dataclass(frozen=True, kw_only=True)
class RadioLink:
    rate_hz: float = setting(10.0, "Rate of each aircraft's broadcast", 1, 25)
    delay_ms: float = setting(0.0, "Delay between aircraft", 0, 2000)
    loss: float = setting(0.0, "Share of broadcasts that each receiver misses", 0, 0.9)


@dataclass(frozen=True, kw_only=True)
class Sway:
    amplitude_m: Vector = setting(ZERO, "A in A sin(rate t + phase), for each axis", -1000, 1000)
    rate_rad_s: Vector = setting(ZERO, "The rate", -20, 20)
    phase_rad: Vector = setting(ZERO, "The phase", -100, 100)


@dataclass(frozen=True, kw_only=True)
class Obstacle:
    shape: Literal["sphere", "cylinder", "cone"] = setting(REQUIRED, "The obstacle's shape")
    radius_m: float = setting(REQUIRED, "Its radius", 0.01, 1000)
    center_m: Vector | None = setting(None, "A sphere's centre", -1e4, 1e4)
    base_m: Vector | None = setting(None, "The point that a cylinder or cone stands on", -1e4, 1e4)
    height_m: float | None = setting(None, "A cylinder's or cone's height", 0.01, 1000)
    velocity_m_s: Vector = setting(ZERO, "Its steady velocity", -50, 50)
    sway: Sway = setting(Sway(), "A swaying motion added to that")

    def __post_init__(self) -> None:
        needed = ("center_m",) if self.shape == "sphere" else ("base_m", "height_m")
        for key in ("center_m", "base_m", "height_m"):
            if (getattr(self, key) is None) == (key in needed):
                cause = "missing" if key in needed else "not used"
                raise SettingError(key, f"{cause}; a {self.shape} takes {' and '.join(needed)}")

    @property
    def moves(self) -> bool:
        return any(self.velocity_m_s) or (any(self.sway.amplitude_m) and any(self.sway.rate_rad_s))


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
class _Scenario:
    seed: int = setting(0, "Seeds everything random", 0, MAX_SEED)
    wind: Wind = setting(Wind(), "The wind")


@dataclass(frozen=True, kw_only=True)
class QuadrotorScenario(_Scenario):
    kind: Literal["quadrotor"] = setting("quadrotor", "The kind of scenario")
    vehicle: str = setting("x500", "A shipped airframe's name, or a path")
    model: str = setting("avoidance", "The collision critic: a shipped model's name, or a path")
    duration_s: float = setting(30.0, "Length of the mission", 0.1, 14_400)
    start_m: Vector = setting((0.0, 0.0, 3.0), "Where the mission starts, in hover", -1e4, 1e4)
    goal_m: Vector | None = setting(None, "Where to fly; left out, it holds start_m", -1e4, 1e4)
    speed_m_s: float = setting(2.0, "Cruise speed", 0.1, 10)
    link: AutopilotLink = setting(AutopilotLink(), "The link to the autopilot")
    obstacles: tuple[Obstacle, ...] = setting((), "Obstacles", most=2000)
    events: tuple[Event, ...] = setting((), "Changes that the controller is told nothing of", most=1000)

    def __post_init__(self) -> None:
        for key, point in (("start_m", self.start_m), ("goal_m", self.goal_m)):
            if point is not None and point[2] < 1:
                raise SettingError(key, f"a height of {point[2]:g} m is below the floor of 1 m (z is up, not down)")

    @property
    def vehicles(self) -> tuple[str, ...]:
        return ("quad",)


@dataclass(frozen=True, kw_only=True)
class Leader:
    roll_deg: Literal["random", "external"] | tuple[tuple[float, float], ...] = setting(
        "random", "random; [[t_s, deg], ...], each held, positive to the right; or external, for a plane that PX4 flies"
    )
    airspeed_m_s: float = setting(15.0, "Its airspeed", 2, 100)
    shares_command: bool = setting(True, "Whether it broadcasts its roll command")

    def __post_init__(self) -> None:
        if isinstance(self.roll_deg, str):
            return
        if any(earlier[0] >= later[0] for earlier, later in pairwise(self.roll_deg)):
            raise SettingError("roll_deg", "the times must rise")
        if any(abs(roll) > MAX_ROLL_DEG for _, roll in self.roll_deg):
            raise SettingError("roll_deg", f"followers cannot keep up with more than {MAX_ROLL_DEG:g} degrees")


Start = Literal["join", "hold", "wide", "spaced"]


@dataclass(frozen=True, kw_only=True)
class FormationScenario(_Scenario):
    kind: Literal["formation"] = setting("formation", "The kind of scenario")
    vehicle: str = setting("rc_cessna", "A shipped airframe's name, or a path")
    model: str = setting("formation", "The Q-network: a shipped model's name, or a path")
    duration_s: float = setting(60.0, "Length of the mission", 0.1, 14_400)
    followers: int = setting(2, "How many followers", 1, 32)
    start: Start = setting("join", "Where simulate puts the followers; the nodes take off and gather instead")
    band_m: tuple[float, float] = setting((40.0, 60.0), "Horizontal distance to keep from the leader", 10, 500)
    height_m: float = setting(50.0, "The leader's height", 45, 2000)
    layer_m: float = setting(15.0, "Follower k flies k layers above the leader", 12, 100)
    leader: Leader = setting(Leader(), "How the leader flies")
    link: RadioLink = setting(RadioLink(), "The radio between aircraft")

    def __post_init__(self) -> None:
        if self.band_m[0] >= self.band_m[1]:
            raise SettingError("band_m", "the inner distance must be less than the outer")

    @property
    def vehicles(self) -> tuple[str, ...]:
        return ("leader", *(f"follower_{number}" for number in range(1, self.followers + 1)))


Scenario = QuadrotorScenario | FormationScenario
SCENARIO_KINDS: dict[str, type[Scenario]] = {"quadrotor": QuadrotorScenario, "formation": FormationScenario}
