"""The phases of a flight, as each pilot publishes them."""

from enum import Enum
from typing import NamedTuple

from uav_rl_control.flight.messages import pack_json, unpack_json


class Phase(str, Enum):
    WAITING = "waiting"  # for PX4, its estimate or a sensor
    READY = "ready"  # for the start service
    TAKEOFF = "takeoff"
    ENGAGING = "engaging"  # asking for offboard
    GATHERING = "gathering"
    MISSION = "mission"
    GUIDED = "guided"  # holding, or flying to a user's goal
    LOITERING = "loitering"  # a follower that has left its leader, or lost it
    LANDING = "landing"
    HANDING_OVER = "handing over"
    RELEASED = "released"  # PX4 or a pilot flies
    DONE = "done"
    FAILED = "failed"


class Status(NamedTuple):
    phase: Phase
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.phase.value}: {self.detail}" if self.detail else self.phase.value

    def pack(self) -> bytes:
        return pack_json({"phase": self.phase.value, "detail": self.detail})

    @classmethod
    def unpack(cls, payload: bytes) -> "Status":
        data = unpack_json(payload)
        return cls(Phase(data["phase"]), data["detail"])


ARRIVED = Status(Phase.DONE, "reached the goal")
