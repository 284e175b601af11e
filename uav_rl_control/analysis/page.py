"""The report's page, which holds everything it needs. Text from a log reaches it only through `escape` or JSON."""

import json
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from string import Template

from uav_rl_control.analysis.charts import Json, Panel, colour, trace
from uav_rl_control.analysis.figures import FIGURES, Figures
from uav_rl_control.analysis.metrics import Summary, headline
from uav_rl_control.analysis.model import FlightRecord
from uav_rl_control.analysis.plots import subjects, timed_panels
from uav_rl_control.analysis.scenes import scene_panels
from uav_rl_control.analysis.signals import SECTIONS
from uav_rl_control.analysis.stages import fallback_spans, stages

_POINTS_ON_PAGE, _POINTS_IN_LINE = 270_000, 8000  # eleven bytes each, beside plotly's own 5 MB
_MOST_SHADES, _MOST_ROWS, _OPEN_OF_A_KIND, _LONGEST_TEXT = 150, 1000, 3, 400
_FALLBACK = "#f3a6a6"
_SHADES = {"disarmed": "#e4e6e9", "offboard": "#ffffff", "offboard: mission": "#ffffff"}
_MORE_SHADES = ("#dcebfa", "#e2f3dc", "#fdf0cf", "#ebe1f6", "#d8f2f0", "#fbe3d3", "#f7e0ee", "#eeeedc")


def _text(text: object) -> str:
    return escape(str(text)[:_LONGEST_TEXT])


def _row(cells: Iterable[str], tag: str = "td", kind: str = "") -> str:
    return f'<tr class="{kind}">{"".join(f"<{tag}>{cell}</{tag}>" for cell in cells)}</tr>'


def _table(rows: Iterable[str], kind: str = "") -> str:
    return f'<div class="scroll"><table class="{kind}">{"".join(rows)}</table></div>'


def _time(time_s: float, duration_s: float = 0.0) -> str:
    span = f'data-from="{time_s:.3f}" data-to="{time_s + duration_s:.3f}"'
    return f'<button {span} title="Zoom to it">{round(time_s, 1) + 0:.1f} s</button>'


def _about(record: FlightRecord) -> str:
    if not record.briefings:
        return record.source
    briefing, mission = record.briefing, record.briefing.mission
    where = f"Simulator: {briefing.simulator}, seed {mission.scenario.seed}" if briefing.simulator else "Not simulated"
    return f"{mission.airframe.name} under {mission.controller}. {where}. {record.source}"


def _findings(summary: Summary, most: int) -> str:
    """The gravest first. Notes, and the repeats of a warning, are folded away."""
    named, counts = len(summary["vehicles"]) > 1, dict[str, int]()
    shown, folded = list[str](), list[str]()
    for each in sorted(summary["findings"], key=lambda each: ("problem", "warning", "note").index(each["level"]))[
        :most
    ]:
        counts[each["kind"]] = counts.get(each["kind"], 0) + 1
        text = f"{each['vehicle']}: " * bool(named and each["vehicle"]) + each["text"]
        lasting = f", for {each['duration_s']:.2f} s" * (each["duration_s"] > 0)
        cells = _time(each["time_s"], each["duration_s"]), f"<b>{_text(each['kind'])}</b>", _text(text) + lasting
        routine = each["level"] == "note" and each["kind"] in ("message", "injected")
        (folded if routine or counts[each["kind"]] > _OPEN_OF_A_KIND else shown).append(_row(cells, kind=each["level"]))
    shown += (_row(("", "<b>reading</b>", _text(note)), kind="warning") for note in summary["notes"][:most])
    for each in summary.get("alignment", ()):
        error = (
            "the logs do not show how far those clocks differ"
            if each["error_s"] is None
            else f"to within {1e3 * each['error_s']:.0f} ms"
        )
        text = f"{each['log']} was moved by {each['offset_s']:+.3f} s, aligned by {each['by']}: {error}"
        shown.append(_row(("", "<b>alignment</b>", _text(text)), kind="warning" if each["error_s"] is None else "note"))
    nothing = "<p class=quiet>Nothing went wrong that the log shows.</p>"
    unchecked = f"<p class=quiet>Not checked, for lack of topics: {', '.join(summary['unchecked'])}.</p>"
    more = f"<details><summary>{len(folded)} more</summary>{_table(folded, 'findings')}</details>" * bool(folded)
    return (_table(shown, "findings") if shown else nothing) + more + unchecked * bool(summary["unchecked"])


def _figures(columns: list[tuple[str, Figures]], ratios: Json | None = None) -> str:
    """A row for each figure. Those of the time in fallback have rows of their own."""
    rows = [_row(("", *(name for name, _ in columns)), "th")] * (len(columns) > 1)
    for suffix, tables in (
        ("", [each for _, each in columns]),
        (", in fallback", [each.get("in_fallback", {}) for _, each in columns]),
    ):
        for key, (name, form, _) in FIGURES.items():
            cells = ["–" if each.get(key) is None else form.format(each[key]) for each in tables]
            if ratios and not suffix:
                for index, ratio in list(enumerate(ratios.get(key, ())))[1:]:
                    cells[index] += "" if ratio is None else f" <i>×{ratio:.2f}</i>"
            if set(cells) != {"–"}:
                rows.append(_row((name + suffix, *cells)))
    states = [each.get("state") or each["vehicles"][0]["state"] for _, each in columns]
    rows.append(_row(("Poses are", *("true" if each == "truth" else "estimates" for each in states))))
    half = len(rows) if len(columns) > 1 else (len(rows) + 1) // 2
    return f"<div class=halves>{_table(rows[:half], 'figures')}{_table(rows[half:], 'figures')}</div>"


def _verdict(summary: Summary, name: str = "") -> str:
    outcome = "failed" if not summary["passed"] else "warned" if summary["warnings"] else "passed"
    return f'<p class="verdict {outcome}">{name}{escape(headline(summary))}</p>'


def _side_by_side(parts: dict[str, str]) -> str:
    columns = "".join(f"<div><h2>{title}</h2>{body}</div>" for title, body in parts.items())
    return f"<div class=opening>{columns}</div>"


def _shading(record: FlightRecord) -> tuple[list[Json], str]:
    """Of the first vehicle's modes, and of any vehicle's time in fallback; and their key."""
    spans = stages(record.vehicles[0], record.span_s)
    spans = sorted(sorted(spans, key=lambda each: each.start_s - each.end_s)[:_MOST_SHADES])
    labels = list(dict.fromkeys(each.label for each in spans))
    others = [each for each in labels if each not in _SHADES]
    colours = {each: _SHADES.get(each) or _MORE_SHADES[others.index(each) % len(_MORE_SHADES)] for each in labels}
    shades = [{"x0": start_s, "x1": end_s, "fillcolor": colours[name]} for start_s, end_s, name in spans]
    if fallback := [span for each in record.vehicles for span in fallback_spans(each, record.span_s[1])]:
        colours["fallback"] = _FALLBACK
        shades += (
            {"x0": start_s, "x1": end_s, "y0": 0.95, "fillcolor": _FALLBACK}
            for start_s, end_s in fallback[:_MOST_SHADES]
        )
    key = "".join(
        f'<span class=key><i style="background:{shade}"></i>{_text(name)}</span>' for name, shade in colours.items()
    )
    return shades, key or "<span class=quiet>Flight modes are not shaded: needs vehicle_status.</span>"


def _sections(panels: list[Panel], missing: list[tuple[str, str]], sections: tuple[str, ...]) -> Iterator[str]:
    for section in sections:
        figures = "".join(
            f"<figure><figcaption><b>{_text(panel.title)}</b> <small>{_text(panel.basis)}</small>"
            f'<button class=widen title="Wider or narrower">⤢</button></figcaption>'
            f'<div class="plot {"timed" if panel.lines else "tall"}" id="plot{index}"></div></figure>'
            for index, panel in enumerate(panels)
            if panel.section == section
        )
        absent = "; ".join([_text(text) for where, text in missing if where == section][:50])
        if figures or absent:
            yield (
                f"<h2>{section}</h2>"
                + f"<p class='quiet missing'>Not drawn. {absent[:1].upper()}{absent[1:]}.</p>" * bool(absent)
            )
            yield f'<div class="{"scenes" if section == "Path" else "plots"}">{figures}</div>'


def _timeline(record: FlightRecord) -> str:
    told = sorted(
        (time_s, order, each.name, str(status))
        for each in record.vehicles
        for order, (time_s, status) in enumerate(each.statuses)
    )
    rows = [_row((_time(time_s), _text(name), _text(text))) for time_s, _, name, text in told[:_MOST_ROWS]]
    details = f"<details{' open' * (len(rows) < 16)}><summary>{len(rows)} statuses</summary>{_table(rows)}</details>"
    return f"<h2>What the pilots said</h2>{details}" * bool(rows)


def _page(title: str, about: str, opening: str, records: list[FlightRecord], sections: tuple[str, ...]) -> str:
    from plotly.offline import get_plotlyjs  # a ROS install has no plotly, and is told so by the launch

    everyone, first, alone = subjects(records), records[0], len(records) == 1
    timed, missing = timed_panels(everyone)
    scenes = scene_panels(everyone)
    missing += [("Path", "Needs vehicle_local_position or vehicle_odometry")] * (not scenes)
    panels = [each for each in scenes + timed if each.section in sections]
    most = min(_POINTS_IN_LINE, max(_POINTS_ON_PAGE // max(sum(len(each.lines) for each in panels), 1), 10))
    shades, key = _shading(first)
    data = {
        "span": [min(each.span_s[0] for each in records), max(each.span_s[1] for each in records)],
        "axis": "mission time (s)" if all(each.mission_began for each in records) else "time (s)",
        "shades": shades,
        "several": len(everyone) > 1,
        "panels": [
            {"traces": each.traces or [trace(line, most) for line in each.lines], "layout": each.layout}
            for each in panels
        ],
    }
    return Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        title=_text(title),
        about=_text(about),
        opening=opening,
        key=key if alone else f"<span class=quiet>Modes of {_text(first.name)}:</span>{key}",
        sections="".join(_sections(panels, missing, sections)) + _timeline(first) * alone,
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
    )


def flight_page(record: FlightRecord, summary: Summary) -> str:
    figures = _figures([(_text(each["name"]), each) for each in summary["vehicles"]])
    opening = _verdict(summary) + _side_by_side({"Findings": _findings(summary, _MOST_ROWS), "Figures": figures})
    merged = f", merged with {len(record.alignment)} more" * bool(record.alignment)
    return _page(summary.get("scenario", record.name) + merged, _about(record), opening, [record], SECTIONS)


def comparison_page(records: list[FlightRecord], summary: Summary) -> str:
    names = [f'<span style="color:{colour(index)}">■</span> {_text(each.name)}' for index, each in enumerate(records)]
    flights = list(zip(names, summary["flights"], strict=True))
    found = "".join(
        f"<h3>{name} <small>{_text(_about(record))}</small></h3>{_findings(each, _MOST_ROWS // len(records))}"
        for record, (name, each) in zip(records, flights, strict=True)
    )
    opening = "".join(_verdict(each, f"<b>{name}</b> ") for name, each in flights) + _side_by_side(
        {"Figures, and their ratio to the first flight's": _figures(flights, summary["ratios"]), "Findings": found}
    )
    about = "Each flight's time counts from its mission's beginning, or else from its first state"
    return _page(f"{len(records)} flights compared", about, opening, records, SECTIONS)


def replay_page(name: str, recorded: FlightRecord, replayed: FlightRecord, outcome: list[str]) -> str:
    opening = "".join(f"<p>{_text(line)}</p>" for line in outcome)
    return _page(f"{name}, replayed", _about(recorded), opening, [recorded, replayed], ("Commands", "Learning"))
