"""Many leader-follower pairs at once, on the paper's level kinematics (Eq. 1)."""

from collections.abc import Callable

import numpy as np

from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.episodes import draw_starts, random_roll_rad
from uav_rl_control.formation.state import (
    DECISION_S,
    Aircraft,
    Relative,
    outside_band_m,
    relative,
    reward,
    turn_rate_rad_s,
)
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.formation import Start

Policy = Callable[[Relative], Command]
EPISODE_STEPS = 60
_SUBSTEPS = 10
_NOISE = np.array([1.0, 1.0, np.radians(1.0), 0.5])  # east and north m/s, turn rad/s, airspeed m/s; held for a step


class FormationEnv:
    """Row 0 of every array is the leader and row 1 its follower.

    With varied=True each pair has its own airspeed, lags, delay and noise, and its leader may hold a bank for long and
    keep its command to itself. Otherwise all fly the nominal model behind the paper's random leader.
    """

    def __init__(self, plane: Plane, rng: np.random.Generator, pairs: int, start: Start, varied: bool) -> None:
        def draw(nominal: float, low: float, high: float) -> np.ndarray:
            return rng.uniform(low, high, pairs) if varied else np.full(pairs, nominal)

        self._rng, self._response = rng, plane.roll_by_lateral
        self._cruise = draw(plane.trim_airspeed_m_s, plane.min_airspeed_m_s + 2, plane.max_airspeed_m_s - 2)
        self._airspeed_lag_s = draw(5.0, 1.0, 5.0)
        self._delay_s = draw(0.0, 0.0, 0.4)
        self._noise_scale = draw(1.0, 0.2, 1.2)
        self._restlessness = np.minimum(draw(1.0, 0.2, 1.5) ** 3, 1.0)
        self._shares_command = draw(1.0, 0.0, 1.0) > 0.3

        position, heading = draw_starts(rng, start, pairs)
        zeros = np.zeros(pairs)
        self._planes = Aircraft(
            np.array([zeros, position[:, 0]]),
            np.array([zeros, position[:, 1]]),
            np.array([zeros, heading]),
            np.zeros((2, pairs)),
            np.array([self._cruise, self._cruise]),
        )
        self._roll_rate = np.zeros((2, pairs))
        self._leader_command, self._held_roll = random_roll_rad(rng, zeros), zeros

    @property
    def state(self) -> Relative:
        leader, follower = (Aircraft(*rows) for rows in zip(*self._planes, strict=True))
        return relative(leader, follower, np.where(self._shares_command, self._leader_command, np.nan))

    def step(self, command: Command) -> None:
        east, north, yaw, roll, airspeed = self._planes
        noise = self._rng.normal(size=(4, *east.shape)) * _NOISE[:, None, None] * self._noise_scale
        wanted_airspeed = np.array([self._cruise, command.airspeed_m_s]) + noise[3]
        dt, frequency, damping = DECISION_S / _SUBSTEPS, self._response.frequency_rad_s, self._response.damping
        for substep in range(_SUBSTEPS):
            arrived = substep * dt >= self._delay_s
            wanted_roll = np.array([self._leader_command, np.where(arrived, command.roll_rad, self._held_roll)])
            self._roll_rate = (self._roll_rate + dt * frequency**2 * (wanted_roll - roll)) / (
                1 + 2 * damping * frequency * dt
            )
            roll = roll + dt * self._roll_rate
            yaw = yaw + dt * (turn_rate_rad_s(roll, airspeed) + noise[2])
            airspeed = airspeed + dt * (wanted_airspeed - airspeed) / self._airspeed_lag_s
            east = east + dt * (airspeed * np.cos(yaw) + noise[0])
            north = north + dt * (airspeed * np.sin(yaw) + noise[1])
        self._planes, self._held_roll = Aircraft(east, north, yaw, roll, airspeed), command.roll_rad
        changes = self._rng.random(len(self._cruise)) < self._restlessness
        self._leader_command = np.where(changes, random_roll_rad(self._rng, self._leader_command), self._leader_command)


def score(policy: Policy, env: FormationEnv, band_m: tuple[float, float]) -> dict[str, float]:
    """Eq. 7's mean reward for each step, and the share of the last 30 s in the band."""
    rewards, inside = [], []
    for _ in range(EPISODE_STEPS):
        env.step(policy(env.state))
        rewards.append(reward(env.state, band_m))
        inside.append(outside_band_m(env.state.distance_m, band_m) == 0)
    return {"reward": float(np.mean(rewards)), "in_band": float(np.mean(inside[-30:]))}
