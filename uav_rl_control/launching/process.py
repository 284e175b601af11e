"""A process that a flight needs, as data."""

import sys
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Tool:
    """Someone else's program. Its output goes to a log file."""

    name: str
    arguments: tuple[str, ...]
    log: Path
    environment: dict[str, str] = field(default_factory=dict)
    essential: bool = True  # the flight ends when it does
    respawn: bool = False
    grace_s: float = 0.0

    @property
    def command(self) -> list[str]:
        return [
            sys.executable,
            "-m",
            "uav_rl_control.launching.tool",
            "respawn" if self.respawn else "once",
            str(self.log),
            *self.arguments,
        ]


@dataclass(frozen=True)
class RosNode:
    name: str
    namespace: str
    params_file: Path
    log_level: str
    essential: bool = True
    grace_s: float = 0.0  # how long the others run on after it has ended
    remaps: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}".strip("/").replace("/", ".")

    @property
    def arguments(self) -> list[str]:
        """For this Python, so that the node sees the packages that the launcher sees."""
        # Older Fast DDS reads the loopback profile from a variable that newer ones warn of.
        levels = ("--log-level", self.log_level, "--log-level", "rmw_fastrtps_shared_cpp:=error")
        return [
            "-m",
            f"uav_rl_control.nodes.{self.name}",
            "--ros-args",
            *levels,
            *(word for remap in self.remaps for word in ("-r", remap)),
        ]

    @property
    def command(self) -> list[str]:
        return [
            sys.executable,
            *self.arguments,
            "-r",
            f"__ns:={self.namespace}",
            "--params-file",
            str(self.params_file),
        ]


Process = Tool | RosNode
GRACE_S = 5.0  # for whichever of a pilot and its guardian is left to hand the vehicle over
STOP_TIMEOUT_S = 10.0  # a recorder has a bag to close
