"""The panels over time. One vehicle gets a line for each axis; several vehicles or flights get a line each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uav_rl_control.analysis.charts import ALERT, GOOD, Json, Line, Panel, colour
from uav_rl_control.analysis.findings import separation_limit_m
from uav_rl_control.analysis.model import FlightRecord, Series, Vehicle
from uav_rl_control.analysis.signals import LISTED, meaning, quantity

_SETPOINT = "#444"
_SENSED = "avoidance/clearance_risk_correction"
_MOST_UNLISTED = 24
# A formation's page keeps to what tells its aircraft apart.
_NOT_FOR_PLANES = ("rate", "velocity", "control/attitude_error", "control/position_error", "command/")


class Subject(NamedTuple):
    label: str
    colour: str
    record: FlightRecord
    vehicle: Vehicle


def subjects(records: list[FlightRecord]) -> list[Subject]:
    """In a comparison each flight has a colour, and otherwise each vehicle."""
    if len(records) == 1:
        return [Subject(each.name, colour(index), records[0], each) for index, each in enumerate(records[0].vehicles)]
    return [
        Subject(record.name + f": {each.name}" * (len(record.vehicles) > 1), colour(index), record, each)
        for index, record in enumerate(records)
        for each in record.vehicles
    ]


def basis(vehicles: list[Vehicle]) -> str:
    return " and ".join(dict.fromkeys("simulator's truth" if each.true else "estimate" for each in vehicles))


def _formation(everyone: list[Subject]) -> bool:
    return len(everyone[0].record.vehicles) > 1 and all(each.vehicle.kind == "plane" for each in everyone)


def _source(vehicle: Vehicle, name: str) -> str | None:
    return name if name in vehicle.signals else vehicle.best(name)


def _limits(name: str, record: FlightRecord) -> Json:
    def across(low: float, high: float, **style: object) -> list[Json]:
        return [{"xref": "paper", "x0": 0, "x1": 1, "y0": low, "y1": high, "layer": "below", **style}]

    if name == "relative/distance" and (scenario := record.scenario("formation")):
        band = across(*scenario.band_m, type="rect", fillcolor=GOOD, opacity=0.15, line={"width": 0})
        return {"shapes": band, "yaxis": {"rangemode": "tozero"}}
    if name == "relative/separation":
        limit = across(*[separation_limit_m(record)] * 2, type="line", line={"color": ALERT, "width": 1})
        return {"shapes": limit, "yaxis": {"rangemode": "tozero"}}
    return {"yaxis": {"rangemode": "tozero"}} if name.startswith(("timing/", "avoidance/", "truth/clearance")) else {}


def _panels(name: str, shown: list[Subject], alone: bool) -> Iterator[Panel]:
    about, sources = meaning(name), [str(_source(each.vehicle, name)) for each in shown]
    signals = [each.vehicle.signals[source] for each, source in zip(shown, sources, strict=True)]
    columns = range(min(len(about.columns), max(each.values.shape[1] for each in signals)))
    origins = {"truth": "simulator's truth", "shared": "estimate", "estimate": "estimate"}
    told = " and ".join(dict.fromkeys(origins.get(source.partition("/")[0], "") for source in sources))
    if name.startswith("relative/"):
        told = basis([each.vehicle for each in shown])
    elif name.endswith("_error"):
        told = "estimate less setpoint"

    def part(series: Series, column: int) -> Series:
        values = series.values[:, column : column + 1]
        if about.unit(column) == "rad" and len(
            wraps := np.flatnonzero(np.abs(np.diff(values[:, 0])) > 1.5 * np.pi) + 1
        ):
            series = Series(np.insert(series.time_s, wraps, series.time_s[wraps]), np.insert(values, wraps, np.nan, 0))
            values = series.values
        return Series(series.time_s, about.shown(column)[1] * values)

    def panel(title: str, column: int, lines: list[Line]) -> Panel:
        unit = f" ({about.shown(column)[0]})" if about.unit(column) else ""
        title = title if "/" in title else title[:1].upper() + title[1:]
        # The paper shows a formation by its distances, headings and rolls.
        section = "Formation" if (name, column) == ("euler", 0) and _formation(shown) else about.section
        return Panel(section, title + unit, told, lines, layout=_limits(name, shown[0].record))

    if alone and name == "truth/clearance" and (sensed := shown[0].vehicle.signals.get(_SENSED)):
        yield panel(
            about.title, 0, [Line("true", colour(0), signals[0]), Line("sensed", _SETPOINT, part(sensed, 0), True)]
        )
        return
    if alone and not about.apart:
        yield panel(
            about.title, 0, [Line(about.columns[each], colour(each), part(signals[0], each)) for each in columns]
        )
        return
    for column in columns:
        lines = [
            Line((told or about.columns[column]) if alone else each.label, each.colour, part(signal, column))
            for each, signal in zip(shown, signals, strict=True)
            if column < signal.values.shape[1]
        ]
        if alone and (setpoint := shown[0].vehicle.signals.get(f"setpoint/{name}")):
            lines.append(Line("setpoint", _SETPOINT, part(setpoint, column), dotted=True))
        if (name, column) == (_SENSED, 0) and alone and shown[0].vehicle.true:
            continue  # it is drawn with the true clearance
        title = f"{about.columns[column]} {about.title}".strip() if about.apart else about.title
        if lines := [each for each in lines if np.isfinite(each.series.values).any()]:
            yield panel(title + f": {about.columns[column]}" * (len(columns) > 1 and not about.apart), column, lines)


def timed_panels(everyone: list[Subject]) -> tuple[list[Panel], list[tuple[str, str]]]:
    """The panels, and by section what is not drawn and why."""
    present = dict.fromkeys(quantity(name) for each in everyone for name in each.vehicle.signals)
    unlisted = [name for name in present if name not in LISTED]
    planes = _formation(everyone)
    panels: list[Panel] = []
    missing = [(meaning(name).section, f"{name}: only `uav-rl export` has it") for name in unlisted[_MOST_UNLISTED:]]
    for name in (*LISTED, *unlisted[:_MOST_UNLISTED]):
        about, shown = meaning(name), [each for each in everyone if _source(each.vehicle, name)]
        if not about.section or (planes and name.startswith(_NOT_FOR_PLANES)):
            continue
        title = {"euler": "Attitude", "position": "Position", "rate": "Body rates"}.get(name, about.title)
        if about.section == "Learning" and shown and not any(each.vehicle.signals[name].values.any() for each in shown):
            missing.append((about.section, f"{title or name}: zero throughout"))
        elif (
            name == _SENSED
            and shown
            and not any(np.nan_to_num(each.vehicle.signals[name].values[:, 1:]).any() for each in shown)
        ):
            missing.append((about.section, "no obstacle came near"))
        elif shown:
            panels += _panels(name, shown, len(everyone) == 1)
        elif about.needs:
            missing.append((about.section, f"{title}: needs {about.needs}"))
    if not any(meaning(name).section == "Learning" for name in present) and not planes:
        missing.append(("Learning", "the log has no learning/ topics"))
    return panels, missing
