"""Fits a plane's roll response, trim, thrust and airspeed lag to an ordinary flight log."""

from pathlib import Path

import numpy as np
from scipy import ndimage, optimize, signal

from uav_rl_control.analysis.identify import Entries, Entry, Log, fit
from uav_rl_control.analysis.model import Series
from uav_rl_control.analysis.ulog import open_ulog
from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array, Mask, rms
from uav_rl_control.settings.airframe import RollResponse
from uav_rl_control.settings.identify import IdentifySettings
from uav_rl_control.settings.schema import InputError

_STEP_S, _SETTLING_S, _SHORTEST_S = 0.02, 2.0, 10.0
_SLOW = signal.butter(2, 0.4, fs=1 / _STEP_S, output="sos")
_LEAST_ROLLING_RAD_S, _LEAST_EXPLAINED = np.radians(3.0), 0.7
_LEAST_SPEED_CHANGE_M_S = 0.5
# What PX4's Gazebo plane shows, for a log that cannot tell.
_LATERAL_DELAY_S, _DRAG_M_S2, _LAG_SHARE = 0.085, 2.9, 0.4
_REMEDY = "log a flight in Altitude or Position mode, with brisk banks of 20° both ways and changes of speed"
_NEEDED = {
    "estimate/euler": "vehicle_attitude",
    "setpoint/euler": "vehicle_attitude_setpoint",
    "command/thrust": "vehicle_thrust_setpoint",
    "estimate/airspeed": "airspeed_validated",
    "estimate/velocity": "vehicle_local_position",
}
_SPEEDS = {
    "stall_airspeed_m_s": "FW_AIRSPD_STALL",
    "min_airspeed_m_s": "FW_AIRSPD_MIN",
    "trim_airspeed_m_s": "FW_AIRSPD_TRIM",
    "max_airspeed_m_s": "FW_AIRSPD_MAX",
}
_TUNING = {"pitch_lag_s": "FW_P_TC", "climb_rate_m_s": "FW_T_CLMB_R_SP", "sink_rate_m_s": "FW_T_SINK_R_SP"}


def _settled(good: Mask) -> Mask:
    return ndimage.minimum_filter1d(good, round(2 * _SETTLING_S / _STEP_S), mode="constant")


def _steady(airspeed_m_s: Array, step_s: float) -> Array:
    """A reading can fall by half for a moment."""
    return ndimage.median_filter(np.nan_to_num(airspeed_m_s), 1 + 2 * round(0.6 / step_s))


def _roll_response(time_s: Array, command: Series, roll_rad: Array, usable: Mask) -> tuple[RollResponse, float, float]:
    """Also the share of the roll rate that it explains, and the rms of that rate. Trim and wind do not bias a rate."""
    # A logged setpoint changed somewhere since the sample before it, so it is interpolated.
    wanted = command.at(time_s)[:, 0]
    rows = usable & _settled(np.isfinite(wanted))
    wanted, rate = np.nan_to_num(wanted), np.gradient(np.nan_to_num(roll_rad), _STEP_S)[rows]

    def missed(response: Array) -> Array:
        frequency, damping, delay_s = response
        lagged = signal.bilinear([frequency**2, 0], [1, 2 * damping * frequency, frequency**2], 1 / _STEP_S)
        return signal.lfilter(*lagged, np.interp(time_s - delay_s, time_s, wanted))[rows] - rate

    if rows.sum() * _STEP_S < _SHORTEST_S:
        return RollResponse(frequency_rad_s=1, damping=1, delay_s=0), 0.0, 0.0
    found = optimize.least_squares(
        missed, [5.0, 1.0, 0.05], bounds=([0.5, 0.2, 0.0], [30.0, 3.0, 0.5]), x_scale=[5, 1, 0.1]
    )
    response = RollResponse(frequency_rad_s=found.x[0], damping=found.x[1], delay_s=round(found.x[2], 3))
    return response, 1 - 2 * found.cost / max(rate @ rate, 1e-12), float(rms(rate))


def _rolls(log: Log, time_s: Array, roll_rad: Array, usable: Mask) -> Entries:
    signals = log.vehicle.signals
    direct, explained, rolling = _roll_response(time_s, signals["setpoint/euler"], roll_rad, usable)
    if rolling < _LEAST_ROLLING_RAD_S or explained < _LEAST_EXPLAINED:
        found = f"{np.degrees(rolling):.1f} °/s rms, {max(explained, 0):.0%} explained"
        raise InputError(f"too little rolling that its setpoint explains ({found}); {_REMEDY}")
    later = vars(direct) | {"delay_s": direct.delay_s + _LATERAL_DELAY_S}
    lateral = Entry(later, "assumed: as by attitude, but later by PX4's lateral controller")
    if "command/roll" in signals:  # in PX4's own modes this is only a feed-forward, and explains little
        response, share, _ = _roll_response(time_s, signals["command/roll"], roll_rad, usable)
        lateral = Entry(response, f"{share:.0%} explained") if share > explained - 0.1 else lateral
    return {"roll_by_attitude": Entry(direct, f"{explained:.0%} explained"), "roll_by_lateral": lateral}


def _trim(flight: Array, usable: Mask, trim_m_s: float) -> Entries:
    """By the models of flight/energy.py. Everything is smoothed alike, so that lags and gusts matter little."""
    roll, pitch, throttle, airspeed, climb = np.nan_to_num(flight)
    airspeed = np.maximum(airspeed, trim_m_s / 2)
    slope, fast, load = climb / airspeed, (airspeed / trim_m_s) ** 2, 1 / np.maximum(np.cos(roll), 0.3)
    raw = np.gradient(airspeed, _STEP_S) + GRAVITY_M_S2 * slope, throttle**2, fast, -pitch - slope, load / fast - 1
    pushed, thrust, fast, attack, lift = signal.sosfiltfilt(_SLOW, raw)[:, usable]

    power = fit(pushed - pushed.mean(), [thrust - thrust.mean(), fast - fast.mean()])
    most, quality = power.gains[0], str(power)
    if not (sound := power.sound and 1 <= most <= 30):
        most, quality = min(_DRAG_M_S2 / max(thrust.mean(), 0.01), 30.0), "assumed: the throttle changed too little"
    drag = most * thrust.mean() - pushed.mean() + sound * power.gains[1] * (fast.mean() - 1)
    wing = fit(attack - attack.mean(), [lift - lift.mean()])
    lift_rad = wing.gains[0] if (told := wing.sound and 0.1 <= np.degrees(wing.gains[0]) <= 12) else 0.0
    level = f"in level flight at the trim speed, from {usable.sum() * _STEP_S:.0f} s"
    return {
        "trim_throttle": Entry(np.sqrt(max(drag, 0.0) / most), level),
        "trim_pitch_deg": Entry(np.degrees(attack.mean() - lift_rad * lift.mean()), level),
        "max_thrust_m_s2": Entry(most, quality),
        **({"lift_angle_deg": Entry(np.degrees(lift_rad), str(wing))} if told else {}),
    }


def _airspeed_lag(path: Path, log: Log) -> Entry:
    """From PX4's energy controller, which logs its slewed setpoint beside the airspeed."""
    assumed = Entry(
        np.clip(_LAG_SHARE * log.parameters.get("FW_T_TAS_TC", 5.0), 0.5, 10),
        "assumed from FW_T_TAS_TC: the airspeed's setpoint changed too little",
    )
    logged: dict[str, Array] = next((each.data for each in open_ulog(path, ["tecs_status"]).data_list), {})
    if not {"true_airspeed_sp", "true_airspeed_filtered"} <= logged.keys() or len(logged["timestamp"]) < 100:
        return assumed
    step_s = max(1e-6 * float(np.median(np.diff(logged["timestamp"].astype(float)))), _STEP_S)
    wanted, flown = (_steady(logged[f"true_airspeed_{key}"], step_s) for key in ("sp", "filtered"))
    rows = ndimage.minimum_filter1d(flown > log.parameters["FW_AIRSPD_MIN"], round(20 / step_s), mode="constant")
    if rows.sum() * step_s < _SHORTEST_S or wanted[rows].std() < _LEAST_SPEED_CHANGE_M_S:
        return assumed

    def explained(lag_s: float) -> float:
        kept = np.exp(-step_s / lag_s)
        lagged = signal.lfilter([1 - kept], [1, -kept], wanted - wanted[0])
        return float(1 - np.var((flown - lagged)[rows]) / max(np.var(flown[rows]), 1e-12))

    lag_s = max(np.geomspace(0.5, 10, 40), key=explained)
    return Entry(lag_s, f"{explained(lag_s):.0%} explained") if explained(lag_s) >= _LEAST_EXPLAINED else assumed


def identify_plane(log: Log, settings: IdentifySettings, path: Path) -> Entries:
    signals, parameters = log.vehicle.signals, log.parameters
    missing = [topic for name, topic in _NEEDED.items() if name not in signals]
    if missing := missing + [name for name in _SPEEDS.values() if name not in parameters]:
        raise InputError(f"has no {' or '.join(missing)}; log with an airspeed sensor and the default SDLOG_PROFILE")
    stamps_s = signals["estimate/euler"].time_s
    time_s = (np.unique(stamps_s // 1)[:, None] + np.arange(0.0, 1.0, _STEP_S)).ravel()
    euler, _, throttle, airspeed, velocity = (signals[name].at(time_s) for name in _NEEDED)
    flight = np.array([*euler.T[:2], throttle[:, 0], _steady(airspeed[:, 0], _STEP_S), velocity[:, 2]])
    good = np.isfinite(flight).all(axis=0) & log.vehicle.flying(time_s) & (flight[3] > parameters["FW_AIRSPD_STALL"])
    usable = _settled(good & (np.diff(time_s, prepend=-np.inf) < 2 * _STEP_S))
    if (seconds := usable.sum() * _STEP_S) < _SHORTEST_S:
        raise InputError(f"has {seconds:.1f} s of usable flight, and {_SHORTEST_S:g} s are needed; {_REMEDY}")
    return {
        "kind": Entry("plane"),
        "name": Entry(settings.name),
        "source": Entry("simulator", "the log is a simulator's") if log.simulated else Entry("identified"),
        **{
            key: Entry(parameters[name], f"from {name}")
            for key, name in (_SPEEDS | _TUNING).items()
            if name in parameters
        },
        **_rolls(log, time_s, flight[0], usable),
        **_trim(flight, usable, parameters["FW_AIRSPD_TRIM"]),
        "airspeed_lag_s": _airspeed_lag(path, log),
    }
