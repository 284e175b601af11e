"""Writes report.html, summary.json and, of a simulated flight, truth.csv."""

import json
from pathlib import Path

import numpy as np

from uav_rl_control.analysis.metrics import Summary, compare, headline, summarise
from uav_rl_control.analysis.model import FlightRecord, told_apart
from uav_rl_control.analysis.page import comparison_page, flight_page
from uav_rl_control.settings.files import blaming


def say(text: str) -> None:
    """A log's text must not drive the terminal."""
    print("".join(each if each.isprintable() else "?" for each in text), flush=True)


def announce(record: FlightRecord, out: Path) -> int:
    """Write the files, say how the flight went and where its report is, and return the exit status."""
    summary = summarise(record)
    write_page(out, flight_page(record, summary), summary)
    if record.vehicles[0].true:
        with blaming(out):
            _write_truth(record, out / "truth.csv")
    say(f"{summary.get('scenario', record.name)}: {headline(summary)}")
    cuts = [each["text"] for each in summary["findings"] if each["kind"] == "cut" and summary["passed"]]
    for note in cuts + summary["notes"]:
        say(f"  {note}")
    say(f"Report: {out / 'report.html'}")
    return int(not summary["passed"])


def announce_comparison(records: list[FlightRecord], out: Path) -> None:
    summary = compare([record.name for record in told_apart(records)], list(map(summarise, records)))
    write_page(out, comparison_page(records, summary), summary)
    for each in summary["flights"]:
        say(f"{each['log']}: {headline(each)}")
    say(f"Report: {out / 'report.html'}")


def write_page(out: Path, page: str, summary: Summary) -> None:
    with blaming(out):
        (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
        (out / "report.html").write_text(page, encoding="utf-8", errors="replace")


def _write_truth(record: FlightRecord, path: Path) -> None:
    vehicles = [each for each in record.vehicles if each.true]
    form = "".join(f"%.3f,{each.name},%.4f,%.4f,%.4f,%.6f,%.6f,%.6f,%.6f\n" for each in vehicles)
    rows = np.column_stack([part for each in vehicles for part in (record.time_s, each.position_m, each.attitude)])
    with path.open("w", newline="\n") as file:
        file.write("t_s,vehicle,east_m,north_m,up_m,qw,qx,qy,qz\n")
        file.writelines(form % tuple(row.tolist()) for row in rows)
