"""The standard messages that control loops use, as CDR bytes, so that they need no ROS."""

import json
import struct
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.px4.layouts import CDR_HEADER

TEXT = "std_msgs/msg/String"
TABLE = "std_msgs/msg/Float64MultiArray"
BLOB = "std_msgs/msg/UInt8MultiArray"
VECTOR = "geometry_msgs/msg/Vector3Stamped"
POSE = "geometry_msgs/msg/PoseStamped"
QUATERNION = "geometry_msgs/msg/QuaternionStamped"
MAP_FRAME = "map"


class Schema(NamedTuple):
    definition: str
    type_hash: str


def _schema(type_hash: str, fields: str, *parts: tuple[str, str]) -> Schema:
    blocks = [fields, *(f"{'=' * 80}\nMSG: {name}\n{body}" for name, body in parts)]
    return Schema("\n".join(blocks) + "\n", f"RIHS01_{type_hash}")


_XYZ = "float64 x\nfloat64 y\nfloat64 z"
_HEADER = (
    ("std_msgs/Header", "builtin_interfaces/Time stamp\nstring frame_id"),
    ("builtin_interfaces/Time", "int32 sec\nuint32 nanosec"),
)
_LAYOUT = (
    ("std_msgs/MultiArrayLayout", "std_msgs/MultiArrayDimension[] dim\nuint32 data_offset"),
    ("std_msgs/MultiArrayDimension", "string label\nuint32 size\nuint32 stride"),
)
SCHEMAS = {
    TEXT: _schema("df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18", "string data"),
    TABLE: _schema(
        "1025ddc6b9552d191f89ef1a8d2f60f3d373e28b283d8891ddcc974e8c55397f",
        "std_msgs/MultiArrayLayout layout\nfloat64[] data",
        *_LAYOUT,
    ),
    BLOB: _schema(
        "5687e861b8d307a5e48b7515467ae7a5fc2daf805bd0ce6d8e9e604bade9f385",
        "std_msgs/MultiArrayLayout layout\nuint8[] data",
        *_LAYOUT,
    ),
    VECTOR: _schema(
        "d4829622288cbb443886e7ea94ea5671a3b1be6bab4ad04224432a65f7d7887a",
        "std_msgs/Header header\ngeometry_msgs/Vector3 vector",
        *_HEADER,
        ("geometry_msgs/Vector3", _XYZ),
    ),
    QUATERNION: _schema(
        "381add86c6c3160644d228ca342182c7fd6c7fab11c7a85ad817a9cc22dbac6e",
        "std_msgs/Header header\ngeometry_msgs/Quaternion quaternion",
        *_HEADER,
        ("geometry_msgs/Quaternion", f"{_XYZ}\nfloat64 w"),
    ),
    POSE: _schema(
        "10f3786d7d40fd2b54367835614bff85d4ad3b5dab62bf8bca0cc232d73b4cd8",
        "std_msgs/Header header\ngeometry_msgs/Pose pose",
        *_HEADER,
        ("geometry_msgs/Pose", "geometry_msgs/Point position\ngeometry_msgs/Quaternion orientation"),
        ("geometry_msgs/Point", _XYZ),
        ("geometry_msgs/Quaternion", f"{_XYZ}\nfloat64 w"),
    ),
}


def _count(payload: bytes, offset: int) -> int:
    return int.from_bytes(payload[offset : offset + 4], "little")


def _aligned(offset: int, size: int) -> int:
    return offset + -(offset - len(CDR_HEADER)) % size


def pack_text(text: str) -> bytes:
    data = text.encode() + b"\0"
    return CDR_HEADER + struct.pack("<I", len(data)) + data


def unpack_text(payload: bytes, offset: int = 4) -> str:
    return payload[offset + 4 : offset + 3 + _count(payload, offset)].decode(errors="replace")


def pack_json(value: object) -> bytes:
    return pack_text(json.dumps(value))


def unpack_json(payload: bytes) -> Any:
    return json.loads(unpack_text(payload))


def pack_table(rows: Array | list[float]) -> bytes:
    """Rows laid end to end; the topic fixes their columns."""
    data = np.asarray(rows, "<f8")
    return CDR_HEADER + struct.pack("<III", 0, 0, data.size) + (bytes(4) + data.tobytes() if data.size else b"")


def unpack_table(payload: bytes, columns: int) -> Array:
    """Raises ValueError unless the data is whole rows. Any layout that the sender described is skipped."""
    offset = 8
    for _ in range(_count(payload, 4)):
        offset = _aligned(offset + 4 + _count(payload, offset), 4) + 8
        if offset > len(payload):
            raise ValueError("the layout runs past the end")
    count = _count(payload, offset + 4)
    return np.frombuffer(payload, "<f8", count, _aligned(offset + 8, 8) if count else 0).reshape(-1, columns)


def pack_blob(data: bytes) -> bytes:
    return CDR_HEADER + struct.pack("<III", 0, 0, len(data)) + data


def unpack_blob(payload: bytes) -> bytes:
    return payload[16 : 16 + _count(payload, 12)]


@lru_cache(maxsize=1)  # a step sends all its signals with one stamp
def _header(now_ns: int, frame: str) -> bytes:
    head = CDR_HEADER + struct.pack("<iI", *divmod(now_ns, 10**9)) + pack_text(frame)[4:]
    return head.ljust(_aligned(len(head), 8), b"\0")


def pack_stamped(now_ns: int, numbers: Array | tuple[float, ...], frame: str = MAP_FRAME) -> bytes:
    """A Vector3Stamped from three numbers, or a PoseStamped from seven."""
    return _header(now_ns, frame) + np.asarray(numbers, "<f8").tobytes()


def unpack_stamped(payload: bytes, count: int) -> tuple[str, Array]:
    return unpack_text(payload, 12), np.frombuffer(payload, "<f8", count, _aligned(16 + _count(payload, 12), 8))


def pack_pose(now_ns: int, position_m: Array, attitude: Array) -> bytes:
    """ROS puts a quaternion's w last."""
    return pack_stamped(now_ns, np.concatenate([position_m, attitude[1:], attitude[:1]]))


def unpack_pose(payload: bytes) -> tuple[str, Array, Array]:
    frame, numbers = unpack_stamped(payload, 7)
    return frame, numbers[:3], numbers[[6, 3, 4, 5]]
