"""A scenario as a Gazebo world, with PX4's own vehicle models in it."""

import importlib.util
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from uav_rl_control.avoidance.obstacles import Field, Obstacles
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.mission import AnyMission
from uav_rl_control.settings.obstacles import Obstacle
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.standin import WORLD_ORIGIN
from uav_rl_control.sim.world import parking_m

WORLD = "uav_rl"
# No camera or lidar system, so that nothing renders and no display is needed.
_SYSTEMS = {
    "physics": "Physics",
    "user-commands": "UserCommands",
    "scene-broadcaster": "SceneBroadcaster",
    "imu": "Imu",
    "air-pressure": "AirPressure",
    "air-speed": "AirSpeed",
    "navsat": "NavSat",
    "magnetometer": "Magnetometer",
    "apply-link-wrench": "ApplyLinkWrench",
}
_QUICKLY = "<time_for_rise>0.05</time_for_rise>"
_GUSTS = (
    f"<horizontal><magnitude>{_QUICKLY}</magnitude><direction>{_QUICKLY}</direction></horizontal>"
    f"<vertical>{_QUICKLY}</vertical>"
)
_DROP_M = 0.02


def gazebo_bindings() -> tuple[str, str]:
    """The names of Gazebo's transport and message modules, which carry a version up to Ionic."""
    if importlib.util.find_spec("gz"):
        for modules in (("gz.transport13", "gz.msgs10"), ("gz.transport14", "gz.msgs11"), ("gz.transport", "gz.msgs")):
            if all(map(importlib.util.find_spec, modules)):
                return modules
    raise InputError(
        "Gazebo's Python bindings are missing; for Harmonic: apt install python3-gz-transport13 python3-gz-msgs10"
    )


def obstacle_name(index: int) -> str:
    return f"obstacle_{index}"


def _numbers(values: Array | tuple[float, ...]) -> str:
    return " ".join(f"{value:.6g}" for value in values)


def _plugin(file: str, name: str, body: str = "") -> str:
    return f'<plugin filename="gz-sim-{file}-system" name="gz::sim::systems::{name}">{body}</plugin>'


def _solid(geometry: str, colour: str, pose: str = "0 0 0 0 0 0", mask: int = 1) -> str:
    """Bodies collide when their masks share a bit. Vehicles have every bit."""
    surface = f"<surface><contact><collide_bitmask>{mask}</collide_bitmask></contact></surface>"
    placed = f"<pose>{pose}</pose><geometry>{geometry}</geometry>"
    material = f"<material><ambient>{colour} 1</ambient><diffuse>{colour} 1</diffuse></material>"
    return f'<collision name="collision">{placed}{surface}</collision><visual name="visual">{placed}{material}</visual>'


def _obstacle(index: int, obstacle: Obstacle, placed: Obstacles) -> str:
    length = f"<length>{obstacle.height_m}</length>" if obstacle.height_m else ""
    size = f"<size>{_numbers(obstacle.size_m)}</size>" if obstacle.size_m else f"<radius>{obstacle.radius_m}</radius>"
    geometry = f"<{obstacle.shape}>{size}{length}</{obstacle.shape}>"
    # A moving obstacle passes through the ground and its neighbours, as it does in the scenario.
    mask = 2 << index % 15 if obstacle.moves else 1
    solid = _solid(
        geometry, "0.79 0.64 0.49", _numbers((0, 0, float(placed.height_m) / 2, 0, 0, float(placed.yaw_rad))), mask
    )
    if obstacle.moves:
        # Heavy, so that a vehicle cannot push it aside.
        inertia = "".join(f"<{axis}>1e6</{axis}>" for axis in ("ixx", "iyy", "izz"))
        solid += f"<gravity>false</gravity><inertial><mass>1e5</mass><inertia>{inertia}</inertia></inertial>"
    motion = _plugin("velocity-control", "VelocityControl") if obstacle.moves else "<static>true</static>"
    pose = f"<pose>{_numbers(placed.position_m)} 0 0 0</pose>"
    return f'<model name="{obstacle_name(index)}">{pose}<link name="body">{solid}</link>{motion}</model>'


def world_sdf(mission: AnyMission, models: Path, real_time_factor: float) -> str:
    scenario = mission.scenario
    obstacles = getattr(scenario, "obstacles", ())
    parts = [_plugin(file, name) for file, name in _SYSTEMS.items()]
    # Parked planes blow over, so a formation's wind is raised through this plugin once they fly.
    if scenario.wind.gust_m_s or (scenario.kind == "formation" and any(scenario.wind.mean_m_s)):
        parts.append(_plugin("wind-effects", "WindEffects", _GUSTS))
    ground = _solid("<plane><normal>0 0 1</normal><size>4000 4000</size></plane>", "0.6 0.68 0.55")
    parts.append(f'<model name="ground"><static>true</static><link name="body">{ground}</link></model>')
    placed = Field(obstacles).at(0.0)
    parts += (_obstacle(index, each, placed.pick(index)) for index, each in enumerate(obstacles))
    uri = escape(f"file://{models / mission.airframe.gazebo_model}")
    for name, place in zip(scenario.vehicles, parking_m(mission), strict=True):
        pose = _numbers(np.array([*place[:2], place[2] + _DROP_M]))
        parts.append(f"<include><uri>{uri}</uri><name>{name}</name><pose>{pose} 0 0 0</pose></include>")
    body = "\n".join(parts)
    return f"""<?xml version="1.0"?>
<sdf version="1.9"><world name="{WORLD}">
<physics type="ode"><max_step_size>0.004</max_step_size>
<real_time_factor>{real_time_factor}</real_time_factor></physics>
<gravity>0 0 -9.8</gravity>
<magnetic_field>6e-06 2.3e-05 -4.2e-05</magnetic_field>
<atmosphere type="adiabatic"/>
<wind><linear_velocity>{_numbers(scenario.wind.mean_m_s)}</linear_velocity></wind>
<spherical_coordinates><surface_model>EARTH_WGS84</surface_model><world_frame_orientation>ENU</world_frame_orientation>
<latitude_deg>{WORLD_ORIGIN.latitude_deg}</latitude_deg><longitude_deg>{WORLD_ORIGIN.longitude_deg}</longitude_deg>
<elevation>{WORLD_ORIGIN.altitude_m}</elevation></spherical_coordinates>
<light name="sun" type="directional"><direction>0.2 0.5 -0.8</direction><diffuse>0.9 0.9 0.9 1</diffuse></light>
{body}
</world></sdf>
"""
