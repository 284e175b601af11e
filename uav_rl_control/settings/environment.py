"""What every kind of scenario has."""

from dataclasses import dataclass

from uav_rl_control.settings.airframe import Vector
from uav_rl_control.settings.schema import setting

ZERO = (0.0, 0.0, 0.0)
MAX_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class Wind:
    mean_m_s: Vector = setting(ZERO, "The air's velocity", -30, 30)
    gust_m_s: float = setting(0.0, "Gusts on each axis, rms, correlated over 1 s", 0, 10)


@dataclass(frozen=True, kw_only=True)
class Environment:
    seed: int = setting(0, "Seeds everything random", 0, MAX_SEED)
    wind: Wind = setting(Wind(), "The wind")
