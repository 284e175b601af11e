"""How quickly a vehicle answers, from which every gain follows."""

from typing import Literal

from uav_rl_control.settings.airframe import Quadrotor

Offboard = Literal["torque", "rates"]
Output = Literal[Offboard, "attitude"]  # with an attitude, PX4's own loops fly
GYRO_LAG_S = 0.004  # PX4's 40 Hz filter
SAMPLE_S = 0.01
_TUNED_LOOP_S = 0.045  # the x500's, at 100 Hz


def attitude_pace(airframe: Quadrotor, sample_s: float) -> float:
    """How fast the attitude loop may run, as a share of the x500's, for the same phase margin."""
    return min(1.0, _TUNED_LOOP_S / (GYRO_LAG_S + airframe.delay_s + airframe.motor_lag_s + sample_s))


def response_time_s(airframe: Quadrotor, output: Output) -> float:
    """From a true motion to the torque, or the body rate, that answers it."""
    return GYRO_LAG_S + airframe.delay_s + (airframe.motor_lag_s if output == "torque" else airframe.rate_lag_s)


def pace(airframe: Quadrotor, output: Output) -> float:
    """How fast the position loop may run, as a share of the x500's under torque."""
    return min(1.0, 0.05 / response_time_s(airframe, output))
