"""The checks that a pilot makes before it will fly. `uav-rl doctor` prints the same ones."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.px4.autopilot import Autopilot
from uav_rl_control.px4.link_meter import LinkMeter
from uav_rl_control.px4.parameters import check_parameters, shipped_parameters


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str = ""
    blocking: bool = True  # a failure that is not blocking is a warning

    def __str__(self) -> str:
        return self.detail if self.ok or not self.remedy else f"{self.detail}; {self.remedy}"

    @property
    def row(self) -> str:
        return f"{'ok' if self.ok else 'FAIL' if self.blocking else 'warn':5}{self.name:14}{self}"


class Survey(NamedTuple):
    """What only the node can see: the ROS graph, and this computer."""

    px4_topics: list[str]  # every /fmu/out/ topic that has a publisher
    odometry_publishers: int
    twins: list[str]  # other namespaces whose PX4 has the same system id
    agent_running: bool
    step_ms: float


class Needs(NamedTuple):
    rate_hz: float
    gap_s: float
    round_trip_s: float


_NEEDS = {
    "torque": Needs(80, 0.04, 0.03),
    "rates": Needs(40, 0.1, 0.06),
    "attitude": Needs(20, 0.2, 0.1),
    "plane": Needs(10, 0.3, 0.3),
}
_FASTER_LINK = "use 921600 baud or Ethernet, and turn MAVLink off on that port"
_STEP_SHARE = 0.5


def _stem(topic: str) -> str:
    return re.sub(r".*/|_v\d+$", "", topic)


def _silence(expected: str, survey: Survey | None) -> Finding:
    """Tells apart no agent, no vehicle, another name and no data."""
    if survey is None:
        return Finding(
            "vehicle", False, "waiting for PX4", "are it and the XRCE-DDS agent running, in this domain and namespace?"
        )
    if expected in survey.px4_topics:
        remedy = f"its time sync needs round trips under 10 ms: {_FASTER_LINK}"
        return Finding("vehicle", False, f"PX4 is connected, but has sent nothing on {expected}", remedy)
    if near := [topic for topic in survey.px4_topics if _stem(topic) == _stem(expected)]:
        remedy = "set the namespace to match, or build the px4_msgs of the firmware's release"
        return Finding("vehicle", False, f"expected {expected}, but found {near[0]}", remedy)
    if survey.agent_running:
        remedy = "check the cable, UXRCE_DDS_CFG, the baud rate, and that UXRCE_DDS_DOM_ID equals ROS_DOMAIN_ID"
        return Finding("vehicle", False, "the agent runs, but no PX4 has connected to it", remedy)
    return Finding(
        "agent",
        False,
        "no XRCE-DDS agent runs on this computer",
        "start MicroXRCEAgent, or give vehicle.launch.py a link",
    )


def connection(briefing: Briefing, autopilot: Autopilot, survey: Survey | None, prefix: str) -> Iterator[Finding]:
    """Stops at the first failure, since nothing later can be known."""
    check = autopilot.layout_check
    if not check.answered:
        yield _silence(f"{prefix}{autopilot.layouts['VehicleOdometry'].topic}", survey)
        return
    yield Finding("vehicle", True, "PX4 answers through the agent")
    if not check.passed:
        yield Finding("layouts", False, check.mismatch or "checking message layouts")
        return
    yield Finding("firmware", True, f"PX4 {briefing.release}, as px4_msgs is")
    yield Finding("layouts", True, f"all match: {', '.join(check.matched)}")
    if silent := autopilot.silent():
        yield (
            _silence(prefix + silent[0], survey)
            if survey
            else Finding("topics", False, f"PX4 has sent nothing on {prefix}{silent[0]}")
        )
        return
    fault = autopilot.fault()
    yield Finding("vehicle type", not fault, fault or autopilot.vehicle_type.name.lower())
    twins = [f"the one in {twin}" for twin in survey.twins] if survey else []
    if autopilot.system_id_changed or (survey and survey.odometry_publishers > 1):
        yield Finding(
            "ids", False, "two autopilots publish on these topics", "give each its own namespace and UXRCE_DDS_KEY"
        )
    else:
        shared = f", as has {' and '.join(twins)}" if twins else ""
        yield Finding("ids", not twins, f"system id {autopilot.system_id}{shared}", "give each its own MAV_SYS_ID")


def link(briefing: Briefing, meter: LinkMeter, survey: Survey | None) -> Iterator[Finding]:
    """A simulation may be given a poor link on purpose, so there these only warn."""
    real, output = not briefing.settings.simulation, briefing.output
    if not meter.full:
        yield Finding("link", False, "measuring the link", blocking=real)
        return
    needs = _NEEDS[output]
    remedy = _FASTER_LINK + (", or send body rates" if output == "torque" else "")
    measured = (
        ("rate", meter.rate_hz >= needs.rate_hz, f"state at {meter.rate_hz:.0f} Hz, of {needs.rate_hz:g} needed"),
        (
            "gaps",
            meter.longest_gap_s <= needs.gap_s,
            f"longest gap {1e3 * meter.longest_gap_s:.0f} ms, of {1e3 * needs.gap_s:g} allowed",
        ),
        (
            "round trip",
            meter.round_trip_s <= needs.round_trip_s,
            f"{1e3 * meter.round_trip_s:.0f} ms, of {1e3 * needs.round_trip_s:g} allowed",
        ),
    )
    yield from (Finding(name, ok, detail, remedy, real) for name, ok, detail in measured)
    steady = meter.jumps == 0 and (not real or abs(meter.clock_rate - 1) < 0.05)
    detail = f"PX4's clock runs at {meter.clock_rate:.2f} of this computer's, with {meter.jumps} jumps"
    yield Finding(
        "clock", steady, detail, "flight is not affected, but stamps in bags are: set UXRCE_DDS_SYNCT to 0", False
    )
    if survey:
        allowed_ms = 1e3 * _STEP_SHARE / needs.rate_hz
        detail = f"a control step takes {survey.step_ms:.2f} ms, of {allowed_ms:.1f} allowed"
        yield Finding(
            "step time", survey.step_ms <= allowed_ms, detail, "stop other work, or use a faster computer", real
        )


def fitness(briefing: Briefing, hardware_in_the_loop: bool) -> Iterator[Finding]:
    """Whether the files that describe a real vehicle can be trusted with it."""
    airframe, torque = briefing.mission.airframe, briefing.output == "torque"
    if airframe.source == "simulator" or airframe.gazebo_model:
        detail = f"{airframe.name} is a simulator's airframe"
        yield Finding(
            "airframe", hardware_in_the_loop, detail, "write a file for the real vehicle (docs/deployment.md)"
        )
    else:
        remedy = "torque needs one whose scales and lag were identified in flight; send body rates until then"
        yield Finding(
            "airframe", airframe.source == "identified" or not torque, f"{airframe.name} is {airframe.source}", remedy
        )
    load = f"load {shipped_parameters(airframe.kind)}"
    if briefing.px4_parameters is None:
        yield Finding(
            "parameters",
            False,
            "PX4's parameters were not checked",
            f"{load}, save them all, and pass px4_params",
            torque,
        )
    else:
        wrong = check_parameters(airframe.kind, briefing.px4_parameters)
        yield Finding("parameters", not wrong, "; ".join(wrong) or "PX4 will take over if the link dies", load)
