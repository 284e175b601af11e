import numpy as np
import pytest
from transforms3d import euler, quaternions

from uav_rl_control.geometry import rotations
from uav_rl_control.geometry.arrays import cross, unit
from uav_rl_control.geometry.frames import swap_attitude, swap_frd_flu, swap_ned_enu
from uav_rl_control.geometry.geodesy import Geodetic, to_enu, to_geodetic

rng = np.random.default_rng(0)
A, B = unit(rng.normal(size=(2, 50, 4)))
V, W = rng.normal(size=(2, 50, 3))


def test_batched_rotations_agree_with_transforms3d():
    assert np.allclose(rotations.multiply(A, B), list(map(quaternions.qmult, A, B)))
    assert np.allclose(rotations.to_matrix(A), list(map(quaternions.quat2mat, A)))
    assert np.allclose(rotations.rotate(A, V), list(map(quaternions.rotate_vector, V, A)))
    angles = np.array(list(map(euler.quat2euler, A)))
    assert np.allclose(np.transpose(rotations.to_euler(A)), angles)
    assert np.allclose(rotations.from_euler(*angles.T), [euler.euler2quat(*each) for each in angles])
    assert np.allclose(rotations.from_rotation_vector(V), [quaternions.axangle2quat(v, np.linalg.norm(v)) for v in V])
    assert np.allclose(cross(V, W), np.cross(V, W))


def test_attitude_error_ignores_the_quaternions_sign():
    turned = rotations.multiply(A, rotations.from_rotation_vector(0.01 * V))
    for sign in (1, -1):
        assert np.allclose(rotations.attitude_error(A, sign * turned), 0.01 * V, atol=1e-5)


def test_pointing_aims_the_body_axis():
    up = unit(V * [1, 1, 0] + [0, 0, 2])
    assert np.allclose(rotations.body_up(rotations.pointing(up, W[:, 0])), up)


def test_a_vector_lands_in_the_same_place_in_either_frame():
    assert np.allclose(rotations.rotate(swap_attitude(A), swap_frd_flu(V)), swap_ned_enu(rotations.rotate(A, V)))


def test_facing_north_with_the_right_wing_down_and_nose_up():
    roll, pitch, yaw = rotations.to_euler(swap_attitude(rotations.from_euler(0.3, 0.1, 0.0)))
    assert (roll, pitch, yaw) == pytest.approx((0.3, -0.1, np.pi / 2))


@pytest.mark.parametrize("origin", [Geodetic(47.4, 8.5, 400), Geodetic(-70, 179.9999, 0)])
def test_geodesy_round_trips(origin):
    for point in 3000 * V:
        assert np.allclose(to_enu(origin, to_geodetic(origin, point)), point, atol=1e-5)


def test_a_thousandth_of_a_degree_is_111_m():
    assert to_enu(Geodetic(60, 0, 0), Geodetic(60.001, 0.001, 5)) == pytest.approx([55.596, 111.195, 5], abs=0.01)
