"""Writes a flight's report.html, summary.json and truth.csv."""

import json
from html import escape
from pathlib import Path
from string import Template

import numpy as np
from plotly.offline import get_plotlyjs

from uav_rl_control.analysis.metrics import Summary, headline, summarise
from uav_rl_control.analysis.plots import panels
from uav_rl_control.analysis.record import FlightRecord

_CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetViews"]]}


def announce(record: FlightRecord, out: Path) -> int:
    """Write the files, say how the flight went and where its report is, and return the exit status."""
    summary = summarise(record)
    (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    (out / "truth.csv").write_text(_truth(record), newline="\n")
    (out / "report.html").write_text(_page(record, summary), encoding="utf-8")
    print(f"{summary['scenario']}: {headline(summary)}\nReport: {out / 'report.html'}", flush=True)
    return int(not summary["passed"])


def _truth(record: FlightRecord) -> str:
    poses = {vehicle.name: np.hstack([vehicle.position_m, vehicle.attitude]).tolist() for vehicle in record.vehicles}
    rows = (
        "{:.3f},{},{:.4f},{:.4f},{:.4f},{:.6f},{:.6f},{:.6f},{:.6f}\n".format(time_s, name, *pose[index])
        for index, time_s in enumerate(record.time_s.tolist())
        for name, pose in poses.items()
    )
    return "t_s,vehicle,east_m,north_m,up_m,qw,qx,qy,qz\n" + "".join(rows)


def _page(record: FlightRecord, summary: Summary) -> str:
    sections = (
        f'<section class="{"timed" if panel.timed else "tall"}"><h2>{escape(panel.title)}</h2>'
        + panel.figure.to_html(full_html=False, include_plotlyjs=False, div_id=f"plot{index}", config=_CONFIG)
        + "</section>"
        for index, panel in enumerate(panels(record))
    )
    events = sorted(
        (time_s, order, each.name, str(status))
        for each in record.vehicles
        for order, (time_s, status) in enumerate(each.statuses)
    )
    mission = record.briefing.mission
    return Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        title=escape(mission.name),
        about=escape(
            f"{mission.airframe.name} under {mission.controller}, seed {summary['seed']}. "
            f"Simulator: {summary['simulator']} (release {summary['px4_release']}). Grey is outside the mission."
        ),
        outcome="passed" if summary["passed"] else "failed",
        headline=escape(headline(summary)),
        panels="".join(sections),
        timeline="".join(
            f"<tr><td>{time_s:.1f}</td><td>{name}</td><td>{escape(text)}</td></tr>" for time_s, _, name, text in events
        ),
        plotly=get_plotlyjs(),
    )
