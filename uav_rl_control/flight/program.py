"""A program is what a node runs: bytes in, bytes out, with the time as an argument.

The same object runs under rclpy, in `simulate`, and over a recording.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Topic(NamedTuple):
    name: str
    type: str
    depth: int = 1  # of the queue: 1 keeps only the newest
    latched: bool = False  # reliable, and kept for late joiners; otherwise best-effort and volatile, as PX4 needs


Packet = tuple[Topic, bytes]


class Program(Protocol):
    @property
    def inputs(self) -> Sequence[Topic]: ...

    @property
    def outputs(self) -> Sequence[Topic]: ...

    def step(self, now_ns: int, inbox: Sequence[Packet]) -> list[Packet]: ...


IDLE_STEP_S = 0.02  # a pilot steps on each state sample, and this often without one
