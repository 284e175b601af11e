"""Logs in, flight records out: what a script imports. docs/analysis.md describes the record."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from uav_rl_control.analysis.derived import derive
from uav_rl_control.analysis.merging import merge
from uav_rl_control.analysis.model import Event, FlightRecord, Level, Series, Vehicle, told_apart
from uav_rl_control.analysis.reading.bag import Bag, read_bag
from uav_rl_control.analysis.reading.bag_flight import bag_flight, wanted
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.schema import InputError

__all__ = ["Bag", "Event", "FlightRecord", "Level", "Series", "Vehicle", "read_bag", "read_flight", "read_merged"]


def is_ulog(path: Path) -> bool:
    with blaming(path):
        if path.is_dir():
            return False
        if path.exists() and not path.is_file():
            raise InputError("not a file or a folder")
        with path.open("rb") as file:
            return file.read(4) == b"ULog"


def _read(path: Path, release: str | None) -> FlightRecord:
    if release:
        layouts(release)
    if is_ulog(path):
        from uav_rl_control.analysis.reading.ulog_flight import ulog_flight  # a ROS install has no pyulog

        record = ulog_flight(path)
    else:
        bag, place = read_bag(path, wanted), path.resolve()
        while place.name in ("bag", "bag_0.db3", "metadata.yaml"):
            place = place.parent
        with blaming(path):
            record = bag_flight(bag, place.name, release)
    if not record.vehicles:
        raise InputError(
            f"{path}: holds no valid sample of a vehicle's state" + ("" if record.whole else " before its cut")
        )
    return record


def read_flight(path: str | PathLike[str], release: str | None = None) -> FlightRecord:
    """A ULog, or a rosbag2's folder or file. release, such as "1.16", settles layouts that the bag leaves open."""
    return derive(_read(Path(path), release))


def read_merged(paths: Iterable[str | PathLike[str]], release: str | None = None) -> FlightRecord:
    """The logs that each aircraft of one flight kept, on one time axis."""
    return derive(merge(told_apart([_read(Path(path), release) for path in paths])))
