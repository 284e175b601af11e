"""Reads PX4's own log format."""

import contextlib
import io
import struct
from pathlib import Path

from pyulog import ULog

from uav_rl_control.settings.schema import InputError


def logged_parameters(path: Path) -> dict[str, float]:
    """As they stood when the log began."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # pyulog prints its complaints
            values = ULog(str(path), parse_header_only=True).initial_parameters
    except (TypeError, ValueError, KeyError, IndexError, NotImplementedError, struct.error) as error:
        raise InputError(f"{path}: not a readable ULog ({error})") from None
    return {name: float(value) for name, value in values.items()}
