"""How quickly a vehicle answers, from which every gain follows."""

from typing import Literal

from uav_rl_control.settings.airframe import Quadrotor

Output = Literal["torque", "rates"]
GYRO_LAG_S = 0.004  # PX4's 40 Hz filter


def response_time_s(airframe: Quadrotor, output: Output) -> float:
    """From a true motion to the torque, or the body rate, that answers it."""
    return GYRO_LAG_S + airframe.delay_s + (airframe.motor_lag_s if output == "torque" else airframe.rate_lag_s)


def pace(airframe: Quadrotor, output: Output) -> float:
    """How fast the position loop may run, as a share of the x500's under torque."""
    return min(1.0, 0.05 / response_time_s(airframe, output))
