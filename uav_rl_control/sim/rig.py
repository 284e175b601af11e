"""Many quadrotors at once behind PX4's link, with no messages: for benchmarks and tuning."""

import math
from collections import deque

import numpy as np
from numba import njit
from numba.extending import register_jitable

from uav_rl_control.attitude.pace import Output
from uav_rl_control.geometry.arrays import Array, unit
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.environment import Wind
from uav_rl_control.settings.scenario import AutopilotLink
from uav_rl_control.sim import dynamics
from uav_rl_control.sim.quadrotor import ATTITUDE_NOISE_RAD, QuadrotorModel
from uav_rl_control.sim.wind import Air

_TICK_S = 0.004  # the stand-in's, which the gyro's noise is stated for

for _part in dynamics.PARTS:
    register_jitable(error_model="numpy", forceinline=True)(_part)
_fly_all = njit(cache=True, error_model="numpy")(dynamics.fly_all)


class Rig:
    """measure(), then advance() with the answer, once a sample. The truth is model.state.

    draws is the batch's last axes, if the noise and the weather are to repeat along the others.
    """

    def __init__(
        self,
        airframe: Quadrotor,
        output: Output,
        position_m: Array,
        rng: np.random.Generator,
        link: AutopilotLink = AutopilotLink(),
        wind: Wind = Wind(),
        draws: tuple[int, ...] | None = None,
    ) -> None:
        batch = position_m.shape[:-1]
        self.model, self.dt_s = QuadrotorModel(airframe, position_m, hovering=True), 1 / link.rate_hz
        self._by_rates, self._rng, self._draws = output == "rates", rng, batch if draws is None else draws
        self.air, self.twist_n_m = Air(wind, rng, self._draws), np.zeros((*self._draws, 3))
        # A command that is older still holds for the first part of each sample.
        samples, older_s = divmod(link.delay_ms * 1e-3 + 1e-9, self.dt_s)
        spans_s = np.array([older_s, self.dt_s - older_s])
        counts = np.ceil(spans_s / _TICK_S - 1e-3).astype(int)
        self._steps_s, self._ages = np.repeat(spans_s / np.maximum(counts, 1), counts), np.repeat([0, 1], counts)
        self._noise_rad_s = airframe.gyro_noise_rad_s * np.sqrt(_TICK_S / self._steps_s)[:, None, None]
        hover = np.zeros((*batch, 4))
        hover[..., 0] = airframe.hover_thrust
        self._orders = deque([hover] * (int(samples) + 2), maxlen=int(samples) + 2)

    def measure(self) -> State:
        position, velocity, attitude, _ = self.model.state
        noise = self._rng.normal(0.0, ATTITUDE_NOISE_RAD / 2, (*self._draws, 4))
        sensed = State(*map(np.asfortranarray, (position, velocity, attitude + noise, self.model.gyro_rad_s)))
        return sensed._replace(attitude=unit(sensed.attitude))

    def advance(self, thrust: Array, command: Array) -> None:
        model, count = self.model, math.prod(self._draws)
        self._orders.append(np.concatenate([thrust[..., None], command], axis=-1))
        model.rows = model.rows.copy()
        _fly_all(
            model.rows.reshape(-1, dynamics.STATE_SIZE),
            model.bodies.reshape(-1, dynamics.BODY_SIZE),
            np.array([self._orders[age] for age in self._ages]).reshape(len(self._ages), -1, 4),
            self._by_rates,
            self.air.advance(self.dt_s).reshape(count, 3),
            self.twist_n_m.reshape(count, 3),
            self._noise_rad_s * self._rng.standard_normal((len(self._ages), count, 3)),
            self._steps_s,
        )
