"""Airframe files: what the controllers and the built-in simulator know of a vehicle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from uav_rl_control.settings.files import blaming, locate, parse_kind, read_yaml
from uav_rl_control.settings.schema import REQUIRED, SettingError, setting

Vector = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class _Airframe:
    name: str = setting(REQUIRED, "The name that models and recordings refer to")
    source: Literal["simulator", "estimated", "identified"] = setting(
        REQUIRED, "simulator; estimated, for a real vehicle; or identified, where measured in its own flights"
    )
    gazebo_model: str | None = setting(None, "PX4's Gazebo model of this vehicle, where it has one")
    gear_height_m: float = setting(0.2, "Height of the centre above the ground at rest", 0, 2)


@dataclass(frozen=True, kw_only=True)
class Quadrotor(_Airframe):
    kind: Literal["quadrotor"] = setting("quadrotor", "The kind of airframe")
    mass_kg: float = setting(REQUIRED, "Take-off mass", 0.02, 200)
    inertia_kg_m2: Vector = setting(REQUIRED, "Moments of inertia: roll, pitch, yaw", 1e-6, 100)
    radius_m: float = setting(REQUIRED, "Radius of the hull that clearance is measured from", 0.02, 5)
    hover_thrust: float = setting(REQUIRED, "PX4's unitless thrust in hover", 0.1, 0.9)
    torque_scale_rad_s2: Vector = setting(
        REQUIRED, "Angular acceleration for one unit of PX4's torque in hover: roll, pitch, yaw", 1, 5000
    )
    motor_lag_s: float = setting(REQUIRED, "Time constant of the motors", 0.002, 0.3)
    rate_lag_s: float = setting(0.05, "Time constant of roll and pitch rate under PX4's rate controller", 0.01, 0.5)
    delay_s: float = setting(0.012, "Time from a sensor sample to the motor command that answers it", 0, 0.1)
    motor_idle: float = setting(0.0, "Rotor speed at zero command, as a share of full speed", 0, 0.5)
    thrust_exponent: float = setting(2.0, "Force grows as rotor speed to this power", 1, 2)
    arm_m: float = setting(REQUIRED, "Each rotor's offset from the centre along x and along y", 0.01, 3)
    rotor_torque_m: float = setting(0.016, "A rotor's drag torque for each newton of thrust", 0.001, 0.5)
    yaw_to_roll_rad_s2: float = setting(0.0, "Roll acceleration for one unit of yaw torque, in FLU", -500, 500)
    drag_per_s: float = setting(0.12, "Deceleration for each m/s of air across the rotors, in hover", 0, 5)
    vertical_drag_per_s: float = setting(0.0, "The same for air along the rotors' axes", 0, 5)
    drag_height_m: float = setting(0.0, "How far above the centre that drag acts", -1, 1)
    velocity_error_m_s: float = setting(0.03, "Slow error of the velocity estimate, rms", 0, 2)
    gyro_noise_rad_s: float = setting(0.01, "Noise on the reported body rates before PX4's 40 Hz filter, rms", 0, 1)

    @property
    def drags_per_s(self) -> Vector:
        return self.drag_per_s, self.drag_per_s, self.vertical_drag_per_s


@dataclass(frozen=True, kw_only=True)
class RollResponse:
    frequency_rad_s: float = setting(REQUIRED, "Natural frequency", 0.5, 30)
    damping: float = setting(REQUIRED, "Damping ratio", 0.2, 3)
    delay_s: float = setting(REQUIRED, "Dead time", 0, 0.5)


@dataclass(frozen=True, kw_only=True)
class Plane(_Airframe):
    kind: Literal["plane"] = setting("plane", "The kind of airframe")
    stall_airspeed_m_s: float = setting(REQUIRED, "Stall speed, wings level", 2, 50)
    min_airspeed_m_s: float = setting(REQUIRED, "Lowest airspeed to command", 2, 60)
    trim_airspeed_m_s: float = setting(REQUIRED, "Cruise airspeed", 2, 80)
    max_airspeed_m_s: float = setting(REQUIRED, "Highest airspeed to command", 2, 100)
    trim_throttle: float = setting(REQUIRED, "Throttle for level cruise", 0.05, 0.95)
    trim_pitch_deg: float = setting(REQUIRED, "Pitch in level cruise, nose up positive", -15, 15)
    max_thrust_m_s2: float = setting(REQUIRED, "Thrust over mass at full throttle; it grows as throttle squared", 1, 30)
    parasitic_drag_share: float = setting(0.5, "Share of cruise drag that grows with airspeed squared", 0, 1)
    lift_angle_deg: float = setting(4.0, "Angle of attack above zero lift in level cruise", 0.1, 12)
    pitch_lag_s: float = setting(0.4, "Time constant of pitch under PX4's attitude controller", 0.05, 3)
    airspeed_lag_s: float = setting(2.0, "Time constant of airspeed behind its setpoint, which PX4 slews", 0.5, 10)
    climb_rate_m_s: float = setting(3.0, "Fastest climb to command", 0.5, 15)
    sink_rate_m_s: float = setting(2.0, "Fastest descent to command", 0.5, 15)
    roll_by_attitude: RollResponse = setting(REQUIRED, "Roll response to attitude setpoints")
    roll_by_lateral: RollResponse = setting(REQUIRED, "Roll response to lateral setpoints")

    def __post_init__(self) -> None:
        if not self.stall_airspeed_m_s < self.min_airspeed_m_s < self.trim_airspeed_m_s < self.max_airspeed_m_s:
            raise SettingError("min_airspeed_m_s", "the stall, min, trim and max airspeeds must rise in that order")


Airframe = Quadrotor | Plane
AIRFRAME_KINDS: dict[str, type[Airframe]] = {"quadrotor": Quadrotor, "plane": Plane}


def locate_airframe(name_or_path: str, base: Path = Path()) -> Path:
    return locate(name_or_path, "config/airframes", ".yaml", base)


def load_airframe(name_or_path: str) -> Airframe:
    path = locate_airframe(name_or_path)
    with blaming(path):
        return parse_kind(AIRFRAME_KINDS, read_yaml(path))
