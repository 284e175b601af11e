"""Each way to command PX4 in offboard: its heartbeat flag, and its messages filled in for any release."""

import math
from typing import NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import GRAVITY_M_S2, Array
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu
from uav_rl_control.geometry.rotations import from_euler

Setpoint = list[tuple[str, dict[str, object]]]


class Route(NamedTuple):
    flag: str  # of OffboardControlMode
    messages: tuple[str, ...]


TORQUE = Route("thrust_and_torque", ("VehicleThrustSetpoint", "VehicleTorqueSetpoint"))
RATES = Route("body_rate", ("VehicleRatesSetpoint",))
ATTITUDE = Route("attitude", ("VehicleAttitudeSetpoint",))
# With `position` set instead, PX4's mode manager would overwrite these setpoints.
LATERAL = Route("velocity", ("FixedWingLateralSetpoint", "FixedWingLongitudinalSetpoint"))

# The fields that must be finite.
REQUIRED_FIELDS = {
    "VehicleThrustSetpoint": ("xyz",),
    "VehicleTorqueSetpoint": ("xyz",),
    "VehicleRatesSetpoint": ("roll", "pitch", "yaw", "thrust_body"),
    "VehicleAttitudeSetpoint": ("q_d", "thrust_body"),
    "FixedWingLateralSetpoint": ("lateral_acceleration",),
    "FixedWingLongitudinalSetpoint": ("height_rate", "equivalent_airspeed"),
}


def body_rates(thrust: float, rate_flu_rad_s: Array) -> Setpoint:
    roll, pitch, yaw = swap_frd_flu(rate_flu_rad_s)
    return [("VehicleRatesSetpoint", {"roll": roll, "pitch": pitch, "yaw": yaw, "thrust_body": (0.0, 0.0, -thrust)})]


def thrust_and_torque(thrust: float, torque_flu: Array) -> Setpoint:
    """Thrust goes first, because the torque message is what makes PX4 allocate."""
    return [
        ("VehicleThrustSetpoint", {"xyz": (0.0, 0.0, -thrust)}),
        ("VehicleTorqueSetpoint", {"xyz": swap_frd_flu(torque_flu)}),
    ]


def quadrotor_attitude(thrust: float, attitude_enu: Array) -> Setpoint:
    return [("VehicleAttitudeSetpoint", {"q_d": swap_attitude(attitude_enu), "thrust_body": (0.0, 0.0, -thrust)})]


def plane_attitude(roll_rad: float, nose_up_rad: float, heading_ned_rad: float, throttle: float) -> Setpoint:
    """1.15's planes read the Euler angles, and later ones the quaternion."""
    angles = {"roll_body": roll_rad, "pitch_body": nose_up_rad, "yaw_body": heading_ned_rad}
    q_ned = from_euler(roll_rad, nose_up_rad, heading_ned_rad)
    return [("VehicleAttitudeSetpoint", {**angles, "q_d": q_ned, "thrust_body": (throttle, 0.0, 0.0)})]


def plane_lateral(roll_rad: float, climb_m_s: float, airspeed_m_s: float) -> Setpoint:
    """Unused fields must be NaN: a zero course means north, and a zero throttle is obeyed."""
    lateral = {
        "course": np.nan,
        "airspeed_direction": np.nan,
        "lateral_acceleration": GRAVITY_M_S2 * math.tan(roll_rad),
    }
    unused = {"altitude": np.nan, "pitch_direct": np.nan, "throttle_direct": np.nan}
    return [
        ("FixedWingLateralSetpoint", {**lateral}),
        ("FixedWingLongitudinalSetpoint", {**unused, "height_rate": climb_m_s, "equivalent_airspeed": airspeed_m_s}),
    ]
