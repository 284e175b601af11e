"""Every topic's name, type and quality of service."""

from uav_rl_control.flight.messages import BLOB, POSE, QUATERNION, TABLE, TEXT, VECTOR
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.sensor_messages import CLOUD, SCAN, TRANSFORMS
from uav_rl_control.px4.layouts import layouts

# The columns of the tables.
TRACK_COLUMNS = (
    "age_s",
    "shape",
    "east_m",
    "north_m",
    "up_m",
    "east_m_s",
    "north_m_s",
    "up_m_s",
    "radius_m",
    "height_m",
    "half_width_m",
    "yaw_rad",
)
TRUTH_COLUMNS = ("time_s", "mission_s", "east_m", "north_m", "up_m", "qw", "qx", "qy", "qz")

QUADROTOR_SIGNALS = (
    "control/position_error",
    "control/attitude_error",
    "learning/critic",
    "learning/rate_actor",
    "learning/acceleration_actor",
    "learning/weight_norms",
    "learning/disturbance",
    "learning/effectiveness",
    "avoidance/clearance_risk_correction",
)
PLANE_SIGNALS = ("control/roll_airspeed_height",)
FOLLOWER_SIGNALS = ("formation/distance_heading_reward", "formation/error_override_age", "slot/east_north_layer")
MOUNTS = Topic("/tf_static", TRANSFORMS, 100, latched=True)
_EVENTS = ("VehicleCommand", "VehicleCommandAck", "MessageFormatResponse")


def join(namespace: str, name: str) -> str:
    return "/" + "/".join(part for part in f"{namespace}/{name}".split("/") if part)


def vehicle_namespace(namespace: str, vehicle: str) -> str:
    """A lone quadrotor keeps PX4's usual topic names; each plane has a namespace of its own."""
    return join(namespace, "" if vehicle == "quad" else vehicle)


def truth_topic(namespace: str) -> Topic:
    """One row for each vehicle, then one for each moving obstacle."""
    return Topic(join(namespace, "world/truth"), TABLE)


def ending_topic(namespace: str) -> Topic:
    """The simulator's own verdict, sent once."""
    return Topic(join(namespace, "world/ending"), TEXT, latched=True)


class VehicleTopics:
    def __init__(self, namespace: str, vehicle: str, release: str) -> None:
        self.namespace = vehicle_namespace(namespace, vehicle)
        self._layouts = layouts(release)
        self.body_frame = join(self.namespace, "base_link").lstrip("/")
        self.manifest = self._topic("flight/manifest", TEXT, latched=True)
        self.journal = self._topic("flight/journal", BLOB, 600, latched=True)
        self.status = self._topic("flight/status", TEXT, 20, latched=True)
        self.request = self._topic("flight/request", TEXT, 10)
        self.survey = self._topic("flight/survey", TEXT)
        self.guardian = self._topic("flight/guardian", TEXT)
        self.goal = self._topic("goal_pose", POSE)
        self.pose_setpoint = self._topic("setpoint/pose", POSE)
        self.attitude_setpoint = self._topic("setpoint/attitude", QUATERNION)
        self.pose = self._topic("pose", POSE)
        self.tracks = self._topic("obstacle_tracks", TABLE)
        self.scan, self.cloud = self._topic("scan", SCAN), self._topic("points", CLOUD)
        self.perceived = {name: self._topic(f"perception/{name}", TABLE) for name in ("scan", "cloud", "neighbours")}
        self.perception_status = self._topic("perception/status", TEXT, latched=True)
        self.radio_out = self._topic("radio/out", TABLE, 4)
        self.radio_in = self._topic("radio/in", TABLE, 100)

    def signal(self, name: str) -> Topic:
        return self._topic(name, VECTOR)

    def px4(self, message: str) -> Topic:
        layout = self._layouts[message]
        return self._topic(str(layout.topic), layout.type, 10 if message in _EVENTS else 1)

    def shadow(self, message: str) -> Topic:
        """Where a shadowing pilot sends what it would have sent to PX4."""
        return self._topic(f"shadow{self._layouts[message].topic}", self._layouts[message].type)

    def _topic(self, name: str, kind: str, depth: int = 1, latched: bool = False) -> Topic:
        return Topic(join(self.namespace, name), kind, depth, latched)
