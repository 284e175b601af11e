"""A rosbag2's messages by topic, still as bytes. Neither metadata.yaml nor the message definitions are needed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from uav_rl_control.analysis.reading.storage import ZSTD, Channel, Rows, Storage, inflated
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.messages import unpack_json
from uav_rl_control.geometry.arrays import Indices
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.schema import InputError

Integers = NDArray[np.int64]
_FILE_NAME = re.compile(r"(.*?)(?:_(\d+))?\.(?:db3|mcap)(?:\.zstd)?")
_LISTED_FILE = re.compile(r"_(\d+)\.(?:db3|mcap)(?:\.zstd)?['\"]?\s*$", re.MULTILINE)


class Messages:
    """One topic's, as a sequence of (arrival in ns, payload) in the order that they were written."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.data = bytearray()  # every payload, end to end
        self._parts: list[Integers] = [np.zeros((3, 0), np.int64)]

    def extend(self, columns: Integers, data: bytes) -> None:
        self._parts.append(columns)
        self.data += data

    @cached_property
    def _columns(self) -> Integers:
        parts, self._parts = self._parts, []
        return np.hstack(parts)

    @property
    def time_ns(self) -> Integers:
        return self._columns[0]

    @property
    def order(self) -> Integers:
        """Each one's place among all the bag's messages."""
        return self._columns[1]

    @property
    def lengths(self) -> Integers:
        return self._columns[2]

    @cached_property
    def ends(self) -> Integers:
        return np.cumsum(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> tuple[int, bytes]:
        end = self.ends[index]
        return int(self.time_ns[index]), bytes(self.data[end - self.lengths[index] : end])

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        return zip(self.time_ns.tolist(), map(bytes, self.payloads()), strict=True)

    def payloads(self) -> Iterator[bytearray]:
        ends = self.ends.tolist()
        return map(self.data.__getitem__, map(slice, [0, *ends], ends))

    def usual_length(self) -> int:
        return int(np.sort(self.lengths)[len(self) // 2])

    def tails(self, width: int, which: Indices) -> NDArray[np.uint8]:
        """The last bytes of these messages, a row for each."""
        data = np.frombuffer(self.data, np.uint8)
        if len(data) == width * len(which):
            return data.reshape(-1, width)
        return sliding_window_view(data, width)[self.ends[which] - width] if len(which) else data[:0].reshape(0, width)


class _Topics(dict[str, Messages]):
    def __missing__(self, name: str) -> Messages:
        return Messages(Channel(name, ""))


@dataclass
class Bag:
    topics: dict[str, Messages] = field(default_factory=_Topics)  # one that was not recorded is empty
    names: set[str] = field(default_factory=set)  # of every topic, read or not
    damage: list[str] = field(default_factory=list)  # the files that are missing or unreadable
    whole: bool = True
    _count: int = 0

    @cached_property
    def briefings(self) -> list[Briefing]:
        """What each of this project's pilots flew with. Empty for a flight by other software."""
        manifests = [each[0][1] for name, each in self.topics.items() if name.endswith("/flight/manifest") and each]
        try:
            briefings = [Briefing.from_manifest(unpack_json(manifest)) for manifest in manifests]
            return sorted(briefings, key=lambda each: each.mission.scenario.vehicles.index(each.vehicle))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"its manifest is damaged, or from another version ({error})") from None

    def add(self, rows: Rows, channels: dict[int, Channel]) -> None:
        if not rows:
            return
        count, numbers, times, payloads = len(rows) // 3, rows[::3], rows[1::3], rows[2::3]
        try:
            sizes, objects = map(bytes.__len__, payloads), np.empty(count, object)
            channel_of, time_ns, lengths = (np.fromiter(each, np.int64, count) for each in (numbers, times, sizes))
        except (TypeError, ValueError, OverflowError):  # a damaged database may hold any type anywhere
            every = zip(numbers, times, payloads, strict=True)
            self.add([part for row in every if tuple(map(type, row)) == (int, int, bytes) for part in row], channels)
            return
        if payloads[0].startswith(ZSTD):
            payloads = [inflated(payload, "zstd") for payload in payloads]
            lengths[:] = list(map(len, payloads))
        objects[:] = payloads
        columns = np.array([time_ns, self._count + np.arange(count), lengths])
        self._count += count
        for number in np.unique(channel_of).tolist():
            channel, which = channels[number], np.flatnonzero(channel_of == number)
            if channel.name not in self.topics:
                self.topics[channel.name] = Messages(channel)
            self.topics[channel.name].extend(columns[:, which], b"".join(objects[which].tolist()))


def _files(folder: Path) -> tuple[list[Path], Iterable[int]]:
    """The parts of a split bag in order, and the numbers of those that are missing."""
    bags: dict[str, dict[int, Path]] = defaultdict(dict)
    # Playing a compressed bag leaves a plain copy beside it, which comes first in this order.
    for path in sorted(folder.iterdir()):
        if (match := _FILE_NAME.fullmatch(path.name)) and not path.name.startswith("._"):
            bags[match[1]].setdefault(int(match[2] or -1), path)
    if len(bags) != 1:
        raise InputError(
            f"holds {len(bags)} different bags; name the file of one"
            if bags
            else "not a rosbag2 folder: there is no .db3 or .mcap file in it"
        )
    (parts,), metadata = bags.values(), folder / "metadata.yaml"
    listed = _LISTED_FILE.findall(metadata.read_text(errors="replace")) if metadata.is_file() else []
    missing = sorted(set(map(int, listed)) - set(parts)) if min(parts) >= 0 else []
    return [parts[number] for number in sorted(parts)], missing


def read_bag(path: Path, wanted: Callable[[str, str], bool] = lambda name, kind: True) -> Bag:
    """A bag's folder, one of its files, or a flight's folder with bag/ in it. wanted picks topics by name and type."""
    bag = Bag()
    with blaming(path):
        path = path.parent if path.name == "metadata.yaml" else path / "bag" if (path / "bag").is_dir() else path
        files, missing = _files(path) if path.is_dir() else ([path], ())
        bag.damage += (f"part {number} of the bag is missing" for number in missing)
        for file in files:
            storage = Storage(wanted)
            try:
                for rows in storage.batches(file):
                    bag.add(rows, storage.channels)
            except InputError as error:
                if len(files) == 1:
                    raise
                bag.damage.append(f"{file.name} was left out: {error}")
            bag.names |= storage.names
            if file == files[-1]:
                bag.whole = storage.whole
            elif not storage.whole:
                bag.damage.append(f"{file.name} is cut short")
        if not bag.topics and (bag.damage or not bag.whole):
            raise InputError(bag.damage[0] if bag.damage else "it is cut before its first readable message")
    return bag
