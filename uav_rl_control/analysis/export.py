"""A flight record as tables: a file for each signal, and one of everything that was said and found."""

import re
from pathlib import Path

import pyarrow
import pyarrow.csv
import pyarrow.parquet

from uav_rl_control.analysis.findings import findings
from uav_rl_control.analysis.model import Event, FlightRecord, Level
from uav_rl_control.analysis.signals import meaning

_SUFFIXES = str.maketrans({"/": "_", "²": "2"})


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:80] or "unnamed"


def inert(text: str, form: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, even a quoted one."""
    text = text.encode(errors="replace").decode()
    return f"'{text}" if form == "csv" and text.lstrip().startswith(("=", "+", "-", "@")) else text


def _write(columns: dict[str, object], path: Path) -> None:
    with path.open("wb") as file:
        (pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table)(pyarrow.table(columns), file)


def export(record: FlightRecord, out: Path, form: str) -> int:
    """form is csv or parquet. Returns how many signals there were."""
    (out / "signals").mkdir()
    index: dict[str, tuple[str, str]] = {}
    for vehicle in record.vehicles:
        for name, (time_s, values) in vehicle.signals.items():
            about, file = meaning(name), f"{_slug(vehicle.name)}.{_slug(name)}".lower()
            file = f"signals/{file}{f'.{len(index)}' * (f'signals/{file}.{form}' in index)}.{form}"
            index[file] = vehicle.name, name
            names = (
                _slug(f"{column} {about.unit(number).translate(_SUFFIXES)}")
                for number, column in enumerate(about.columns)
            )
            columns = {
                each: pyarrow.array(column, from_pandas=True) for each, column in zip(names, values.T, strict=False)
            }
            _write({"t_s": time_s, **columns}, out / file)
    events = findings(record) + [
        Event(time_s, Level.NOTE, "status", str(status), each.name)
        for each in record.vehicles
        for time_s, status in each.statuses
    ]
    events += (Event(record.span_s[0], Level.WARNING, "reading", note) for note in record.notes)
    events += [Event(record.span_s[1], Level.WARNING, "cut", "the log is cut short here")] * (not record.whole)
    events.sort(key=lambda event: event.time_s)

    def texts(values: list[str]) -> object:
        return pyarrow.array([inert(each, form) for each in values], pyarrow.string())

    described = {
        "vehicle": texts([each[0] for each in index.values()]),
        "signal": texts([each[1] for each in index.values()]),
    }
    _write({**described, "file": list(index)}, out / f"signals.{form}")
    told = {key: texts([getattr(each, key) for each in events]) for key in ("vehicle", "kind", "text")}
    times = {"t_s": [each.time_s for each in events], "duration_s": [each.duration_s for each in events]}
    _write({**times, "level": texts([each.level.name.lower() for each in events]), **told}, out / f"events.{form}")
    return len(index)
