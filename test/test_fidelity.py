"""The built-in simulator against PX4 1.17 with Gazebo: step responses within 15%."""

import numpy as np
import pytest

from uav_rl_control.flight.energy import Attitude
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu
from uav_rl_control.geometry.rotations import from_euler, to_euler
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.settings.airframe import load_airframe
from uav_rl_control.sim.commander import Commander
from uav_rl_control.sim.onboard_quadrotor import OnboardQuadrotor
from uav_rl_control.sim.plane import PlaneModel
from uav_rl_control.sim.quadrotor import QuadrotorModel

X500, CESSNA = load_airframe("x500"), load_airframe("rc_cessna")
TOLERANCE = 0.15


@pytest.fixture
def recording(shared):
    return lambda name: np.genfromtxt(shared / "px4" / "recordings" / f"{name}.csv", delimiter=",", names=True)


def relative_error(simulated, real):
    return float(np.sqrt(np.mean((simulated - real) ** 2) / np.mean(real**2)))


def rise_time_s(time_s, setpoint, response):
    """From 10% to 80% of the way, averaged over the steps."""
    held = np.flatnonzero(np.abs(np.diff(setpoint)) > 0.5)
    starts, rises = held[np.diff(held, prepend=-99) > 25], []
    for start in starts[starts < len(time_s) - 60]:
        part = slice(start - 2, start + 60)
        share = np.maximum.accumulate(
            (response[part] - response[start - 2]) / (setpoint[start + 50] - setpoint[start - 2])
        )
        rises.append(np.diff(np.interp([0.1, 0.8], share, time_s[part])))
    assert len(rises) >= 3
    return float(np.mean(rises))


def compare(name, time_s, setpoint, simulated, real):
    rises = [rise_time_s(time_s, setpoint, each) for each in (simulated, real)]
    print(f"{name}: rise {rises[0]:.3f} s against {rises[1]:.3f} s; error {relative_error(simulated, real):.1%}")
    assert rises[0] == pytest.approx(rises[1], rel=TOLERANCE)
    assert relative_error(simulated, real) < TOLERANCE


def test_x500_under_px4s_attitude_loop(recording):
    real = recording("gz_x500_px4_attitude_steps")
    onboard = OnboardQuadrotor(X500, np.array([0, 0, 100.0]), True, np.random.default_rng(0))
    commander, layout, angles = Commander(1, False, True), layouts("1.17")["VehicleAttitudeSetpoint"], []
    commander.intended, commander.offboard_flag, commander._heartbeat_s = Mode.OFFBOARD, "attitude", np.inf
    for row in real:
        q_ned = from_euler(np.radians(row["px4_roll_sp_deg"]), np.radians(row["px4_pitch_sp_deg"]), np.pi / 2)
        onboard.receive(layout.name, layout.unpack(layout.pack(q_d=q_ned, thrust_body=(0, 0, row["thrust_z_norm"]))))
        angles.append(np.degrees(to_euler(onboard.model.state.attitude)[:2]) * [1, -1])
        for _ in range(5):
            onboard.advance(commander, np.zeros(3))
    for axis, simulated in zip(("roll", "pitch"), np.transpose(angles), strict=True):
        compare(f"x500 {axis}", real["t_s"], real[f"px4_{axis}_sp_deg"], simulated, real[f"{axis}_true_deg"])


def test_x500_answers_torque_as_gazebos_does(recording):
    """The recorded torques are played open loop along the recorded path, and each 0.1 s change of rate is compared."""
    real = recording("gz_x500_torque_pd_steps")
    model, rates, times = (
        QuadrotorModel(X500, np.array([0, 0, 100.0]), True),
        [],
        np.arange(0.1, real["t_s"][-1], 0.004),
    )
    at_rest = model.state
    for row in real[np.searchsorted(real["t_s"], times - X500.delay_s + 1e-6) - 1]:
        torque = swap_frd_flu(np.array([row[f"torque_{axis}_norm"] for axis in "xyz"]))
        attitude = swap_attitude(
            from_euler(*np.radians([row[f"{axis}_true_deg"] for axis in ("roll", "pitch", "yaw")]))
        )
        model.state = at_rest._replace(attitude=attitude, velocity_m_s=np.array([row["ve_mps"], row["vn_mps"], 0]))
        model.advance(-row["thrust_z_norm"], torque, np.zeros(3), 0.004)
        rates.append(swap_frd_flu(model.state.rate_rad_s))
    for axis, simulated in zip("xy", np.cumsum(rates, axis=0).T, strict=False):
        measured = np.interp(times, real["t_s"], real[f"rate_{axis}_true_radps"])
        changes = [each[25:] - each[:-25] for each in (simulated, measured)]
        stepping = np.abs(changes[1]) > 0.2
        error = relative_error(changes[0][stepping], changes[1][stepping])
        print(f"x500 torque about {axis}: error {error:.1%}")
        assert error < TOLERANCE


@pytest.mark.parametrize("route", ["attitude", "lateral"])
def test_cessna_rolls_and_turns_as_gazebos_does(recording, route):
    real = recording(f"gz_cessna_roll_steps_{route}")
    setpoint = real["px4_roll_sp_deg"]
    if (
        route == "lateral"
    ):  # PX4 logs the setpoint after its own slew limit, so the steps are rebuilt from where they begin
        moving = np.append(np.abs(np.diff(setpoint)) > 0.5, False)
        setpoint = np.array([setpoint[index + np.argmin(moving[index:])] for index in range(len(setpoint))])
    model, angles = PlaneModel(CESSNA, np.array([0, 0, 100.0]), 0, 15), []
    for roll_deg, north, east in zip(setpoint, real["vn_mps"], real["ve_mps"], strict=True):
        angles.append(np.degrees([model.roll_rad, -model.yaw_rad]))
        model.airspeed_m_s = np.hypot(north, east)
        model.advance(
            Attitude(np.radians(roll_deg), -0.05, 0.63), getattr(CESSNA, f"roll_by_{route}"), np.zeros(3), 0.02
        )
    roll, heading = np.transpose(angles)
    compare(f"rc_cessna roll by {route}", real["t_s"], setpoint, roll, real["roll_true_deg"])
    turned = [each[100:] - each[:-100] for each in (heading, real["yaw_true_deg"])]
    assert relative_error(*turned) < TOLERANCE
