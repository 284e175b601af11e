"""The panels that are not over time: paths, obstacles, and the collision critic's risk."""

from collections.abc import Iterator

import numpy as np

from uav_rl_control.analysis.charts import ALERT, GOOD, Json, Panel, label, packed, peaks
from uav_rl_control.analysis.findings import FILTER_ACTS_M_S2
from uav_rl_control.analysis.model import FlightRecord, Series, within
from uav_rl_control.analysis.plots import Subject, basis
from uav_rl_control.analysis.stages import mission_window
from uav_rl_control.avoidance.critic import CENTRES, CollisionCritic
from uav_rl_control.avoidance.obstacles import BOX, CYLINDER, SPHERE, Field, Obstacles
from uav_rl_control.geometry.arrays import Array, Indices

_PATH_POINTS, _MOST_SOLIDS, _MOST_TRAILS, _FINE_SOLIDS = 12_000, 300, 10, 20
_SOLID, _TRAIL = "#c9a27e", "#8c6d4f"
_PASSING_M_S, _DRAWN_WITHIN_M = 0.5, 12.0


def _points(rows: Array, most: int, **style: object) -> Json:
    kept = rows[peaks(rows, most)]
    return {**{axis: packed(column) for axis, column in zip("xyz", kept.T, strict=False)}, "mode": "lines", **style}


def _path(rows: Array, most: int, **style: object) -> Json:
    return _points(rows, most, type="scatter3d", **style)


def _rings(one: Obstacles, sides: int) -> Array:
    """Its surface as rings from bottom to top: ring, point, axis."""
    around = np.linspace(0, 2 * np.pi, sides + 1)
    if one.shape == BOX:
        corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]]) * [one.radius_m, one.half_width_m]
        outline = (corners[:, 0] + 1j * corners[:, 1]) * np.exp(1j * one.yaw_rad)
    else:
        outline = one.radius_m * np.exp(1j * around)
    if one.shape == SPHERE:
        scales, heights = np.sin(around[::2] / 2), -one.radius_m * np.cos(around[::2] / 2)
    else:
        scales, heights = np.array([0, 1, one.shape in (CYLINDER, BOX), 0]), one.height_m * np.array([0, 0, 1, 1])
    level = np.outer(scales, outline)
    return one.position_m + np.stack([level.real, level.imag, heights[:, None] + 0 * level.real], axis=-1)


def _solids(obstacles: list[Obstacles]) -> Json:
    """One mesh for all, since a browser is slow with hundreds. The first are drawn finely."""
    vertices, faces, count = [], list[Indices](), 0
    for rings in (_rings(each, 24 if index < _FINE_SOLIDS else 8) for index, each in enumerate(obstacles)):
        number = count + np.arange(rings[..., 0].size).reshape(rings.shape[:2])
        a, b, c, d = (each.ravel() for each in (number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1]))
        vertices.append(rings.reshape(-1, 3))
        faces += np.array([a, b, c]), np.array([a, c, d])
        count += number.size
    return {
        "type": "mesh3d",
        **dict(zip("xyz", map(packed, np.vstack(vertices).T), strict=True)),
        **{axis: packed(each, "u2") for axis, each in zip("ijk", np.hstack(faces), strict=True)},
        "color": _SOLID,
        "flatshading": any(each.shape == BOX for each in obstacles),
        "lighting": {"ambient": 0.6, "diffuse": 0.6, "specular": 0.05, "facenormalsepsilon": 0},
        "hoverinfo": "skip",
    }


def _surroundings(record: FlightRecord) -> Iterator[Json]:
    quad, scenario = record.vehicles[0], record.scenario("quadrotor")
    if clearance := quad.signals.get("truth/clearance"):
        field, path = Field(scenario.obstacles), quad.position_m
        obstacles = field.at(0.0)
        obstacles.position_m[field.moving] = record.moving_obstacles_m[clearance.values.argmin()]
        nearness = np.min([obstacles.surface(point)[0] for point in path[:: len(path) // 200 + 1]], axis=0)
        count = np.clip(np.count_nonzero(nearness < _DRAWN_WITHIN_M), 1, _MOST_SOLIDS)
        yield _solids([obstacles.pick(index) for index in np.argsort(nearness)[:count]])
        for trail in record.moving_obstacles_m.transpose(1, 0, 2)[:_MOST_TRAILS]:
            yield _path(trail, 600, line={"color": _TRAIL, "dash": "dot"}, showlegend=False, hoverinfo="skip")
    start = (scenario.start_m,) * quad.true
    for name, points, colour in (
        ("start", start, GOOD),
        ("goal" if len(scenario.route_m) < 2 else "route", scenario.route_m, "#222"),
    ):
        if points:
            yield _path(np.array(points), 1000, mode="markers", name=name, marker={"size": 4, "color": colour})


def _in_space(paths: list[tuple[Subject, Series]], most: int) -> Panel:
    traces, record = [], paths[0][0].record
    for each, path in paths:
        traces.append(_path(path.values, most, name=label(each.label), line={"width": 5, "color": each.colour}))
        sensed = each.vehicle.signals.get("avoidance/clearance_risk_correction")
        if sensed and len(acted := path.at(sensed.time_s[sensed.values[:, 2] > FILTER_ACTS_M_S2])):
            marker = {"size": 5, "color": ALERT}
            traces.append(_path(acted, most // 4, mode="markers", name="the filter stepped in", marker=marker))
    if record.scenario("quadrotor"):
        traces += _surroundings(record)
    scene: Json = {
        f"{axis}axis": {"title": {"text": f"{name} (m)"}, "nticks": 6}
        for axis, name in zip("xyz", ("east", "north", "up"), strict=True)
    }
    scene |= {"aspectmode": "data", "camera": {"eye": {"x": 1.1, "y": -1.6, "z": 1.1}, "center": {"z": -0.25}}}
    if "truth/clearance" not in record.vehicles[0].signals:
        # To scale, but no side so thin that its labels cannot be read.
        ends = np.array(
            [reduce(np.nan_to_num(path.values), axis=0) for _, path in paths for reduce in (np.min, np.max)]
        )
        sides = 1.1 * np.maximum(np.ptp(ends, axis=0), 1.0)
        sides[:2] = np.maximum(sides[:2], 0.6 * sides.max())
        for axis, middle, side in zip("xyz", 0.5 * (ends.min(axis=0) + ends.max(axis=0)), sides, strict=True):
            scene[f"{axis}axis"] |= {"range": [middle - side / 2, middle + side / 2], "nticks": 4}
        ratio = (1.0 - 0.1 * sides[2] / sides.max()) * np.maximum(sides / sides.max(), 0.4)
        scene |= {"aspectmode": "manual", "aspectratio": dict(zip("xyz", ratio.tolist(), strict=True))}
    moving = "; moving obstacles at the closest approach" * bool(record.moving_obstacles_m.size)
    return Panel(
        "Path",
        "Path in three dimensions",
        basis([each.vehicle for each, _ in paths]) + moving,
        traces=traces,
        layout={"scene": scene},
    )


def _from_above(title: str, paths: list[tuple[Subject, Series]], most: int, axes: tuple[str, str]) -> Panel:
    traces = []
    for each, path in paths:
        # The whole is drawn pale, and the mission over it.
        window = within([mission_window(each.record)], path.time_s) | (not each.record.mission_began)
        style = {"name": label(each.label), "line": {"color": each.colour, "width": 1.5}, "legendgroup": each.label}
        if not window.all():
            traces.append(_points(path.values[:, :2], most // 2, opacity=0.25, showlegend=not window.any(), **style))
        traces.append(_points(path.values[window, :2], most // 2, **style))
    layout = {"xaxis": {"title": {"text": axes[0]}}, "yaxis": {"title": {"text": axes[1]}, "scaleanchor": "x"}}
    pale = "; pale outside the mission" * (len(traces) > len(paths))
    return Panel("Path", title, basis([each.vehicle for each, _ in paths]) + pale, traces=traces, layout=layout)


def _around_leader(places: list[tuple[Subject, Series]], most: int) -> Panel:
    turned = [(each, Series(place.time_s, place.values[:, ::-1] * [-1, 1])) for each, place in places]
    panel = _from_above("Seen from the leader", turned, most, ("right (m)", "ahead (m)"))
    leader = {"symbol": "triangle-up", "size": 11, "color": "#222"}
    panel.traces.append({"x": [0], "y": [0], "mode": "markers", "marker": leader, "name": "leader"})
    if scenario := places[0][0].record.scenario("formation"):
        edge = {"type": "circle", "line": {"color": GOOD, "width": 1, "dash": "dot"}}
        panel.layout["shapes"] = [
            {"x0": -each, "x1": each, "y0": -each, "y1": each, **edge} for each in scenario.band_m
        ]
        for axis in ("xaxis", "yaxis"):
            panel.layout[axis]["range"] = [-1.8 * scenario.band_m[1], 1.8 * scenario.band_m[1]]
    return panel


def _risk_map(record: FlightRecord) -> Panel:
    clearance_m, closing_m_s = (np.linspace(each[0], each[-1], 40) for each in CENTRES[:2])
    critic = CollisionCritic.from_model(record.briefing.mission.model)
    risk = critic.risk(clearance_m[None], closing_m_s[:, None], np.array(_PASSING_M_S))
    shades = {"colorscale": [[0, "#fff"], [0.5, "#fdbb84"], [1, "#c0392b"]], "zmin": 0, "zmax": 1, "zsmooth": "best"}
    bar = {"title": {"text": "risk"}, "thickness": 12}
    traces = [
        {
            "type": "heatmap",
            "x": packed(clearance_m),
            "y": packed(closing_m_s),
            "z": risk.round(3).tolist(),
            "colorbar": bar,
            **shades,
        }
    ]
    clearance = record.vehicles[0].signals.get("truth/clearance")
    if clearance and len(clearance.time_s) > 1:
        flown = np.column_stack(
            [clearance.values[1:, 0], -np.diff(clearance.values[:, 0]) / np.maximum(np.diff(clearance.time_s), 1e-3)]
        )
        traces.append(
            _points(flown, 3000, name="flown, against the nearest obstacle", line={"color": "#1f77b4", "width": 1.5})
        )
    layout = {
        "xaxis": {"title": {"text": "clearance (m)"}, "range": clearance_m[[0, -1]].tolist()},
        "yaxis": {"title": {"text": "closing speed (m/s)"}, "range": closing_m_s[[0, -1]].tolist()},
    }
    return Panel(
        "Path",
        "The collision critic's risk",
        f"as trained, passing at {_PASSING_M_S:g} m/s",
        traces=traces,
        layout=layout,
    )


def scene_panels(everyone: list[Subject]) -> list[Panel]:
    paths = [(each, path) for each in everyone if (path := each.vehicle.state("position"))]
    if not paths:
        return []
    most, record = _PATH_POINTS // len(paths), everyone[0].record
    panels = [_in_space(paths, most)]
    if not (obstacles := getattr(record.scenario("quadrotor"), "obstacles", ())):
        panels.append(_from_above("Path from above", paths, most, ("east (m)", "north (m)")))
    if places := [(each, place) for each in everyone if (place := each.vehicle.signals.get("relative/place"))]:
        panels.append(_around_leader(places, most))
    sensed = record.vehicles[0].signals.get("avoidance/clearance_risk_correction")
    if obstacles or (record.briefings and sensed and sensed.values[:, 1].any()):
        panels.append(_risk_map(record))
    return panels
