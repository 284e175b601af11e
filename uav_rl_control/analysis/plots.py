"""The report's figures."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from uav_rl_control.analysis.metrics import (
    MIN_SEPARATION_M,
    clearance_m,
    mission_window,
    relative_to_leader,
    separation_m,
)
from uav_rl_control.analysis.record import FlightRecord, Series
from uav_rl_control.avoidance.obstacles import CYLINDER, SPHERE, Field
from uav_rl_control.geometry.arrays import Array, Indices
from uav_rl_control.geometry.rotations import to_euler

_COLOURS = qualitative.D3
_BUCKETS = 1500
_MOST_SOLIDS = 300
_AXES, _WORLD = ("roll", "pitch", "yaw"), ("east", "north", "up")
_DEG = 180 / np.pi
# Signal: title, the names of its three parts, and a scale.
_QUADROTOR_SIGNALS = {
    "control/position_error": ("Estimated position less the target (m)", _WORLD, 1.0),
    "control/attitude_error": ("Estimated attitude error (°)", _AXES, _DEG),
    "learning/critic": ("Critic: long-term utility", _AXES, 1.0),
    "learning/rate_actor": ("First actor: rate correction (°/s)", _AXES, _DEG),
    "learning/acceleration_actor": ("Second actor: learned acceleration (rad/s²)", _AXES, 1.0),
    "learning/weight_norms": ("Weight norms", ("critic", "first actor", "second actor"), 1.0),
    "learning/disturbance": ("Learned force over mass (m/s²)", _WORLD, 1.0),
    "avoidance/clearance_risk_correction": ("Avoidance", ("", "critic's risk", "barrier's correction (m/s²)"), 1.0),
}


class Panel(NamedTuple):
    title: str
    figure: Any
    timed: bool = True


def _peaks(values: Array) -> Indices:
    """Indices of a few thousand samples that keep every peak."""
    size = len(values) // _BUCKETS + 1
    buckets = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    picks = np.array([buckets.argmin(axis=1), buckets.argmax(axis=1)]) + size * np.arange(len(buckets))
    return np.unique(np.minimum(picks, len(values) - 1))


def _figure(height: int, **layout: object) -> Any:
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    margin = {"l": 50, "r": 10, "t": 30, "b": 35}
    return go.Figure(
        layout={"template": "plotly_white", "height": height, "margin": margin, "legend": legend, **layout}
    )


def _lines(record: FlightRecord, title: str, lines: dict[str, Series], first_colour: int = 0) -> Panel:
    span = [float(record.time_s[0]), float(record.time_s[-1])]
    figure = _figure(240, xaxis={"title": {"text": "mission time (s)", "standoff": 0}, "range": span}, showlegend=True)
    for index, (name, (time_s, values)) in enumerate(lines.items(), first_colour):
        kept = _peaks(values)
        line = {"width": 1.4, "color": _COLOURS[index % len(_COLOURS)]}
        figure.add_scatter(x=time_s[kept].astype("f4"), y=values[kept].astype("f4"), name=name, mode="lines", line=line)
    first_s, last_s = np.clip(mission_window(record), span[0], span[1])
    for outside in ((span[0], first_s), (last_s, span[1])):
        figure.add_vrect(*outside, fillcolor="#888", opacity=0.1, line_width=0)
    return Panel(title, figure)


def _solid(shape: float, position: Array, radius: float, height: float) -> Any:
    angle = np.linspace(0, 2 * np.pi, 25)
    if shape == SPHERE:
        radii, heights = radius * np.sin(angle[::2] / 2), -radius * np.cos(angle[::2] / 2)
    else:
        radii, heights = radius * np.array([0, 1, shape == CYLINDER, 0]), height * np.array([0, 0, 1, 1])
    return go.Surface(
        x=position[0] + np.outer(radii, np.cos(angle)),
        y=position[1] + np.outer(radii, np.sin(angle)),
        z=position[2] + np.outer(heights, np.ones_like(angle)),
        colorscale=[[0, "#c9a27e"], [1, "#c9a27e"]],
        showscale=False,
        hoverinfo="skip",
    )


def _thinned(points: Array) -> Array:
    return points[:: len(points) // (2 * _BUCKETS) + 1].astype("f4").T


def _quadrotor_path(record: FlightRecord, clearance: Array | None) -> Panel:
    scenario, path = record.briefing.mission.scenario, record.vehicles[0].position_m
    titles = {f"{axis}axis": {"title": {"text": f"{name} (m)"}} for axis, name in zip("xyz", _WORLD, strict=True)}
    aspect = "data" if scenario.obstacles else "cube"
    figure = _figure(
        510,
        scene={
            **titles,
            "aspectmode": aspect,
            "camera": {"eye": {"x": 1.1, "y": -1.7, "z": 1.2}, "center": {"z": -0.3}},
        },
    )
    field = Field(scenario.obstacles)
    if clearance is not None:
        obstacles, closest = field.at(0.0), clearance.argmin()
        obstacles.position_m[field.moving] = record.moving_obstacles_m[closest]
        nearness = np.min([obstacles.surface(point)[0] for point in path[:: len(path) // 200 + 1]], axis=0)
        for index in np.argsort(nearness)[:_MOST_SOLIDS]:
            figure.add_trace(_solid(*(column[index] for column in obstacles[:2] + obstacles[3:])))
        for trail in record.moving_obstacles_m.transpose(1, 0, 2)[:10]:
            x, y, z = _thinned(trail)
            figure.add_scatter3d(
                x=x, y=y, z=z, mode="lines", line={"color": "#8c6d4f", "dash": "dot"}, showlegend=False
            )
    x, y, z = _thinned(path)
    figure.add_scatter3d(x=x, y=y, z=z, mode="lines", name="quad", line={"width": 6, "color": _COLOURS[0]})
    for name, point, colour in (("start", scenario.start_m, _COLOURS[2]), ("goal", scenario.goal_m, _COLOURS[3])):
        if point:
            figure.add_scatter3d(
                x=point[:1], y=point[1:2], z=point[2:], mode="markers", name=name, marker={"size": 5, "color": colour}
            )
    moving = ", with moving obstacles at the closest approach" if len(field.moving) else ""
    return Panel(f"True path{moving}", figure, timed=False)


def _quadrotor(record: FlightRecord) -> Iterator[Panel]:
    clearance = clearance_m(record) if record.briefing.mission.scenario.obstacles else None
    yield _quadrotor_path(record, clearance)
    if clearance is not None:
        panel = _lines(record, "True clearance (m)", {"hull to nearest surface": Series(record.time_s, clearance)})
        panel.figure.update_yaxes(rangemode="tozero")
        yield panel
    for name, (title, parts, scale) in _QUADROTOR_SIGNALS.items():
        if signal := record.vehicles[0].signals.get(name):
            lines = {
                part: Series(signal.time_s, scale * signal.values[:, axis]) for axis, part in enumerate(parts) if part
            }
            yield _lines(record, title, lines)


def _formation(record: FlightRecord) -> Iterator[Panel]:
    band, time_s = record.briefing.mission.scenario.band_m, record.time_s
    figure = _figure(
        510, xaxis={"title": {"text": "east (m)"}}, yaxis={"title": {"text": "north (m)"}, "scaleanchor": "x"}
    )
    for index, vehicle in enumerate(record.vehicles):
        for part, opacity in ((time_s <= 0, 0.25), (time_s >= 0, 1.0)):
            x, y, _ = _thinned(vehicle.position_m[part])
            line = {"color": _COLOURS[index % len(_COLOURS)]}
            figure.add_scatter(
                x=x, y=y, name=vehicle.name, mode="lines", line=line, opacity=opacity, showlegend=opacity == 1
            )
    yield Panel("True paths, pale before the mission", figure, timed=False)

    states = {vehicle.name: relative_to_leader(record, vehicle) for vehicle in record.vehicles[1:]}
    panel = _lines(
        record,
        "True distance to the leader, and the band (m)",
        {name: Series(time_s, state.distance_m) for name, state in states.items()},
        1,
    )
    panel.figure.add_hrect(*band, fillcolor=_COLOURS[2], opacity=0.12, line_width=0).update_yaxes(
        range=[0, 2 * band[1]]
    )
    yield panel
    yield _lines(
        record, "True height (m)", {each.name: Series(time_s, each.position_m[:, 2]) for each in record.vehicles}
    )
    yield _lines(
        record,
        "True roll (°)",
        {each.name: Series(time_s, _DEG * to_euler(each.attitude)[0]) for each in record.vehicles},
    )
    yield _lines(
        record,
        "True heading less the leader's (°)",
        {name: Series(time_s, _DEG * state.heading_rad) for name, state in states.items()},
        1,
    )
    commands = {each.name: each.signals.get("control/roll_airspeed_height") for each in record.vehicles}
    for title, column, scale in (("Roll command (°)", 0, _DEG), ("Airspeed command (m/s)", 1, 1.0)):
        lines = {
            name: Series(signal.time_s, scale * signal.values[:, column]) for name, signal in commands.items() if signal
        }
        yield _lines(record, title, lines, first_colour=0 if "leader" in lines else 1)
    panel = _lines(
        record, "True separation, and its limit (m)", {"closest two aircraft": Series(time_s, separation_m(record))}
    )
    panel.figure.add_hline(MIN_SEPARATION_M, line_color=_COLOURS[3], line_width=1).update_yaxes(rangemode="tozero")
    yield panel


def panels(record: FlightRecord) -> list[Panel]:
    return list(_quadrotor(record) if record.briefing.mission.scenario.kind == "quadrotor" else _formation(record))
