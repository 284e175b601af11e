"""PX4's numbers. They are the same in every supported release."""

from enum import IntEnum

ARMED, DISARMED = 2, 1
FORCE_DISARM = 21196


class Mode(IntEnum):
    """VehicleStatus.nav_state."""

    MANUAL = 0
    ALTITUDE = 1
    POSITION = 2
    MISSION = 3
    HOLD = 4
    RETURN = 5
    ACRO = 10
    DESCEND = 12
    TERMINATION = 13
    OFFBOARD = 14
    STABILIZED = 15
    TAKEOFF = 17
    LAND = 18


class VehicleType(IntEnum):
    QUADROTOR = 1
    PLANE = 2


class CommandId(IntEnum):
    RETURN = 20
    LAND = 21
    TAKEOFF = 22
    SET_MODE = 176
    CHANGE_ALTITUDE = 186  # also selects Hold
    ARM = 400
    SET_NAV_STATE = 100001


class Result(IntEnum):
    ACCEPTED = 0
    TEMPORARILY_REJECTED = 1
    DENIED = 2
    UNSUPPORTED = 3
    FAILED = 4
    IN_PROGRESS = 5
    CANCELLED = 6


def describe(kind: type[IntEnum], value: int) -> str:
    names = {member.value: member.name for member in kind}
    return names.get(value, f"number {value}").lower().replace("_", " ")
