"""Opens PX4's own log format."""

import contextlib
import io
import mmap
from collections.abc import Iterable
from pathlib import Path

from pyulog import ULog

from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.schema import InputError

_HEADER_BYTES, _DEFINITIONS_BYTES = 16, 2_000_000
_SYNC_MESSAGE = b"\x08\x00S" + ULog.SYNC_BYTES


def open_ulog(path: Path, topics: Iterable[str] | None = None, header_only: bool = False) -> ULog:
    """The named topics, or all. A file that is cut gives what comes before the cut; see `ends_whole`."""
    with blaming(path), path.open("rb") as file:
        if file.peek(1)[: len(ULog.HEADER_BYTES)] != ULog.HEADER_BYTES:
            raise InputError("not a readable ULog: " + ("it does not begin as one" if file.peek(1) else "it is empty"))
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # pyulog prints its complaints
                # The pyulog that goes with NumPy 1.21 has no option to stop after the header.
                source = io.BytesIO(file.read(_DEFINITIONS_BYTES)) if header_only else file
                return ULog(source, None if topics is None else list(topics))
        except Exception as error:  # damage comes out of pyulog as almost any kind of error
            raise InputError(f"not a readable ULog: {error}") from None


def ends_whole(path: Path, log: ULog) -> bool:
    """Whether the last message is complete, which pyulog does not tell."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        offset = max(_HEADER_BYTES, data.rfind(_SYNC_MESSAGE), *log._appended_offsets)
        while offset + 3 <= len(data):
            offset += 3 + data[offset] + 256 * data[offset + 1]
        return offset == len(data)


def logged_parameters(path: Path) -> dict[str, float]:
    """As they stood when the log began."""
    return {name: float(value) for name, value in open_ulog(path, (), header_only=True).initial_parameters.items()}
