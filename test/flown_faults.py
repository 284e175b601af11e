"""Faults of real processes, and a real vehicle's launch. The tests run these against the stand-in and against PX4."""

import contextlib
import signal
import subprocess

import numpy as np
from ros_user import Aircraft

from uav_rl_control.geometry.arrays import norm
from uav_rl_control.px4.constants import Mode

HEIGHT_M = 6
HARD_FLIGHT = {"start_m": [0, 0, HEIGHT_M], "speed_m_s": 4, "duration_s": 100}
SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP, "throwing": signal.SIGUSR1}


def recovery(user, rng, fault):
    """Returns the aircraft, the tilt beyond what the manoeuvre commanded, and the height lost."""
    quad = Aircraft(user)
    commanded_deg = quad.manoeuvre(rng, HEIGHT_M)
    fault_s = user.time_s
    fault(quad)
    user.wait(max(fault_s + 3 - user.time_s, 0))
    positions, tilts = user.truth(fault_s)
    excess_deg, lost_m = tilts.max() - commanded_deg, positions[0, 0, 2] - positions[:, 0, 2].min()
    print(f"\ntilt {tilts.max():.1f}°, {excess_deg:.1f}° beyond the manoeuvre's; {lost_m:.2f} m lost", end=" ")
    return quad, excess_deg, lost_m


def fail(user, child, how):
    child.send_signal(SIGNALS[how])
    if how == "frozen":
        user.wait(1.5)
        child.send_signal(signal.SIGCONT)


def survives_its_controller(user, rng, how):
    quad, excess_deg, lost_m = recovery(user, rng, lambda quad: fail(user, user.child("attitude"), how))
    assert excess_deg <= 15 and lost_m < 0.5
    assert quad.mode == Mode.HOLD


@contextlib.contextmanager
def started(command):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def flies_as_a_real_vehicle(user, command, state_folder):
    """The operator takes off, selects offboard, sends a goal, and stops the launch in the air."""
    quad = Aircraft(user)
    with started(command):
        quad.saying("select offboard in the air")
        assert not user.call("/start").success
        quad.take_off_by_hand()
        began_s = user.time_s
        quad.select(Mode.OFFBOARD)
        quad.saying("holding")
        user.wait(3)
        positions, tilts = user.truth(began_s)
        bump_m = norm(positions - positions[0]).max()
        print(f"\non engaging: moved {bump_m:.2f} m, tilted {tilts.max():.1f}°", end=" ")
        assert bump_m < 0.3 and tilts.max() < 5
        quad.go_to(4, 0, 4)
        user.wait(6)
        assert np.allclose(user.truth(user.time_s)[0][-1, 0], [4, 0, 4], atol=1)
    user.until(lambda: quad.mode == Mode.HOLD)
    assert [path.suffix for path in state_folder.iterdir()] == [".npz"]
