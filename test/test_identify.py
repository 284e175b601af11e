import dataclasses

import numpy as np
import pytest

from uav_rl_control.analysis.identify import Log, airframe_text
from uav_rl_control.analysis.identify_quadrotor import identify_quadrotor
from uav_rl_control.analysis.model import Series, Vehicle
from uav_rl_control.cli.main import main
from uav_rl_control.geometry.rotations import from_euler
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.settings.identify import IdentifySettings
from uav_rl_control.settings.schema import InputError
from uav_rl_control.sim.cascade import Cascade
from uav_rl_control.sim.quadrotor import QuadrotorModel

OTHER = dataclasses.replace(
    load_airframe("x500"),
    hover_thrust=0.42,
    motor_idle=0,
    torque_scale_rad_s2=(95, 120, 20),
    yaw_to_roll_rad_s2=0,
    motor_lag_s=0.04,
    gyro_noise_rad_s=0.04,
)


def stick_flight(size_deg, seconds=30):
    """Under PX4's loops in gusts, with a noisy gyro, and logged at PX4's default rates."""
    rng, model = np.random.default_rng(0), QuadrotorModel(OTHER, np.array([0, 0, 500.0]), True)
    sticks, stick, wind, rows = np.zeros(3), np.zeros(3), np.zeros(3), []
    for step in range(250 * seconds):
        sticks = np.radians(size_deg * rng.uniform(-1, 1, 3)) if step % 177 == 0 else sticks
        stick, wind = stick + 0.05 * (sticks - stick), 0.996 * wind + 0.15 * rng.normal(size=3)
        _, velocity, attitude, _ = model.state
        thrust, rate = OTHER.hover_thrust - 0.05 * velocity[2], Cascade.rate(attitude, from_euler(*stick))
        torque = model.rate_loop(rate, 0.004, landed=False)
        rows.append((torque, [thrust], model.gyro_rad_s, attitude, velocity, rate, from_euler(*stick)))
        model.advance(thrust, torque, wind, 0.004, rng.normal(0, OTHER.gyro_noise_rad_s, 3))
    names = (
        "command/torque",
        "command/thrust",
        "estimate/rate",
        "estimate/attitude",
        "estimate/velocity",
        "setpoint/rate",
        "setpoint/attitude",
    )
    time_s, every = 0.004 * np.arange(len(rows)), (5, 5, 5, 12, 25, 5, 12)
    signals = {
        name: Series(time_s[::skip], np.array(values)[::skip])
        for name, values, skip in zip(names, zip(*rows, strict=True), every, strict=True)
    }
    return Log('a "log".ulg', Vehicle("vehicle", "multicopter", signals), {}, simulated=False)


def test_gazebos_x500_is_recovered_from_its_log(shared, tmp_path, capsys):
    command = ["identify", str(shared / "px4/recordings/gz_x500_attitude_steps.ulg"), "--out", str(tmp_path / "é.yaml")]
    assert main(command) == 0
    found = load_airframe(str(tmp_path / "é.yaml"))
    assert [*found.torque_scale_rad_s2[:2], found.hover_thrust] == pytest.approx([142, 230, 0.729], rel=0.1)
    assert (found.name, found.source) == ("é", "simulator")
    assert "yaw assumed" in capsys.readouterr().out
    assert main(command) == 2 and "already exists" in capsys.readouterr().err


def test_another_quadrotor_is_identified_and_flies_with_no_tuning(tmp_path, scenario_file):
    log = stick_flight(10)
    (tmp_path / "mine.yaml").write_text(airframe_text(log, identify_quadrotor(log, IdentifySettings(name="a: #b"))))
    found = load_airframe(str(tmp_path / "mine.yaml"))
    assert (found.name, found.source) == ("a: #b", "identified")
    assert found.torque_scale_rad_s2 == pytest.approx(OTHER.torque_scale_rad_s2, rel=0.1)
    assert found.hover_thrust == pytest.approx(OTHER.hover_thrust, rel=0.03)
    assert found.motor_lag_s + found.delay_s == pytest.approx(OTHER.motor_lag_s + 0.012, abs=0.008)
    scenario = scenario_file(vehicle="mine.yaml", goal_m=[3, 0, 3], duration_s=6)
    assert main(["simulate", scenario, "--out", str(tmp_path / "out")]) == 0


def test_a_hover_is_refused():
    with pytest.raises(InputError, match="too little motion in roll"):
        identify_quadrotor(stick_flight(0, seconds=12), IdentifySettings())


def test_public_logs_without_enough_flight_are_refused(shared, tmp_path, capsys):
    for log in (*sorted((shared / "logs").glob("*.ulg")), shared / "logs/README.md"):
        assert main(["identify", str(log), "--out", str(tmp_path / "x.yaml")]) == 2
        assert capsys.readouterr().err.count("\n") == 1
    assert not list(tmp_path.iterdir())
