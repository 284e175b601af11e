"""Looks at the ROS graph and at this computer, for the preflight checks."""

import contextlib
import re
import statistics
import time
from pathlib import Path

from rclpy.node import Node

from uav_rl_control.flight.messages import pack_json
from uav_rl_control.flight.pilot import Pilot
from uav_rl_control.flight.preflight import Survey
from uav_rl_control.flight.program import Packet
from uav_rl_control.nodes.ports import Ports

_PERIOD_S = 0.5
_REHEARSALS = 30


def _agent_running() -> bool:
    for path in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if re.match(rb"(?i)micro-?xrce", path.read_bytes()):
                return True
    return False


def _step_ms(pilot: Pilot) -> float:
    times_s = []
    for _ in range(_REHEARSALS):
        began_s = time.perf_counter()
        pilot.rehearse()
        times_s.append(time.perf_counter() - began_s)
    return 1e3 * statistics.median(times_s)


class Surveyor:
    def __init__(self, node: Node, pilot: Pilot) -> None:
        self._node, self._pilot, self._step_ms = node, pilot, _step_ms(pilot)
        self._status = pilot.topics.px4("VehicleStatus")
        self._others: dict[str, Ports] = {}
        self._system_ids: dict[str, int] = {}
        self._surveyed_s = 0.0

    def packets(self) -> list[Packet]:
        if time.monotonic() - self._surveyed_s < _PERIOD_S:
            return []
        self._surveyed_s, node, autopilot = time.monotonic(), self._node, self._pilot.autopilot
        names = [
            name for name, _ in node.get_topic_names_and_types() if "/fmu/out/" in name and node.count_publishers(name)
        ]
        suffix = str(autopilot.layouts["VehicleStatus"].topic)
        for name in names:
            if name.endswith(suffix) and name != self._status.name and name not in self._others:
                self._others[name] = Ports(node, [self._status._replace(name=name)], ())
        for name, ports in self._others.items():
            for _, payload in ports.take():
                self._system_ids[name.removesuffix(suffix) or "/"] = int(
                    autopilot.layouts["VehicleStatus"].unpack(payload)["system_id"]
                )
        own_id = autopilot.system_id if "VehicleStatus" in autopilot.latest else None
        twins = [namespace for namespace, system_id in self._system_ids.items() if system_id == own_id]
        names = [name for name in names if re.search("vehicle_|airspeed", name)]
        survey = Survey(names, node.count_publishers(self._pilot.trigger.name), twins, _agent_running(), self._step_ms)
        return [(self._pilot.topics.survey, pack_json(survey))]
