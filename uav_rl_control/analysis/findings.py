"""What happened in a flight that its owner would want to be told, whoever flew it."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uav_rl_control.analysis.model import Event, FlightRecord, Level, Series, Vehicle
from uav_rl_control.analysis.stages import falls_back
from uav_rl_control.flight.status import Phase
from uav_rl_control.formation.layers import MIN_SEPARATION_M
from uav_rl_control.geometry.arrays import Array, Mask
from uav_rl_control.geometry.rotations import tilt_rad
from uav_rl_control.px4.constants import Mode

FILTER_ACTS_M_S2 = 0.1
_HOVERING_SEPARATION_M, _NEAR_OBSTACLE_M = 1.5, 0.3
_STEEP_DEG, _OVER_DEG = 60.0, 90.0
_SATURATED, _SATURATED_S = 0.99, 0.2
_SHORTEST_GAP_S, _GAP_PERIODS, _RADIO_GAP_S = 0.1, 5.0, 2.0
_WINDOW_S, _SLOWEST_HZ, _OSCILLATION_RAD_S, _IN_ONE_TONE = 2.0, 1.0, np.radians(10.0), 0.7
_FEWEST_WINDOWS, _FEWEST_CYCLES = 2, 6  # fewer may be a manoeuvre


def _episodes(series: Series, active: Mask, joined_s: float = 1.0) -> Iterator[tuple[float, float, Series]]:
    """The start and duration of each, and its active rows."""
    rows = series.where(active)
    for start_s, end_s in series.spans(active, joined_s):
        yield (
            start_s,
            end_s - start_s,
            rows.where(slice(np.searchsorted(rows.time_s, start_s), np.searchsorted(rows.time_s, end_s, "right"))),
        )


def _fallbacks(vehicle: Vehicle) -> Iterator[Event]:
    for time_s, status in vehicle.statuses:
        if status.phase is Phase.FAILED:
            yield Event(time_s, Level.PROBLEM, "fallback", status.detail)
        elif falls_back(status) and status.phase is not Phase.HANDING_OVER:
            yield Event(time_s, Level.WARNING, "fallback", status.detail.removeprefix("envelope: "))
        elif "hovering" in status.detail:
            yield Event(time_s, Level.WARNING, "hold", status.detail)


def _saturation(vehicle: Vehicle) -> Iterator[Event]:
    # A plane climbs at full throttle as a matter of course.
    names = {"torque": "the torque command"} | (
        {} if vehicle.kind == "plane" else {"thrust": "the thrust command", "motors": "a motor"}
    )
    for name, what in names.items():
        if series := vehicle.signals.get(f"command/{name}"):
            full = (np.abs(series.values) >= _SATURATED).any(axis=1) & vehicle.flying(series.time_s)
            for start_s, duration_s, _ in _episodes(series, full, _SATURATED_S):
                if duration_s >= _SATURATED_S:
                    yield Event(start_s, Level.WARNING, "saturation", f"{what} was at its limit", duration_s=duration_s)


def _tones(rate: Array, step_s: float) -> tuple[Array, Array]:
    """In each half-overlapping window, the amplitude and frequency of the one tone that dominates it, if one does."""
    size = round(_WINDOW_S / step_s)
    windows, taper = sliding_window_view(rate, size)[:: size // 2], np.hanning(size)
    power = np.abs(np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * taper)) ** 2
    hertz = np.fft.rfftfreq(size, step_s)
    peak = power.argmax(axis=1)
    tone = (power * (np.abs(np.arange(len(hertz)) - peak[:, None]) <= 1)).sum(axis=1)
    dominant = (tone > _IN_ONE_TONE * power.sum(axis=1)) & (hertz[peak] >= _SLOWEST_HZ - 0.1)
    return dominant * np.sqrt(4 * tone / (size * (taper**2).sum())), hertz[peak]


def _oscillation(vehicle: Vehicle) -> Iterator[Event]:
    rate = vehicle.signals.get("estimate/rate")
    if rate is None or (lasts_s := float(np.ptp(rate.time_s))) < 2 * _WINDOW_S:
        return
    # The mean step bounds the grid's size across long gaps.
    step_s = max(float(np.median(np.diff(rate.time_s))), 0.25 * lasts_s / len(rate.time_s), 0.004)
    if step_s > 0.11:
        return
    grid = np.arange(rate.time_s[0], rate.time_s[-1], step_s)
    for axis, values in zip(("roll", "pitch", "yaw"), rate.at(grid).T, strict=True):
        amplitude, hertz = _tones(np.nan_to_num(values), step_s)
        hop_s = round(_WINDOW_S / step_s) // 2 * step_s
        tones = Series(grid[0] + hop_s * (0.5 + np.arange(len(hertz))), np.column_stack([amplitude, hertz]))
        for start_s, duration_s, rows in _episodes(
            tones, (amplitude > _OSCILLATION_RAD_S) & vehicle.flying(tones.time_s), 0.0
        ):
            size, pace = np.degrees(rows.values[:, 0].max()), np.median(rows.values[:, 1])
            if len(rows.time_s) >= _FEWEST_WINDOWS and pace * duration_s >= _FEWEST_CYCLES:
                text = f"it oscillated in {axis} at {pace:.1f} Hz, by up to ±{size:.0f} °/s"
                yield Event(start_s, Level.WARNING, "oscillation", text, duration_s=duration_s)


def _gaps(vehicle: Vehicle, end_s: float) -> Iterator[Event]:
    heard = vehicle.fingerprints.get("heard")
    for series, what, shortest_s in (
        (vehicle.signals.get("timing/state_interval"), "the log has no state from PX4", _SHORTEST_GAP_S),
        (vehicle.signals.get("timing/command_interval"), "the log has no command to PX4", _SHORTEST_GAP_S),
        (
            heard and Series(heard.time_s[1:], np.diff(heard.time_s)[:, None]),
            "it heard no other aircraft",
            _RADIO_GAP_S,
        ),
    ):
        if series and len(series.time_s):
            gaps = series.where(series.values[:, 0] > max(shortest_s, _GAP_PERIODS * np.median(series.values)))
            starts_s = gaps.time_s - gaps.values[:, 0]
            for start_s, gap_s, flying in zip(
                starts_s.tolist(), gaps.values[:, 0].tolist(), vehicle.flying(starts_s), strict=True
            ):
                yield Event(start_s, Level.WARNING if flying else Level.NOTE, "link gap", what, duration_s=gap_s)
    state = vehicle.signals.get("timing/state_interval")
    if state and end_s - state.time_s[-1] > _RADIO_GAP_S and vehicle.flying(state.time_s[-1:])[0]:
        yield Event(
            float(state.time_s[-1]),
            Level.WARNING,
            "link gap",
            "PX4's state ends here, in flight, while the log goes on",
        )


def _tilt(vehicle: Vehicle) -> Iterator[Event]:
    if vehicle.kind == "plane" or not (attitude := vehicle.state("attitude")):
        return
    tilt = Series(attitude.time_s, np.degrees(tilt_rad(attitude.values))[:, None])
    steep = (tilt.values[:, 0] > _STEEP_DEG) & vehicle.flag("px4/armed", tilt.time_s, True)
    if modes := vehicle.signals.get("px4/mode"):
        steep &= modes.held(tilt.time_s)[:, 0] != Mode.ACRO
    for start_s, duration_s, rows in _episodes(tilt, steep):
        most = rows.values.max()
        level = Level.PROBLEM if most > _OVER_DEG else Level.WARNING
        yield Event(
            start_s,
            level,
            "tilt",
            f"it tilted to {'' if vehicle.true else 'an estimated '}{most:.0f}°",
            duration_s=duration_s,
        )


def _least(series: Series, limit: float) -> Iterator[tuple[float, float]]:
    """When and how low, each time that the first column went below the limit."""
    for _, _, rows in _episodes(series, series.values[:, 0] < limit):
        lowest = rows.values[:, 0].argmin()
        yield float(rows.time_s[lowest]), float(rows.values[lowest, 0])


def _near_obstacles(vehicle: Vehicle) -> Iterator[Event]:
    sensed = vehicle.signals.get("avoidance/clearance_risk_correction")
    if clearance := vehicle.signals.get("truth/clearance") or sensed:
        for time_s, least_m in _least(clearance, _NEAR_OBSTACLE_M):
            if least_m < 0 and clearance is not sensed:
                yield Event(time_s, Level.PROBLEM, "near miss", "it touched an obstacle")
            else:
                how = "an estimated " if clearance is sensed else ""
                yield Event(time_s, Level.WARNING, "near miss", f"it came within {how}{least_m:.2f} m of an obstacle")
    if sensed:
        for start_s, duration_s, rows in _episodes(sensed, sensed.values[:, 2] > FILTER_ACTS_M_S2):
            text = f"the barrier filter stepped in, by up to {rows.values[:, 2].max():.1f} m/s²"
            yield Event(start_s, Level.NOTE, "filter", text, duration_s=duration_s)


def separation_limit_m(record: FlightRecord) -> float:
    return MIN_SEPARATION_M if any(each.kind == "plane" for each in record.vehicles) else _HOVERING_SEPARATION_M


def _near_aircraft(record: FlightRecord) -> Iterator[Event]:
    pairs: dict[tuple[float, float], list[Vehicle]] = {}
    for vehicle in record.vehicles:
        if separation := vehicle.signals.get("relative/separation"):
            for closest in _least(separation, separation_limit_m(record)):
                pairs.setdefault(closest, []).append(vehicle)
    for (time_s, least_m), vehicles in pairs.items():
        who = " and ".join([*(each.name for each in vehicles), "another"][:2])
        text = f"{who} came within {'' if vehicles[0].true else 'an estimated '}{least_m:.1f} m"
        yield Event(time_s, Level.PROBLEM, "near miss", text)


def unchecked(record: FlightRecord) -> list[str]:
    """What the log lacks the signals to show."""
    present = {name for each in record.vehicles for name in each.signals}
    needs = {
        "failsafes": {"px4/failsafe"},
        "saturation": {"command/thrust", "command/torque", "command/motors"},
        "oscillation": {"estimate/rate"},
        "tilt": {"estimate/attitude", "truth/attitude"},
    }
    return [what for what, names in needs.items() if not names & present]


def findings(record: FlightRecord) -> list[Event]:
    """In no order."""
    found = [*record.events, *_near_aircraft(record)]
    for vehicle in record.vehicles:
        own = [*vehicle.events, *_gaps(vehicle, record.span_s[1])]
        for look in (_fallbacks, _saturation, _oscillation, _tilt, _near_obstacles):
            own += look(vehicle)
        found += (event._replace(vehicle=vehicle.name) for event in own)
    return found
