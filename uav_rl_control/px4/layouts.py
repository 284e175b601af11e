"""The project's table of PX4 messages for each release, and their bytes on the wire.

Every PX4 message has a fixed size, so one numpy dtype decodes a single message or a whole bag of them.
"""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from uav_rl_control.settings.schema import InputError

RELEASES = ("1.15", "1.16", "1.17", "1.18")
DEFAULT_RELEASE = "1.17"
CDR_HEADER = b"\x00\x01\x00\x00"
Message = Any  # a numpy record, indexed by field name


class Layout:
    """One message type in one release."""

    def __init__(self, name: str, entry: Mapping[str, Any]) -> None:
        self.name = name
        self.type = f"px4_msgs/msg/{name}"
        self.topic: str | None = entry["topic"]
        self.max_hz: float | None = entry["max_hz"]
        self.type_hash: str = entry["type_hash"]
        self.px4_hash: int = entry["px4_hash"]
        self.constants: dict[str, int] = entry["constants"]
        self.fields: dict[str, str] = {field: kind for kind, field in map(str.split, entry["fields"].split(", "))}
        # CDR aligns each field to its own size, counted from the end of the header.
        formats, offsets, size = [], [], 0
        for kind in self.fields.values():
            base, _, length = kind.rstrip("]").partition("[")
            scalar = np.dtype("uint8" if base == "char" else base).newbyteorder("<")
            formats.append(np.dtype((scalar, (int(length),))) if length else scalar)
            size += -size % scalar.itemsize
            offsets.append(len(CDR_HEADER) + size)
            size += formats[-1].itemsize
        self.dtype = np.dtype({"names": list(self.fields), "formats": formats, "offsets": offsets})
        self._blank = CDR_HEADER + bytes(size + -size % 4)

    @property
    def unversioned_topic(self) -> str:
        return re.sub(r"_v\d+$", "", self.topic or "")

    @property
    def definition(self) -> str:
        """The text of a .msg file with this layout."""
        lines = [f"{'int32' if value < 0 else 'uint32'} {key}={value}" for key, value in self.constants.items()]
        return "\n".join(lines + [f"{kind} {field}" for field, kind in self.fields.items()]) + "\n"

    def pack(self, **values: object) -> bytes:
        """Fields that are left out are zero."""
        buffer = bytearray(self._blank)
        record = np.frombuffer(buffer, self.dtype, 1)[0]
        for field, value in values.items():
            record[field] = value
        return bytes(buffer)

    def pack_known(self, **values: object) -> bytes:
        """Pack the fields that this release has, of a set that covers several releases."""
        return self.pack(**{field: value for field, value in values.items() if field in self.fields})

    def unpack(self, payload: bytes) -> Message:
        # Another release's message may be shorter. It is then read as PX4 would, until the layout check refuses it.
        return np.frombuffer(payload.ljust(self.dtype.itemsize, b"\0"), self.dtype, 1)[0]


@cache
def _table() -> dict[str, list[dict[str, Any]]]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())


@cache
def layouts(release: str) -> dict[str, Layout]:
    if release not in RELEASES:
        raise InputError(f"PX4 {release} is not supported; use {', '.join(RELEASES)}")
    return {
        name: Layout(name, entry)
        for name, entries in _table().items()
        for entry in entries
        if release in entry["releases"]
    }


def releases_with_hash(name: str, px4_hash: int) -> list[str]:
    return [release for entry in _table()[name] if entry["px4_hash"] == px4_hash for release in entry["releases"]]


def release_of(package: object) -> str:
    """The release that an imported px4_msgs.msg belongs to. FailsafeFlags differs in every one."""
    fields = list(package.FailsafeFlags.get_fields_and_field_types())  # type: ignore[attr-defined]
    for release in RELEASES:
        if fields == list(layouts(release)["FailsafeFlags"].fields):
            return release
    raise InputError(
        f"the installed px4_msgs is from none of PX4 {', '.join(RELEASES)}; "
        "build the px4_msgs branch that matches the firmware, such as release/1.17"
    )
