"""The paper's equations as printed, for comparison in simulation only."""

from dataclasses import dataclass

import numpy as np

from uav_rl_control.attitude.law import AttitudeLaw
from uav_rl_control.attitude.rbf import blank, features, output
from uav_rl_control.attitude.reference import Reference
from uav_rl_control.geometry.arrays import Array, wrap
from uav_rl_control.geometry.rotations import to_euler
from uav_rl_control.settings.airframe import Quadrotor

# Within Theorem 1's conditions, for 9 nodes.
_DISCOUNT, _CRITIC_RATE, _ACTOR_RATE = 0.85, 0.1, 0.05


class AsPrinted(AttitudeLaw):
    """Eq. 30 adds angles and rates to give N m. The paper has no gains; these are per unit of inertia."""

    @dataclass(frozen=True)
    class Gains:
        attitude_per_s2: float = 120.0  # c1
        rate_per_s: float = 18.0  # c2

    def _start(self, airframe: Quadrotor, zeros: Array) -> None:
        self._inertia = np.array(airframe.inertia_kg_m2)
        self._critic = self._first = self._second = self._first_basis = blank(zeros)
        self._start_rad: Array | None = None

    @property
    def _networks(self) -> tuple[Array, ...]:
        return self._critic, self._first, self._second

    def _steer(
        self, attitude: Array, rate_rad_s: Array, slope_rad_s2: Array, reference: Reference, dt_s: float, step_s: Array
    ) -> tuple[Array, Array]:
        angles, wanted = (np.stack(to_euler(each), axis=-1) for each in (attitude, reference.attitude))
        if self._start_rad is None:
            self._start_rad = wanted * [0, 0, 1]  # the paper starts with no yaw
        angles, wanted = np.broadcast_arrays(wrap(angles - self._start_rad), wrap(wanted - self._start_rad))
        state_basis, first_basis = features((angles, rate_rad_s), (angles, wanted))
        learning = (step_s > 0) & (not self.frozen)

        earlier, self.utility = self.utility, output(self._critic, state_basis)
        bellman = _DISCOUNT * self.utility - earlier + self.too_near[..., None]  # Eq. 10 and 13
        self._critic = self._critic - learning * _CRITIC_RATE * state_basis * bellman  # Eq. 14
        self._first = self._first - learning * self._descent(self._first, self._first_basis)  # Eq. 25
        self._second = self._second - learning * self._descent(self._second, state_basis)  # Eq. 33
        self._first_basis, self.rate_actor_rad_s = first_basis, output(self._first, first_basis)

        virtual = self.rate_actor_rad_s + wanted + self.drive.preview_s * reference.rate_rad_s  # Eq. 21
        feedback = self.gains.attitude_per_s2 * (angles - wanted) + self.gains.rate_per_s * (rate_rad_s - virtual)
        torque_n_m = output(self._second, state_basis) + virtual - self._inertia * feedback  # Eq. 30
        return torque_n_m / self._inertia, self.rate_error_rad_s

    def _descent(self, weights: Array, basis: Array) -> Array:
        return _ACTOR_RATE * basis * (output(weights, basis) + self.utility)
