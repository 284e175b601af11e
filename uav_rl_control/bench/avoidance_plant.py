"""The 6-DOF x500 under the real attitude controller, as a plant for the avoidance benchmarks."""

import numpy as np

from uav_rl_control.attitude.pace import Output
from uav_rl_control.flight.lookout import vehicle_of
from uav_rl_control.flight.quadrotor_control import POSITION_LOOP_S, QuadrotorControl
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.environment import Wind
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.scenario import Event, Payload
from uav_rl_control.sim.rig import Rig

_WIND = Wind(mean_m_s=(6.0, 0.0, 0.0), gust_m_s=1.5)  # the routes point every way
_PAYLOAD = Event(at_s=2.0, payload=Payload(mass_kg=0.3, offset_m=(0.10, 0.06, 0.0)))


class FullVehicle:
    """With burdened=True it flies in wind, and takes on a payload that it is not told of."""

    def __init__(self, output: Output, position_m: Array, rng: np.random.Generator, burdened: bool = False) -> None:
        airframe = load_mission("hover").airframe
        self._rig = Rig(airframe, output, position_m, rng, wind=_WIND if burdened else Wind())
        self.state, self.dt_s = self._rig.measure(), POSITION_LOOP_S
        self._control = QuadrotorControl(airframe, output, self.state, airborne=True)
        self.vehicle = vehicle_of(airframe, output, self._control.pace, self._control.response_s)
        self._flying = np.ones(len(position_m), dtype=bool)
        self._unloaded_samples = round(_PAYLOAD.at_s / self.dt_s) if burdened else -1

    @property
    def disturbance_m_s2(self) -> Array:
        return self._control.thrust_loop.disturbance_m_s2

    def advance(self, acceleration_m_s2: Array) -> None:
        self._unloaded_samples -= 1
        if self._unloaded_samples == 0:
            self._rig.model.apply(_PAYLOAD)
        rig, flying = self._rig, self._flying
        for _ in range(round(self.dt_s / rig.dt_s)):
            rig.advance(*self._control.advance(self.state, acceleration_m_s2, rig.dt_s, flying, flying))
            self.state = rig.measure()
