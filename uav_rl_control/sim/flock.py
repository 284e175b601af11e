"""Thousands of formations at once, on the paper's level kinematics (Eq. 1).

Arrays run by aircraft, the leader first, and then by episode. A step is one decision, and its ten ticks are
computed together: roll and airspeed in closed form, heading and position as running sums.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from uav_rl_control.formation.actions import AIRSPEED_SLEW_M_S2, Command, response_s, slewed_m_s
from uav_rl_control.formation.episodes import draw_starts, random_roll_rad
from uav_rl_control.formation.paper import ROLL_LIMIT_RAD
from uav_rl_control.formation.state import DECISION_S, Aircraft, Relative, relative, turn_rate_rad_s
from uav_rl_control.formation.tracks import Own, Track, Vectors, direction
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.formation import Start
from uav_rl_control.sim.conditions import Conditions

EPISODE_STEPS, TICKS = 60, 10
TICK_S = DECISION_S / TICKS
_TIMES_S = TICK_S * np.arange(TICKS + 1)[:, None, None]
_NOISE = np.array([np.radians(1.0), 0.5])[:, None, None]
_CRUISE_CHANGE_M_S = 1.5
_TRAPEZOID = (0.5 * TICK_S * (np.tri(TICKS + 1, k=-1) + np.tri(TICKS + 1) * (np.arange(TICKS + 1) > 0))).astype("f4")


def _integral(rates: Array) -> Array:
    return (_TRAPEZOID @ rates.reshape(TICKS + 1, -1)).reshape(rates.shape)


def _settling(conditions: Conditions, time_s: Array) -> tuple[Array, Array, Array]:
    """What is left of a unit roll error, the roll from a unit rate, and what is left of that rate."""
    frequency, damping = conditions.roll_frequency_rad_s, conditions.roll_damping
    spread = np.sqrt(damping**2 - 1 + 1e-9j)
    slow, fast = frequency * (spread - damping), frequency * (-spread - damping)
    a, b = (np.exp(pole * np.maximum(time_s, 0.0)) / (slow - fast) for pole in (slow, fast))
    return (slow * b - fast * a).real, (a - b).real, (slow * a - fast * b).real


class Flock:
    def __init__(
        self,
        conditions: Conditions,
        rng: np.random.Generator,
        starts: Sequence[Start],
        shape: tuple[int, int],
        middle_m: float,
    ) -> None:
        """shape is the number of followers and of episodes."""
        self.conditions, self._rng, (followers, episodes) = conditions, rng, shape
        zeros = np.zeros((1 + followers, episodes))
        self.position_m, self.yaw_rad = zeros + 0j, zeros.copy()
        self.position_m[1:], self.yaw_rad[1:] = draw_starts(rng, starts, followers, episodes, middle_m)
        self._wind_m_s = conditions.wind_m_s * direction(rng.uniform(-np.pi, np.pi, episodes))
        self._reading, self._tracking = 1 + conditions.airspeed_bias * rng.uniform(-1, 1, (2, *zeros.shape))
        self._tracking = (1 + self._tracking) / 2 / self._reading
        self._reading[0] = self._tracking[0] = 1.0
        self.airspeed_m_s = zeros + conditions.cruise_m_s
        self._cruise_m_s, self._setpoint_m_s = self.airspeed_m_s[0], self.airspeed_m_s[1:]
        self.roll_rad = self._roll_rate = self._held_rad = zeros
        self.command_rad, self._gust_m_s = zeros.copy(), np.zeros((2, *zeros.shape))
        self.command_rad[0] = self._leaders_next()

        # A follower answers a shared command as it arrives. Otherwise it decides at no particular moment.
        lead_s = zeros.copy()
        lead_s[0] = np.where(conditions.shares_command, conditions.link_delay_s, rng.random(episodes))
        self._announced = _TIMES_S[1:] > DECISION_S - lead_s - TICK_S / 2
        begins_s = conditions.roll_delay_s - lead_s
        left, kicked, rate_left = _settling(conditions, _TIMES_S + zeros[:1])
        now, later = (_settling(conditions, _TIMES_S - np.maximum(begins_s + wait, 0.0)) for wait in (0, DECISION_S))
        # The weights of the roll, its rate, and the last, present and next commands. The last row gives the end's rate.
        stiffness = conditions.roll_frequency_rad_s**2
        rolls = (left, kicked, now[0] - left, later[0] - now[0], 1 - later[0])
        rates = (-kicked, rate_left / stiffness, kicked - now[1], now[1] - later[1], later[1])
        rows = [np.concatenate([roll, stiffness * rate[-1:]]) + zeros for roll, rate in zip(rolls, rates, strict=True)]
        self._weights = np.array(rows, "f4")
        self._unsettled = np.exp(-_TIMES_S / (conditions.airspeed_lag_s * conditions.airspeed_lag_factor)).astype("f4")
        self._ticks: tuple[Vectors, ...] = ()

    def _leaders_next(self) -> Array:
        conditions, roll = self.conditions, self.command_rad[0]
        luck, anywhere = self._rng.random((2, len(roll)))
        stepped = np.where(luck < conditions.restlessness, random_roll_rad(self._rng, roll), roll)
        return np.where(1 - luck < conditions.abruptness, ROLL_LIMIT_RAD * (2 * anywhere - 1), stepped)

    def step(self, command: Command) -> None:
        """Single precision within the second, since its trigonometry is several times faster."""
        conditions, present = self.conditions, self.command_rad
        present[1:] = command.roll_rad
        following = present.copy()
        following[0] = self._leaders_next()
        causes = np.array([self.roll_rad, self._roll_rate, self._held_rad, present, following], "f4")
        rolls = np.einsum("ctae,cae->tae", self._weights, causes)
        roll, self._roll_rate = rolls[:-1], rolls[-1]

        luck = self._rng.standard_normal((4, *present.shape), "f4")
        memory = conditions.gust_memory
        self._gust_m_s = memory * self._gust_m_s + conditions.gust_m_s * np.sqrt(1 - memory**2) * luck[:2]
        turn_noise, wanted = conditions.noise * _NOISE * luck[2:]
        if np.any(conditions.abruptness):
            when, by = self._rng.random((2, present.shape[1]))
            changed = conditions.cruise_m_s + _CRUISE_CHANGE_M_S * (2 * by - 1)
            self._cruise_m_s = np.where(when < conditions.abruptness, changed, self._cruise_m_s)
        wanted[0] += self._cruise_m_s
        wanted[1:] += self._slew(command.airspeed_m_s) * self._tracking[1:]
        airspeed = wanted.astype("f4") + (self.airspeed_m_s - wanted).astype("f4") * self._unsettled
        yaw = self.yaw_rad.astype("f4") + _integral(turn_rate_rad_s(roll, airspeed) + turn_noise.astype("f4"))
        east, north = airspeed * np.cos(yaw), airspeed * np.sin(yaw)
        travel = _integral(east), _integral(north)

        self._ticks = self.position_m, *travel, east, north, roll, present, following
        self.position_m = self.position_m + travel[0][-1] + 1j * travel[1][-1] + DECISION_S * self._drift_m_s(1.0)
        self.yaw_rad, self.roll_rad, self.airspeed_m_s = np.array([yaw[-1], roll[-1], airspeed[-1]], float)
        self._held_rad, self.command_rad = present, following.copy()

    def _slew(self, airspeed_m_s: Array) -> Array:
        """The setpoint's mean over the step."""
        if not np.any(self.conditions.slewed):
            return airspeed_m_s
        before, self._setpoint_m_s = self._setpoint_m_s, slewed_m_s(self._setpoint_m_s, airspeed_m_s, DECISION_S)
        change = self._setpoint_m_s - before
        ramping = np.abs(change) / (AIRSPEED_SLEW_M_S2 * DECISION_S)
        return np.where(self.conditions.slewed, before + change * (1 - ramping / 2), airspeed_m_s)

    def _drift_m_s(self, gust_share: ArrayLike) -> Vectors:
        return self._wind_m_s + np.multiply(gust_share, self._gust_m_s[0] + 1j * self._gust_m_s[1])

    def path_m(self, aircraft: slice = slice(None)) -> Vectors:
        """Positions at each tick of the last step."""
        began, east, north = (each[..., aircraft, :] for each in self._ticks[:3])
        return began + (east[1:] + 1j * north[1:]) + _TIMES_S[1:] * self._drift_m_s(1.0)[aircraft]

    def ticks(self, aircraft: slice) -> tuple[Vectors, Vectors, Array, Array]:
        """What each would have broadcast at each tick of the last step: position, velocity, roll and command."""
        east, north, roll, present, following = (each[..., aircraft, :] for each in self._ticks[3:])
        velocity = east[1:] + 1j * north[1:] + self._drift_m_s(self.conditions.gust_memory > 0)[aircraft]
        return self.path_m(aircraft), velocity, roll[1:], np.where(self._announced[:, aircraft], following, present)

    @property
    def truth(self) -> Relative:
        columns: tuple[Vectors, ...] = (
            self.position_m.real,
            self.position_m.imag,
            self.yaw_rad,
            self.roll_rad,
            self.airspeed_m_s,
        )
        leader, followers = (Aircraft(*(each[rows] for each in columns)) for rows in (0, slice(1, None)))
        return relative(leader, followers, self.command_rad[0])

    @property
    def offset_m(self) -> Vectors:
        return self.position_m[1:] - self.position_m[0]

    def measure(self) -> Own:
        """Every aircraft as it knows itself, all at one height."""
        conditions, air, zeros = self.conditions, self.airspeed_m_s * direction(self.yaw_rad), 0 * self.yaw_rad
        velocity = air + self._drift_m_s(conditions.gust_memory > 0)
        track = Track(self.position_m, velocity, self.roll_rad, self.command_rad, *[zeros] * 5)
        pending = zeros.copy()
        pending[1:] = conditions.slewed * (self._setpoint_m_s - (self.airspeed_m_s * self._reading)[1:])
        lag_s = response_s(conditions.airspeed_lag_s, conditions.slewed)
        return Own(track, air * self._reading, zeros + conditions.roll_limit_rad, zeros + lag_s, pending)


def of_followers(everyone: Own) -> Own:
    return Own(Track(*(each[1:] for each in everyone.track)), *(each[1:] for each in everyone[1:]))
