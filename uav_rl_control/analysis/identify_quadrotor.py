"""Fits a quadrotor's hover thrust, torque scales, lags and delay to an ordinary flight log."""

from itertools import product

import numpy as np
from scipy import signal

from uav_rl_control.analysis.identify import Entries, Entry, Fit, Log, fit
from uav_rl_control.analysis.model import Series
from uav_rl_control.attitude.pace import GYRO_LAG_S
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, UP, Array, Indices, Mask, dot
from uav_rl_control.geometry.rotations import attitude_error, body_up, inverse, rotate
from uav_rl_control.settings.identify import IdentifySettings
from uav_rl_control.settings.schema import InputError

_STEP_S, _STALE_S, _EDGE_S = 0.004, 0.1, 0.5
_SHORTEST_S, _LONGEST_S = 5.0, 120.0  # of a longer flight, the liveliest seconds are fitted
_BAND = signal.butter(2, [0.7, 8.0], "bandpass", fs=1 / _STEP_S, output="sos")
_SLOW = signal.butter(2, 1.0, fs=1 / _STEP_S, output="sos")
_DELAYS, _LAGS_S = range(4), np.geomspace(0.006, 0.2, 26)  # in steps, and seconds
_LEAST_MOTION_RAD_S2 = (1.0, 1.0, 0.15)
_JUMP, _MOST_JUMPS, _PULSE_STEPS = 3.0, 40, 750  # a jump is this many times the usual step
_PROMPT_STEPS = np.arange(-25, 150, 10)
_SATURATED = 0.5  # of PX4's torque
_REMEDY = "log a flight with brisk stick steps of 10° or more in roll, pitch and yaw"
_AXES = ("roll", "pitch", "yaw")
_NEEDED = {
    "command/torque": "vehicle_torque_setpoint",
    "command/thrust": "vehicle_thrust_setpoint",
    "estimate/rate": "vehicle_angular_velocity",
    "estimate/attitude": "vehicle_attitude",
    "estimate/velocity": "vehicle_local_position",
}


def _lagged(values: Array, lag_s: float) -> Array:
    share = _STEP_S / (2 * lag_s + _STEP_S)
    return signal.lfilter([share, share], [1, 2 * share - 1], values, axis=0)


def _banded(values: Array) -> Array:
    """Wind and trim lie below this band, and vibration above it."""
    return signal.sosfiltfilt(_BAND, np.nan_to_num(values), axis=0)


class _Flight:
    """The time in the air, on an even grid."""

    def __init__(self, log: Log) -> None:
        signals = log.vehicle.signals
        if missing := [topic for name, topic in _NEEDED.items() if name not in signals]:
            raise InputError(f"has no {' or '.join(missing)}; log with PX4's default SDLOG_PROFILE")
        stamps_s = signals["estimate/rate"].time_s
        stamps_s = stamps_s[log.vehicle.flying(stamps_s)]
        self.time_s = (np.unique(stamps_s // 1)[:, None] + np.arange(0.0, 1.0, _STEP_S)).ravel()
        self._refuse_if_short(len(self.time_s))
        self.torque, self.thrust, self.rate, self.attitude, self.velocity = (
            self.take(signals[name]) for name in _NEEDED
        )
        parts = self.torque, self.thrust, self.rate, self.attitude, self.velocity
        good = np.isfinite(np.hstack(parts)).all(axis=1) & log.vehicle.flying(self.time_s) & (self.thrust[:, 0] > 0.05)
        good &= (np.diff(self.time_s, prepend=-np.inf) < 2 * _STEP_S) & (np.abs(self.torque) < _SATURATED).all(axis=1)
        self.usable = signal.oaconvolve(good * 1.0, np.ones(size := round(2 * _EDGE_S / _STEP_S)), "same") > size - 0.5
        self._refuse_if_short(int(self.usable.sum()))
        self.acceleration = _banded(np.gradient(self.rate, _STEP_S, axis=0))

    @staticmethod
    def _refuse_if_short(steps: int) -> None:
        if steps * _STEP_S < _SHORTEST_S:
            raise InputError(
                f"has {steps * _STEP_S:.1f} s of usable flight, and {_SHORTEST_S:g} s are needed; {_REMEDY}"
            )

    def take(self, series: Series) -> Array:
        return series.at(self.time_s, _STALE_S + 2 * float(np.median(np.diff(series.time_s, prepend=series.time_s[0]))))

    def liveliest(self, axes: slice) -> Mask:
        power = (dot(self.acceleration[:, axes], self.acceleration[:, axes]) * self.usable).reshape(
            -1, round(1 / _STEP_S)
        )
        seconds = power.sum(axis=1)
        least = max(np.sort(seconds)[::-1][: round(_LONGEST_S)][-1], 0.02 * seconds.max())
        return self.usable & np.repeat(seconds >= least, power.shape[1])


def _hover(flight: _Flight, exponent: float) -> tuple[float, float]:
    """Each moment's thrust, scaled to what would have lifted just the weight. Returns it, and its spread."""
    specific = np.gradient(flight.velocity, _STEP_S, axis=0) + GRAVITY_M_S2 * UP
    lift = dot(specific, body_up(flight.attitude)) / GRAVITY_M_S2
    force, lift = signal.sosfiltfilt(_SLOW, np.nan_to_num([flight.thrust[:, 0] ** exponent, lift]))[:, flight.usable]
    low, middle, high = np.percentile(np.maximum(force / np.maximum(lift, 0.1), 0.0) ** (1 / exponent), [16, 50, 84])
    return middle, (high - low) / 2 / middle


def _jumps(flight: _Flight, logged: Series, axis: int) -> Indices:
    """Where the torque stepped. It is logged at 50 Hz, so the impulse that it gave in that sample is left free."""
    steps = np.abs(np.diff(np.nan_to_num(logged.values[:, axis])))
    moments = np.searchsorted(flight.time_s, 0.5 * (logged.time_s[1:] + logged.time_s[:-1])).clip(
        max=len(flight.time_s) - 1
    )
    steps = steps * flight.liveliest(slice(axis, axis + 1))[moments]
    largest = np.argsort(-steps)[:_MOST_JUMPS]
    return moments[largest[steps[largest] > _JUMP * np.sqrt(steps @ steps / max(np.count_nonzero(steps), 1))]]


def _asked(flight: _Flight, log: Log) -> Array | None:
    """The turn that the pilot asked for. Torque also answers gusts, and that part would make it look weaker."""
    if (setpoints := log.vehicle.signals.get("setpoint/attitude")) is None or len(setpoints.time_s) < 2:
        return None
    turns = attitude_error(setpoints.values[:-1], setpoints.values[1:])
    asked = flight.take(Series(setpoints.time_s[1:], np.cumsum(turns, axis=0)))
    covered = np.isfinite(asked[flight.liveliest(slice(2))]).mean() > 0.9
    return _banded(np.gradient(asked, axis=0)) if covered else None


def _torque_fits(flight: _Flight, torque: Array, logged: Series, asked: Array | None) -> tuple[list[Fit], float, float]:
    """Each axis's fit at the lag and dead time that suit roll and pitch best."""
    rows = [np.flatnonzero(flight.liveliest(slice(axis, axis + 1))) for axis in range(3)]
    jumps = [_jumps(flight, logged, axis) for axis in range(3)]
    # Feedback opposes these, so left out they would make the torque look weaker: gyroscopic terms and rotor drag.
    rate, airflow = flight.rate, rotate(inverse(flight.attitude), flight.velocity)
    passive = _banded(np.stack([np.roll(rate, 1, axis=1) * np.roll(rate, 2, axis=1), airflow[:, [1, 0, 2]]], axis=-1))
    pulse = _banded(signal.unit_impulse(2 * _PULSE_STEPS + 1, "mid"))

    def fitted(axis: int, delay: int, lag_s: float, *others: int, prompted: bool = False) -> Fit:
        lagged, earlier = _lagged(torque, lag_s), rows[axis] - delay
        pulses = _lagged(pulse, lag_s)[
            (earlier - jumps[axis][:, None]).clip(-_PULSE_STEPS, _PULSE_STEPS) + _PULSE_STEPS
        ]
        # Rotors that speed up also twist the body, so yaw answers the torque's slope too.
        slope = [np.gradient(lagged[:, 2])[earlier]] * (axis == 2)
        causes = [*lagged[earlier].T[[axis, *others]], *slope, *pulses, *passive[rows[axis], axis].T]
        prompts = (
            asked[:, axis].take(earlier[:, None] - _PROMPT_STEPS, mode="clip")
            if prompted and asked is not None
            else None
        )
        return fit(flight.acceleration[rows[axis], axis], causes, prompts)

    delay, lag_s = max(
        product(_DELAYS, _LAGS_S), key=lambda timing: sum(fitted(axis, *timing).explained for axis in range(2))
    )
    yaw = fitted(2, delay, lag_s, 0)
    roll, pitch = fitted(0, delay, lag_s, *[2] * yaw.sound, prompted=True), fitted(1, delay, lag_s, prompted=True)
    return [roll, pitch, yaw], delay * _STEP_S, lag_s


def _rate_lag(flight: _Flight, log: Log, motor_lag_s: float) -> Entries:
    """Only where PX4's rate loop flew."""
    if (setpoints := log.vehicle.signals.get("setpoint/rate")) is None:
        return {}
    error = flight.take(setpoints) - flight.rate
    rows = flight.liveliest(slice(2)) & np.isfinite(error).all(axis=1)
    if rows.sum() * _STEP_S < _SHORTEST_S / 2:
        return {}
    cause = _lagged(_banded(error), motor_lag_s / 2 + GYRO_LAG_S)
    fits = [fit(flight.acceleration[rows, axis], [cause[rows, axis]]) for axis in range(2)]
    quality = "; ".join(
        f"{name} {1 / each.gains[0]:.3f} s, {each}" for name, each in zip(_AXES, fits, strict=False) if each.sound
    )
    return (
        {"rate_lag_s": Entry(1 / np.mean([each.gains[0] for each in fits]), quality)}
        if all(each.sound for each in fits)
        else {}
    )


def identify_quadrotor(log: Log, settings: IdentifySettings) -> Entries:
    flight = _Flight(log)
    exponent = 2 - float(np.clip(log.parameters.get("THR_MDL_FAC", 0.0), 0.0, 1.0))
    hover, spread = _hover(flight, exponent)
    fits, dead_s, lag_s = _torque_fits(
        flight,
        _banded(flight.torque * (flight.thrust / hover) ** (exponent - 1)),
        log.vehicle.signals["command/torque"],
        _asked(flight, log),
    )
    moved = [np.std(flight.acceleration[flight.liveliest(slice(axis, axis + 1)), axis]) for axis in range(3)]
    sound = [each.sound and moved[axis] >= _LEAST_MOTION_RAD_S2[axis] for axis, each in enumerate(fits)]
    for axis in range(2):
        if not sound[axis]:
            measured = f"{moved[axis]:.2f} rad/s² rms; its fit is {fits[axis]}"
            raise InputError(f"too little motion in {_AXES[axis]} that the torque explains ({measured}); {_REMEDY}")

    scales, qualities = (
        [each.gains[0] for each in fits],
        [f"{name} {each}" for name, each in zip(_AXES, fits, strict=True)],
    )
    if not sound[2]:
        scales[2], qualities[2] = np.mean(scales[:2]) / 8, "yaw assumed: it moved too little"
    source = Entry("identified") if sound[2] else Entry("estimated", "torque needs a log with steps in yaw too")
    mass_kg, radius_m = settings.mass_kg or 1.5, settings.radius_m or 0.5
    arm_m = radius_m / 2
    return {
        "kind": Entry("quadrotor"),
        "name": Entry(settings.name),
        "source": Entry("simulator", "the log is a simulator's") if log.simulated else source,
        "hover_thrust": Entry(hover, f"±{spread:.0%} over {flight.usable.sum() * _STEP_S:.0f} s"),
        "torque_scale_rad_s2": Entry(scales, "; ".join(qualities)),
        **({"yaw_to_roll_rad_s2": Entry(fits[0].gains[1], "from the fit of roll")} if sound[2] else {}),
        "motor_lag_s": Entry(lag_s, "from the fits of roll and pitch"),
        "delay_s": Entry(
            max(dead_s - GYRO_LAG_S, 0.0) + 1e-3 * settings.link_ms,
            f"{1e3 * dead_s:.0f} ms on board, less the gyro's filter, and {settings.link_ms:g} ms given for the link",
        ),
        **_rate_lag(flight, log, lag_s),
        "thrust_exponent": Entry(exponent, "from THR_MDL_FAC"),
        "radius_m": Entry(
            radius_m, "given" if settings.radius_m else "assumed: obstacle clearance is measured from it"
        ),
        "mass_kg": Entry(mass_kg, "given" if settings.mass_kg else "assumed: only the built-in simulator reads it"),
        "arm_m": Entry(arm_m, "assumed, for the built-in simulator"),
        "inertia_kg_m2": Entry(
            0.38 * mass_kg * arm_m**2 * np.array([1, 1, 1.8]), "assumed: flight uses only their ratios"
        ),
    }
