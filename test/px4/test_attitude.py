"""The attitude controllers on real PX4 with Gazebo, against PX4's own."""

import numpy as np
import pytest

from uav_rl_control.analysis.record import read_flight
from uav_rl_control.geometry.arrays import norm
from uav_rl_control.geometry.rotations import attitude_error

pytestmark = pytest.mark.px4
EVENT_S, WINDOW_S = 3, 5


def tilt_rmse_deg(out):
    """Over the seconds after the payload: by PX4's estimate, and with that estimate's own change of error added."""
    quad = read_flight(out / "bag").vehicles[0]
    time_s, estimated = quad.signals["control/attitude_error"]
    misjudged = attitude_error(*(quad.signals[f"{source}/attitude"].at(time_s) for source in ("estimate", "truth")))
    before, after = (time_s > 1) & (time_s < EVENT_S), (time_s > EVENT_S) & (time_s < EVENT_S + WINDOW_S)
    true = estimated + misjudged - misjudged[before].mean(axis=0)
    return np.degrees([np.sqrt(np.mean(norm(each[after, :2]) ** 2)) for each in (estimated, true)])


def test_a_payload_tilts_it_less_than_under_px4s_own_loops(fly, scenario_file, tmp_path):
    payload = {"at_s": EVENT_S, "payload": {"mass_kg": 0.3, "offset_m": [0.1, 0.06, 0]}}
    scenario, errors = scenario_file(duration_s=EVENT_S + WINDOW_S + 0.5, events=[payload]), {}
    for name, arguments in {"px4": {"controller": "px4"}, "torque": {}, "rates": {"output": "rates"}}.items():
        fly("quadrotor", scenario, **arguments)
        errors[name] = tilt_rmse_deg((tmp_path / "out").rename(tmp_path / name))
        print(f"{name}: tilt RMSE {errors[name][0]:.2f}° estimated, {errors[name][1]:.2f}° true", end=" ")
    assert (errors["px4"] > 3 * errors["torque"]).all() and (errors["px4"] > 1.8 * errors["rates"]).all()


def test_the_figure_eight_is_flown_by_body_rates(fly):
    """PX4 takes Gazebo's GPS to be 110 ms old, which it is not, so the estimate runs that far ahead of the truth."""
    summary = fly("quadrotor", "figure_eight", output="rates")
    assert summary["estimated_position_rmse_m"] < 0.15 and summary["position_rmse_m"] < 0.15 + 0.11 * 2
