"""Formation scenarios."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

from uav_rl_control.settings.environment import Environment
from uav_rl_control.settings.schema import REQUIRED, SettingError, setting

MAX_ROLL_DEG = 20.0


@dataclass(frozen=True, kw_only=True)
class RadioLink:
    rate_hz: float = setting(10.0, "Rate of each aircraft's broadcast", 1, 25)
    delay_ms: float = setting(0.0, "Delay between aircraft", 0, 2000)
    loss: float = setting(0.0, "Share of broadcasts that each receiver misses", 0, 0.9)
    burst_s: float = setting(0.0, "Mean length of a run of losses; with 0, each is on its own", 0, 60)
    cut: tuple[tuple[int, int], ...] = setting(
        (), "[[sender, receiver], ...] that never get through; 0 is the leader", 0, 32, most=1056
    )


@dataclass(frozen=True, kw_only=True)
class Leader:
    roll_deg: Literal["random", "external"] | tuple[tuple[float, float], ...] = setting(
        "random", "random; [[t_s, deg], ...], each held, positive to the right; or external, for a plane that PX4 flies"
    )
    airspeed_m_s: float = setting(0.0, "Its airspeed; 0 is the airframe's trim", 0, 100)
    shares_command: bool = setting(True, "Whether it broadcasts its roll command")

    def __post_init__(self) -> None:
        if isinstance(self.roll_deg, str):
            return
        if any(earlier[0] >= later[0] for earlier, later in pairwise(self.roll_deg)):
            raise SettingError("roll_deg", "the times must rise")
        if any(abs(roll) > MAX_ROLL_DEG for _, roll in self.roll_deg):
            raise SettingError("roll_deg", f"followers cannot keep up with more than {MAX_ROLL_DEG:g} degrees")


Start = Literal["join", "hold", "wide", "spaced"]
Shape = Literal["ring", "line", "v"]
SHAPES: tuple[Shape, ...] = get_args(Shape)


@dataclass(frozen=True, kw_only=True)
class Order:
    at_s: float = setting(REQUIRED, "Mission time at which it is carried out", 0)
    shape: Shape | None = setting(None, "The formation changes to this shape")
    leave: int | None = setting(None, "This follower leaves, and loiters", 1, 32)
    rejoin: int | None = setting(None, "This follower rejoins", 1, 32)

    def __post_init__(self) -> None:
        if not (self.shape or self.leave or self.rejoin):
            raise SettingError("", "an order needs shape, leave or rejoin")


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
    layer_m: float = setting(15.0, "Follower k flies k layers above the leader; reported errors widen them", 12, 100)
    shape: Shape = setting("ring", "ring, around the leader; line, abreast of it; or v, behind it")
    spacing_m: float = setting(25.0, "Least distance between slots", 20, 200)
    orders: tuple[Order, ...] = setting((), "Changes of shape and of membership, as the services make them", most=1000)
    leader: Leader = setting(Leader(), "How the leader flies")
    link: RadioLink = setting(RadioLink(), "The radio between aircraft")

    def __post_init__(self) -> None:
        if self.band_m[0] >= self.band_m[1]:
            raise SettingError("band_m", "the inner distance must be less than the outer")
        named = {
            "orders": [number or 0 for order in self.orders for number in (order.leave, order.rejoin)],
            "link.cut": [number for pair in self.link.cut for number in pair],
        }
        for key, numbers in named.items():
            if max(numbers, default=0) > self.followers:
                raise SettingError(key, f"there is no follower {max(numbers)}, only {self.followers}")

    @property
    def vehicles(self) -> tuple[str, ...]:
        return ("leader", *(f"follower_{number}" for number in range(1, self.followers + 1)))
