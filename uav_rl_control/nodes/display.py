"""What RViz and diagnostic tools expect: TF, paths, markers and /diagnostics, kept out of the control loops."""

import math
import time
from collections import deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped, TransformStamped, Vector3
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from uav_rl_control.avoidance.obstacles import Field
from uav_rl_control.flight.messages import unpack_pose, unpack_table
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import TRUTH_COLUMNS, VehicleTopics, join, truth_topic
from uav_rl_control.nodes.markers import goal_marker, obstacle_marker, ring_marker
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell, run

_FRAME_S = 0.05
_FRAMES_PER_PATH_POSE, _FRAMES_PER_REPORT, _PATH_POSES = 5, 20, 2400
_STALE_S = 2.0
_WARNINGS = (Phase.WAITING, Phase.RELEASED, Phase.LOITERING)


class VehicleView:
    def __init__(self, shell: Shell, name: str) -> None:
        self.name, self.topics = name, VehicleTopics(shell.crew[0], name, shell.release)
        self.path_publisher = shell.node.create_publisher(Path, join(self.topics.namespace, "path"), 1)
        self.trail: deque[PoseStamped] = deque(maxlen=_PATH_POSES)
        self.status = Status(Phase.WAITING)
        self.pose: PoseStamped | None = None
        self.heard_s = -math.inf

    def transform(self, pose: PoseStamped) -> TransformStamped:
        transform, p = TransformStamped(header=pose.header, child_frame_id=self.topics.body_frame), pose.pose.position
        transform.transform.translation, transform.transform.rotation = (
            Vector3(x=p.x, y=p.y, z=p.z),
            pose.pose.orientation,
        )
        return transform

    def diagnosis(self) -> DiagnosticStatus:
        phase, age_s = self.status.phase, time.monotonic() - self.heard_s
        level = DiagnosticStatus.WARN if phase in _WARNINGS else DiagnosticStatus.OK
        if phase is Phase.FAILED:
            level = DiagnosticStatus.ERROR
        elif phase is not Phase.WAITING and age_s > _STALE_S:
            level = DiagnosticStatus.STALE
        values = [KeyValue(key="phase", value=phase.value), KeyValue(key="pose_age_s", value=f"{age_s:.2f}")]
        name = f"uav_rl_control: {self.name}"
        return DiagnosticStatus(
            level=level, name=name, message=str(self.status), hardware_id=self.topics.namespace, values=values
        )


class Display:
    def __init__(self, shell: Shell) -> None:
        node, self._scenario = shell.node, shell.mission.scenario
        self._node, self._views = node, [VehicleView(shell, name) for name in shell.crew[1]]
        self._view_of = {topic: view for view in self._views for topic in (view.topics.pose, view.topics.status)}
        self._ports = Ports(node, [truth_topic(node.get_namespace()), *self._view_of], ())
        self._tf = node.create_publisher(TFMessage, "/tf", 10)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._markers = node.create_publisher(MarkerArray, "markers", 1)
        self._obstacles = getattr(self._scenario, "obstacles", ())
        self._field = Field(self._obstacles)
        self._obstacles_m, self._leader_m = self._field.at(0.0).position_m, np.zeros(3)
        self._frames = 0

    def _receive(self, topic: Topic, payload: bytes) -> list[TransformStamped]:
        view = self._view_of.get(topic)
        if view is None:
            self._obstacles_m[self._field.moving] = unpack_table(payload, len(TRUTH_COLUMNS))[len(self._views) :, 2:5]
        elif topic == view.topics.status:
            view.status = Status.unpack(payload)
        else:
            view.pose, view.heard_s = deserialize_message(payload, PoseStamped), time.monotonic()
            if view is self._views[0]:
                self._leader_m = unpack_pose(payload)[1]
            return [view.transform(view.pose)]
        return []

    def _scene(self, everything: bool) -> MarkerArray:
        shown = range(len(self._obstacles)) if everything else self._field.moving.tolist()
        markers = [obstacle_marker(index, self._obstacles[index], self._obstacles_m[index]) for index in shown]
        route = getattr(self._scenario, "route_m", ())
        markers += (goal_marker(index, np.array(place)) for index, place in enumerate(route))
        markers += (
            ring_marker(index, self._leader_m, radius)
            for index, radius in enumerate(getattr(self._scenario, "band_m", ()))
        )
        return MarkerArray(markers=markers)

    def draw(self) -> None:
        if transforms := [transform for packet in self._ports.take() for transform in self._receive(*packet)]:
            self._tf.publish(TFMessage(transforms=transforms))
        self._frames += 1
        report = self._frames % _FRAMES_PER_REPORT == 0
        # Markers and paths are costly to build, so they are built only for someone who looks.
        if self._markers.get_subscription_count():
            self._markers.publish(self._scene(everything=report))
        for view in self._views:
            if view.pose and self._frames % _FRAMES_PER_PATH_POSE == 0:
                view.trail.append(view.pose)
            if view.pose and report and view.path_publisher.get_subscription_count():
                view.path_publisher.publish(Path(header=view.pose.header, poses=list(view.trail)))
        if report:
            diagnostics = DiagnosticArray(status=[view.diagnosis() for view in self._views])
            diagnostics.header.stamp = self._node.get_clock().now().to_msg()
            self._diagnostics.publish(diagnostics)


def show(shell: Shell) -> int:
    display = Display(shell)
    shell.settle()
    while shell.running:
        display.draw()
        shell.serve()
        time.sleep(_FRAME_S)
    return 0


def main() -> None:
    run("display", show)


if __name__ == "__main__":
    main()
