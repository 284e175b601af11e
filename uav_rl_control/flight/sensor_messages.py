"""LaserScan, PointCloud2 and TFMessage as CDR bytes. Each reader raises ValueError for what it cannot use."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from uav_rl_control.geometry.arrays import Array, norm
from uav_rl_control.px4.layouts import CDR_HEADER

SCAN = "sensor_msgs/msg/LaserScan"
CLOUD = "sensor_msgs/msg/PointCloud2"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
MAX_POINTS = 500_000
_FLOAT32, _FLOAT64 = 7, 8  # PointField's codes


class _Reader:
    def __init__(self, payload: bytes) -> None:
        if payload[:2] != CDR_HEADER[:2]:
            raise ValueError("it is not little-endian CDR")
        self._data, self._offset = memoryview(payload)[len(CDR_HEADER) :], 0

    def take(self, size: int, alignment: int = 1) -> memoryview:
        start = self._offset + -self._offset % alignment
        self._offset = start + size
        if self._offset > len(self._data):
            raise ValueError("it is cut short")
        return self._data[start : self._offset]

    def numbers(self, codes: str) -> list[Any]:
        return [struct.unpack(f"<{code}", self.take(*[struct.calcsize(code)] * 2))[0] for code in codes]

    def sequence(self, item_size: int = 1) -> memoryview:
        return self.take(self.numbers("I")[0] * item_size)

    def text(self) -> str:
        return bytes(self.sequence()[:-1]).decode(errors="replace")

    def frame(self) -> str:
        return self.text().lstrip("/")

    def header(self) -> tuple[int, str]:
        seconds, nanoseconds = self.numbers("iI")
        return seconds * 10**9 + nanoseconds, self.frame()


class _Writer(bytearray):
    def numbers(self, codes: str, *values: float) -> "_Writer":
        for code, value in zip(codes, values, strict=True):
            self.extend(bytes(-len(self) % struct.calcsize(code)) + struct.pack(f"<{code}", value))
        return self

    def sequence(self, data: bytes, item_size: int = 1) -> "_Writer":
        self.numbers("I", len(data) // item_size).extend(data)
        return self

    def text(self, text: str) -> "_Writer":
        return self.sequence(text.encode() + b"\0")

    def header(self, stamp_ns: int, frame: str) -> "_Writer":
        return self.numbers("iI", *divmod(stamp_ns, 10**9)).text(frame)


class Scan(NamedTuple):
    stamp_ns: int
    frame: str
    angles_rad: Array
    ranges_m: Array
    least_m: float
    most_m: float

    def pack(self) -> bytes:
        first, second, last = self.angles_rad[[0, 1, -1]]
        out = _Writer().header(self.stamp_ns, self.frame)
        out.numbers("f" * 7, first, last, second - first, 0, 0, self.least_m, self.most_m)
        return CDR_HEADER + out.sequence(self.ranges_m.astype("<f4").tobytes(), 4).sequence(b"")

    @classmethod
    def unpack(cls, payload: bytes) -> "Scan":
        reader = _Reader(payload)
        header, (first, _, step, _, _, least, most) = reader.header(), reader.numbers("f" * 7)
        ranges = np.frombuffer(reader.sequence(4), "<f4").astype(float)
        if not (np.isfinite([first, step, least]).all() and step and least < most):
            raise ValueError("its angles or its range limits are not set")
        _check_size(len(ranges))
        return cls(*header, first + step * np.arange(len(ranges)), ranges, least, most)


class Cloud(NamedTuple):
    stamp_ns: int
    frame: str
    points_m: Array

    def pack(self) -> bytes:
        count, out = len(self.points_m), _Writer().header(self.stamp_ns, self.frame)
        out.numbers("III", 1, count, 3)
        for index, name in enumerate("xyz"):
            out.text(name).numbers("IBI", 4 * index, _FLOAT32, 1)
        out.numbers("?II", False, 12, 12 * count).sequence(self.points_m.astype("<f4").tobytes())
        return CDR_HEADER + out.numbers("?", bool(np.isfinite(self.points_m).all()))

    @classmethod
    def unpack(cls, payload: bytes) -> "Cloud":
        reader = _Reader(payload)
        header, (height, width, count) = reader.header(), reader.numbers("III")
        fields = {reader.text(): reader.numbers("IBI") for _ in range(count)}
        big_endian, point_step, row_step = reader.numbers("?II")
        data = reader.sequence()
        if not height * width:
            return cls(*header, np.zeros((0, 3)))
        _check_size(height * width)
        row_step = max(row_step, width * point_step)  # some drivers leave it unset
        if len(data) < (height - 1) * row_step + width * point_step:
            raise ValueError(f"it has too little data for {height} by {width} points")
        columns = []
        for name in "xyz":
            offset, code, _ = fields.get(name, (0, 0, 0))
            kind = np.dtype((">" if big_endian else "<") + ("f4" if code == _FLOAT32 else "f8"))
            if code not in (_FLOAT32, _FLOAT64) or offset + kind.itemsize > point_step:
                raise ValueError(f"its points have no float field {name}")
            columns.append(np.ndarray((height, width), kind, data, offset, (row_step, point_step)).ravel())
        return cls(*header, np.array(columns, dtype=float).T)


def _check_size(points: int) -> None:
    if points > MAX_POINTS:
        raise ValueError(f"it has more than the limit of {MAX_POINTS:,} points")


class Transform(NamedTuple):
    parent: str
    child: str
    offset_m: Array
    attitude: Array

    def pack(self) -> bytes:
        out = _Writer().numbers("I", 1).header(0, self.parent).text(self.child)
        return CDR_HEADER + out.numbers("d" * 7, *self.offset_m, *np.roll(self.attitude, -1))


def unpack_transforms(payload: bytes) -> Iterator[Transform]:
    """Leaves out those that are no rigid motion, as tf2 does."""
    reader = _Reader(payload)
    for _ in range(reader.numbers("I")[0]):
        (_, parent), child, numbers = reader.header(), reader.frame(), np.array(reader.numbers("d" * 7))
        if (np.abs(numbers) < 1e6).all() and abs((length := norm(numbers[3:])) - 1) < 0.01:
            yield Transform(parent, child, numbers[:3], np.roll(numbers[3:], 1) / length)
