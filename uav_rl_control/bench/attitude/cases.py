"""The six attitude cases, flown on the rig. A batch is (candidates, flights); every candidate meets the same air."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from uav_rl_control.attitude.classical import OnBoard
from uav_rl_control.attitude.law import AttitudeLaw
from uav_rl_control.attitude.pace import Output
from uav_rl_control.attitude.reference import Reference
from uav_rl_control.attitude.thrust import MAX_THRUST, MIN_THRUST, ThrustCurve
from uav_rl_control.attitude.tracking import eased
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array, clip, dot, norm, rms
from uav_rl_control.geometry.rotations import attitude_error, body_up, from_euler
from uav_rl_control.settings.airframe import Quadrotor, load_airframe
from uav_rl_control.settings.environment import Wind
from uav_rl_control.settings.scenario import AutopilotLink, Event, MotorLoss, Payload
from uav_rl_control.sim.cascade import Cascade
from uav_rl_control.sim.rig import Rig
from uav_rl_control.sim.wind import Air, Gusts

X500 = cast(Quadrotor, load_airframe("x500"))
HEIGHT_M = 5000.0  # a vehicle that flips must not be righted by the ground
_SINES_RAD, _SINES_HZ = np.array([0.15, 0.10, 0.05]), np.array([0.3, 0.7, 1.4])
_EASE_IN_S, _NUDGE_S = 1.0, 1e-3
_GUST_M_S, _TWIST_N_M, _TWIST_S = 3.0, 0.1, 0.3


class Case(NamedTuple):
    event: Event | None = None
    gusty: bool = False
    tracking: bool = False
    inertia_scale: float = 1.0


PAYLOAD = Event(at_s=0, payload=Payload(mass_kg=0.3, offset_m=(0.10, 0.06, 0.0)))
CASES = {
    "payload": Case(PAYLOAD),
    "motor loss": Case(Event(at_s=0, motor_loss=MotorLoss(motor=0, fraction=0.3))),
    "gusts": Case(gusty=True),
    "track": Case(tracking=True),
    "track, inertia x0.5": Case(tracking=True, inertia_scale=0.5),
    "track, inertia x2": Case(tracking=True, inertia_scale=2.0),
}


@dataclass(frozen=True)
class Conditions:
    """airframe is what the controller is told, link what it gets."""

    airframe: Quadrotor
    link: AutopilotLink = dataclasses.field(default_factory=AutopilotLink)
    scored_from_s: float = 2.0
    event_s: float = 4.0
    duration_s: float = 20.0


ON_BOARD = Conditions(X500, AutopilotLink(rate_hz=250, delay_ms=4))


class Px4Cascade(OnBoard):
    """PX4's attitude loop, for a rig that runs at its rate."""

    def advance(self, attitude: Array, rate_rad_s: Array, reference: Reference, *_: Any) -> Array:  # type: ignore[override]
        return Cascade.rate(attitude, reference.attitude)


class Outcome(NamedTuple):
    """Each flight's errors, sample by sample."""

    tilt_rad: Array  # from the reference's tilt
    shake_rad_s2: Array  # roll and pitch acceleration that the reference did not ask for

    @property
    def rmse_deg(self) -> Array:
        return np.degrees(rms(self.tilt_rad))

    @property
    def final_shake_rad_s2(self) -> Array:
        """Over the last third of the flight."""
        return rms(self.shake_rad_s2[-len(self.shake_rad_s2) // 3 :])


class Sines:
    """Roll and pitch, with phases and slightly different frequencies for each flight."""

    def __init__(self, tracking: Array, rng: np.random.Generator) -> None:
        self._sizes_rad = tracking[:, None, None] * _SINES_RAD
        self._rad_s = 2 * np.pi * _SINES_HZ * rng.uniform(0.9, 1.1, (len(tracking), 2, 3))
        self._phases_rad = rng.uniform(0, 2 * np.pi, self._rad_s.shape)

    def attitude(self, times_s: Array) -> Array:
        time_s = times_s[:, None, None, None]
        ease = eased(clip(time_s / _EASE_IN_S - 0.1, 0.0, 1.0))
        angles = (ease * self._sizes_rad * np.sin(self._rad_s * time_s + self._phases_rad)).sum(axis=-1)
        return from_euler(angles[..., 0], angles[..., 1], 0.0)

    def motion(self, times_s: Array) -> tuple[Array, Array, Array]:
        before, now, after = (self.attitude(times_s + nudge_s) for nudge_s in (-_NUDGE_S, 0.0, _NUDGE_S))
        early, late = attitude_error(before, now) / _NUDGE_S, attitude_error(now, after) / _NUDGE_S
        return now, 0.5 * (early + late), (late - early) / _NUDGE_S


def fly(
    build: Callable[[tuple[int, ...], float], AttitudeLaw],
    output: Output,
    cases: Sequence[Case],
    conditions: Conditions,
    seed: Sequence[int],
    candidates: int = 1,
    feed_forward: bool = True,
    lead_s: Array | None = None,
) -> Outcome:
    """build takes the batch and the sample time. lead_s advances each candidate's setpoint."""
    airframe, batch, draws = conditions.airframe, (candidates, len(cases)), (len(cases),)
    noise, weather, shapes = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(3))
    rig = Rig(airframe, output, np.tile([0.0, 0.0, HEIGHT_M], (*batch, 1)), noise, conditions.link, draws=draws)
    gusty = np.array([[case.gusty] for case in cases], dtype=float)
    rig.air, twist = (
        Air(Wind(gust_m_s=_GUST_M_S), weather, draws, gusty),
        Gusts(_TWIST_N_M * gusty, _TWIST_S, weather, draws),
    )

    def befall(event_of: Callable[[Case], Event | None]) -> None:
        for case in set(cases):
            if event := event_of(case):
                rig.model.apply(event, np.broadcast_to([each == case for each in cases], batch))

    befall(lambda case: Event(at_s=0, inertia_scale=case.inertia_scale))
    law, dt_s, curve = build(batch, rig.dt_s), rig.dt_s, ThrustCurve(airframe)
    times_s = np.arange(round(conditions.duration_s / dt_s), dtype=np.float64) * dt_s
    sines = Sines(np.array([case.tracking for case in cases]), shapes)
    wanted, *derivatives = sines.motion(times_s)
    derivatives.append(sines.motion(times_s + law.drive.preview_s)[1])
    derivatives.append(sines.motion(times_s + law.drive.preview_s + 0.5 * dt_s)[2])
    derivatives = [each * feed_forward for each in derivatives]
    told = wanted if lead_s is None else np.stack([sines.attitude(times_s + lead) for lead in lead_s], axis=1)

    learn, lift_m_s2, attitudes, rates = np.ones(batch, dtype=bool), np.full(batch, GRAVITY_M_S2), [], []
    for step, time_s in enumerate(times_s):
        if time_s <= conditions.event_s < time_s + dt_s:
            befall(lambda case: case.event)
        position, velocity, attitude, rate = rig.measure()
        attitudes.append(rig.model.state.attitude)
        rates.append(rig.model.state.rate_rad_s)
        # PX4's default height loop.
        climb_error = HEIGHT_M - position[..., 2] - velocity[..., 2]
        lift_m_s2 = clip(lift_m_s2 + 2 * dt_s * climb_error, 0.0, 2 * GRAVITY_M_S2)
        upright = np.maximum(1 - 2 * dot(attitude[..., 1:3], attitude[..., 1:3]), 0.7)
        thrust = clip(curve.thrust(np.maximum(lift_m_s2 + 4 * climb_error, 1.0) / upright), MIN_THRUST, MAX_THRUST)
        reference = Reference(told[step], *(each[step] for each in derivatives))
        rig.twist_n_m = twist.advance(dt_s)
        rig.advance(thrust, law.advance(attitude, rate, reference, curve.authority(thrust), dt_s, learn))

    scored = times_s >= conditions.scored_from_s
    ups = body_up(np.array(attitudes)[scored]) - body_up(wanted[scored])[:, None]
    asked = sines.motion(times_s + 0.5 * dt_s)[2][:, None]
    shake = (np.diff([*rates, rig.model.state.rate_rad_s], axis=0) / dt_s - asked)[scored][..., :2]
    tilt_rad = 2 * np.arcsin(np.minimum(norm(ups) / 2, 1.0))
    return Outcome(np.nan_to_num(tilt_rad, nan=np.pi), np.nan_to_num(norm(shake), nan=1e3))
