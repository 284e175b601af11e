"""Formation scenarios."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from uav_rl_control.settings.environment import Environment
from uav_rl_control.settings.schema import SettingError, setting

MAX_ROLL_DEG = 20.0


@dataclass(frozen=True, kw_only=True)
class RadioLink:
    rate_hz: float = setting(10.0, "Rate of each aircraft's broadcast", 1, 25)
    delay_ms: float = setting(0.0, "Delay between aircraft", 0, 2000)
    loss: float = setting(0.0, "Share of broadcasts that each receiver misses", 0, 0.9)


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
class FormationScenario(Environment):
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
