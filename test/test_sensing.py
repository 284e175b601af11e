"""Scans, clouds and neighbours, from the bytes that ROS sends to the obstacles that the pilot sees."""

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from tf2_msgs.msg import TFMessage

from uav_rl_control.bench.avoidance_sensing import local_position
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.messages import pack_table
from uav_rl_control.flight.perception import Perception
from uav_rl_control.flight.senses import Senses
from uav_rl_control.flight.sensor_messages import Cloud, Scan, Transform
from uav_rl_control.flight.topics import MOUNTS, VehicleTopics
from uav_rl_control.geometry.rotations import IDENTITY, from_euler
from uav_rl_control.px4.estimate import State
from uav_rl_control.px4.layouts import DEFAULT_RELEASE
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.sim.lockstep import AUTOSTART

TOPICS = VehicleTopics("", "quad", DEFAULT_RELEASE)
FACING_NORTH = State(np.array([10.0, 20, 3]), np.zeros(3), from_euler(0, 0, np.pi / 2), np.zeros(3))
AROUND = np.linspace(-np.pi, np.pi, 360, endpoint=False)


class Onboard:
    def __init__(self, mission, settings=AUTOSTART):
        briefing = Briefing(mission, "quad", settings)
        self.perception, self.senses = Perception(briefing), Senses(briefing)

    def hear(self, *inbox, time_s=100.0, state=FACING_NORTH):
        for topic, payload in self.perception.step(round(time_s * 1e9), inbox):
            self.senses.receivers[topic](payload, state, time_s)
        return self.senses.around(time_s)

    @property
    def waiting_for(self):
        return " ".join(str(each) for each in self.senses.findings() if not each.ok)


def mounts(*links):
    transforms = []
    for parent, child, offset, angles in links:
        each = TransformStamped(child_frame_id=child)
        each.header.frame_id, place, turn = parent, each.transform.translation, each.transform.rotation
        place.x, place.y, place.z = map(float, offset)
        turn.w, turn.x, turn.y, turn.z = from_euler(*np.radians(angles)).tolist()
        transforms.append(each)
    return MOUNTS, serialize_message(TFMessage(transforms=transforms))


def scan(ranges, frame="base_link", seconds=100, first=0.0, step=np.pi / 2, most=10.0):
    message = LaserScan(
        angle_min=first, angle_increment=step, range_min=0.5, range_max=most, ranges=list(map(float, ranges))
    )
    message.header.frame_id, message.header.stamp.sec, message.intensities = frame, seconds, [1.0] * len(ranges)
    return TOPICS.scan, serialize_message(message)


def cloud(points, frame="base_link", kind="<f4", names=("intensity", "z", "x", "y"), rows=1, padding=0):
    """With a field too many, the fields out of order, and padding after each point and row."""
    size, points = np.dtype(kind).itemsize, np.array(points, dtype=float).reshape(rows, -1, 3)
    values = np.concatenate([points[..., :1] * 0, points[..., [2, 0, 1]], points[..., :1] * 0], axis=-1).astype(kind)
    code = PointField.FLOAT32 if size == 4 else PointField.FLOAT64
    message = PointCloud2(
        height=rows,
        width=points.shape[1],
        fields=[PointField(name=name, offset=size * index, datatype=code, count=1) for index, name in enumerate(names)],
        is_bigendian=kind[0] == ">",
        point_step=5 * size,
        row_step=5 * size * points.shape[1] + padding,
        data=b"".join(row.tobytes() + bytes(padding) for row in values),
    )
    message.header.frame_id = frame
    return TOPICS.cloud, serialize_message(message)


def places(obstacles, axes=3):
    return np.array(sorted(obstacles.position_m[:, :axes].round(3).tolist()))


def test_ros_reads_what_the_simulator_sends():
    sent = deserialize_message(Scan(5_000_000_007, "laser", AROUND, np.arange(360.0), 0.5, 30).pack(), LaserScan)
    assert (sent.header.stamp.sec, sent.header.stamp.nanosec, sent.header.frame_id) == (5, 7, "laser")
    assert (sent.angle_min, sent.angle_max, sent.range_max) == pytest.approx((AROUND[0], AROUND[-1], 30))
    assert list(sent.ranges) == list(range(360))
    sent = deserialize_message(Cloud(0, "lidar", np.arange(6.0).reshape(2, 3)).pack(), PointCloud2)
    assert [(each.name, each.offset, each.datatype) for each in sent.fields] == [("x", 0, 7), ("y", 4, 7), ("z", 8, 7)]
    assert (sent.width, sent.row_step, sent.is_dense) == (2, 24, True)
    assert np.frombuffer(bytes(sent.data), "<f4").tolist() == list(range(6))
    (sent,) = deserialize_message(Transform("a", "bc", np.array([1.0, 2, 3]), IDENTITY).pack(), TFMessage).transforms
    assert (sent.header.frame_id, sent.child_frame_id) == ("a", "bc")
    assert (sent.transform.translation.z, sent.transform.rotation.w) == (3, 1)


def test_a_scan_is_placed_through_its_chain_of_mounts(mission):
    onboard = Onboard(mission(sensors=["scan"]))
    chain = mounts(("/base_link", "mast", (0.2, 0, 0.1), (0, 0, 90)), ("mast", "laser", (0, 0, 0), (180, 0, 0)))
    # Upside down and turned left, the beams point west, north, east and south.
    seen = onboard.hear(chain, scan([2, 3, -np.inf, np.inf], "laser"))
    assert places(seen, 2) == pytest.approx(np.array([[8, 20.2], [10, 23.2], [10.5, 20.2]]))
    assert seen.surface(np.array([8.0, 21.2, 40]))[0].min() == pytest.approx(1, abs=0.05)  # a column, of any height


@pytest.mark.parametrize("layout", [{}, {"kind": "<f8"}, {"kind": ">f4"}, {"rows": 2, "padding": 8}])
def test_a_cloud_is_read_in_any_layout_without_the_ground_or_the_vehicle(mission, layout):
    optical = mounts(("base_link", "camera", (0.1, 0, 0), (-90, 0, -90)))  # z forward, x right, y down
    points = [[0, 0, 3], [1, -1, 2], [np.nan] * 3, [0, 0, 0], [0, 2.9, 2], [0, 0, 0.1], [0, 0, 40], [0, 0, 4]]
    seen = Onboard(mission(sensors=["cloud"])).hear(optical, cloud(points, "camera", **layout))
    assert places(seen) == pytest.approx(np.array([[10, 23.1, 3], [11, 22.1, 4]]))


def test_a_late_scan_is_placed_from_where_it_was_taken(mission):
    onboard = Onboard(mission(sensors=["scan"]))
    onboard.senses.trail.note(FACING_NORTH, 100.0)
    moved = FACING_NORTH._replace(position_m=np.array([11.0, 20, 3]), attitude=IDENTITY)
    assert places(onboard.hear(scan([3]), time_s=100.3, state=moved), 2) == pytest.approx(np.array([[10, 23]]))


def test_returns_are_remembered_for_two_seconds(mission):
    onboard = Onboard(mission(sensors=["scan"]))
    onboard.hear(scan([3]))
    assert [len(onboard.hear(scan([np.inf], seconds=at), time_s=at).shape) for at in (101, 103)] == [1, 0]


def test_range_and_view_come_from_the_messages(mission):
    onboard, north, south = Onboard(mission(sensors=["scan"])), np.array([0.0, 1, 0]), np.array([0.0, -1, 0])
    onboard.hear(scan([np.inf] * 91, first=-np.pi / 4, step=np.radians(1), most=3.0))
    assert onboard.senses.range_m == pytest.approx(3 - 0.35)
    assert [onboard.senses.blind(way, FACING_NORTH) for way in (north, south)] == [False, True]
    for trusted in (False, True):
        onboard = Onboard(mission(sensors=["cloud"], sees_all_round=trusted))
        onboard.hear(cloud([[20, 0, -3]]))
        assert [onboard.senses.blind(way, FACING_NORTH) for way in (north, south)] == [False, not trusted]


@pytest.mark.parametrize(
    ("packet", "says"),
    [
        (scan([2], "laser"), "no transform from base_link to its frame 'laser'"),
        (scan([2], "loop"), "no transform from base_link to its frame 'loop'"),
        (scan([2], "upright"), "more than 30° from level"),
        (scan([2], seconds=50), "stamps are too old"),
        (scan([2], seconds=150), "stamps are in the future"),
        (scan([np.nan] * 4), "no valid range"),
        (scan([2], most=0.0), "range limits are not set"),
        (cloud([[1, 2, 3]], names=("a", "b", "x", "y")), "no float field z"),
        ((TOPICS.cloud, cloud([[1, 2, 3]] * 9)[1][:-30]), "cut short"),
        ((TOPICS.cloud, Cloud(0, "base_link", np.ones((500_001, 3))).pack()), "limit of 500,000 points"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_used_is_silence_with_a_reason(mission, packet, says):
    onboard = Onboard(mission(sensors=["scan", "cloud"]))
    odd = mounts(("base_link", "upright", (0, 0, 0), (90, 0, 0)), ("loop", "loop", (0, 0, 0), (0, 0, 0)))
    assert len(onboard.hear(odd, packet).shape) == 0
    assert says in onboard.waiting_for


def test_damaged_messages_never_raise(mission):
    onboard, rng = Onboard(mission(sensors=["scan", "cloud"])), np.random.default_rng(0)
    for topic, payload in (scan([1, 2, 3]), cloud([[1, 2, 3]] * 2), mounts(("base_link", "a", (0, 0, 0), (0, 0, 0)))):
        for _ in range(200):
            damaged = bytearray(payload)
            damaged[rng.integers(len(damaged))] = rng.integers(256)
            assert np.isfinite(onboard.hear((topic, bytes(damaged))).rows()).all()


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ([1.0] * 10, "not rows of 12"),
        ([0, 4, *[1] * 10], "a shape is not one of 0 to 3"),
        ([-1, 0, *[1] * 10], "negative"),
        ([0, 0, np.inf, *[1] * 9], "not finite"),
        ([0, 0, *[1] * 10] * 2001, "limit of 2000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tracks_are_refused_by_name(mission, row, says):
    onboard = Onboard(mission(sensors=["tracks"]))
    onboard.senses.receivers[TOPICS.tracks](pack_table(row), FACING_NORTH, 0.0)
    assert says in onboard.waiting_for


def test_on_a_real_vehicle_still_obstacles_are_a_map_and_in_simulation_they_must_be_sensed(mission):
    pole = {"shape": "cylinder", "base_m": [6, 0, 0], "radius_m": 1, "height_m": 20}
    real, simulated = (Onboard(mission(obstacles=[pole]), each) for each in (PilotSettings(), AUTOSTART))
    assert (places(real.senses.around(0)).tolist(), real.waiting_for) == ([[6, 0, 0]], "")
    assert len(simulated.senses.around(0).shape) == 0 and "obstacle_tracks" in simulated.waiting_for


def estimate(namespace, origin_m, position_m, east_m_s=0, **more):
    payload = local_position(*np.array([origin_m, position_m, [east_m_s, 0, 0]], dtype=float), **more)
    return VehicleTopics(namespace, "quad", DEFAULT_RELEASE).px4("VehicleLocalPosition"), payload


def test_a_neighbour_is_placed_across_origins_and_missed_when_silent(mission):
    onboard = Onboard(mission(neighbours=[{"namespace": "/"}, {"namespace": "px4_1", "radius_m": 0.5}]))
    own = estimate("", [0, 0, 0], [0, 50, 0], eph=0.3)
    onboard.hear(own, estimate("px4_1", [0, 0, 0], [0, 0, 0], xy_global=False), time_s=99)
    assert "/px4_1/fmu/out/vehicle_local_position" in onboard.waiting_for
    assert "has no global position" in onboard.waiting_for
    seen = onboard.hear(own, estimate("px4_1", [9, 100, -7], [3, 50, 1], east_m_s=2, eph=0.4))
    assert seen.rows()[0, 2:10] == pytest.approx([13, 20, 2, 2, 0, 0, 1, 4], abs=0.01)
    onboard.hear(own, time_s=101)
    assert onboard.senses.silence(101).endswith("is silent)")
