"""The rows of one rosbag2 file, sqlite3 or MCAP, up to wherever it is cut.

rosbags' own readers refuse a file that is cut, and hand over one message at a time, which is too slow.
"""

import io
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from uav_rl_control.settings.schema import InputError

ZSTD = b"\x28\xb5\x2f\xfd"
_SQLITE, _MCAP = b"SQLite format 3\0", b"\x89MCAP0\r\n"
_ROWS_AT_ONCE, _ROWS_IN_A_PAGE, _BYTES_AT_ONCE = 10_000, 2000, 1 << 21
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 3, 4, 5, 6
_RECORD = struct.Struct("<BQH4xq")  # opcode, length and, if it is a message, its channel and time
_RECORD_HEAD, _MESSAGE_HEAD = 9, 31

Rows = list[Any]  # each message's channel, arrival in ns and payload, end to end: keeping tuples costs a fifth more


class Channel(NamedTuple):
    name: str
    type: str
    definition: str = ""  # the text of its .msg file, where the bag has it


def inflate(source: BinaryIO, target: BinaryIO, codec: str) -> bool:
    """Returns whether the stream was whole."""
    import pyarrow

    try:
        shutil.copyfileobj(pyarrow.CompressedInputStream(source, codec), target, 1 << 14)
    except OSError as error:
        if error.errno:  # the disk's fault, not the stream's
            raise
        return False
    return True


def inflated(data: bytes, codec: str) -> bytes:
    inflate(io.BytesIO(data), target := io.BytesIO(), codec)
    return target.getvalue()


def _counted(data: bytes, offset: int) -> tuple[str, int]:
    end = offset + 4 + struct.unpack_from("<I", data, offset)[0]
    return data[offset + 4 : end].decode(errors="replace"), end


class Storage:
    """Fills `channels` and settles `whole` as its rows are taken."""

    def __init__(self, wanted: Callable[[str, str], bool]) -> None:
        self._wanted = wanted
        self.channels: dict[int, Channel] = {}  # the wanted ones
        self.names: set[str] = set()  # of every topic
        self.whole = True
        self._schemas: dict[int, tuple[str, str]] = {}

    def batches(self, path: Path) -> Iterator[Rows]:
        with path.open("rb") as file:
            start = file.peek(1)[:100]
            if start.startswith(_SQLITE):
                yield from self._sqlite(path, start)
            elif start.startswith(_MCAP):
                yield from self._mcap(file)
            elif start.startswith(ZSTD):
                with tempfile.TemporaryDirectory() as folder:
                    with (plain := Path(folder, "plain")).open("wb") as target:
                        self.whole = inflate(file, target, "zstd")
                    if not plain.stat().st_size:
                        raise InputError("it is cut or damaged before any of it can be decompressed")
                    yield from self.batches(plain)
            elif start.startswith(b"#ROSBAG"):
                raise InputError("it is a ROS 1 bag; convert it with rosbags-convert")
            else:
                raise InputError("it is neither a rosbag2 nor a ULog" if start else "the file is empty")

    def _add(self, number: int, channel: Channel) -> None:
        self.names.add(channel.name)
        if self._wanted(channel.name, channel.type):
            self.channels[number] = channel

    def _sqlite(self, path: Path, header: bytes) -> Iterator[Rows]:
        log = path.with_name(f"{path.name}-wal")
        if log.is_file() and log.stat().st_size:
            # A power cut left the newest messages in the write-ahead log, and taking them in writes to both files.
            with tempfile.TemporaryDirectory() as folder:
                shutil.copyfile(log, Path(folder, log.name))
                yield from self._database(shutil.copyfile(path, Path(folder, path.name)).as_uri(), 0)
        else:
            page_bytes, pages = (int.from_bytes(part, "big") for part in (header[16:18], header[28:32]))
            page_bytes, size = 1 << 16 if page_bytes == 1 else page_bytes, path.stat().st_size
            self.whole &= size >= page_bytes * pages
            torn_bytes = page_bytes if size % max(page_bytes, 1) else 0
            yield from self._database(f"{path.resolve().as_uri()}?immutable=1", torn_bytes)

    def _database(self, uri: str, torn_bytes: int) -> Iterator[Rows]:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            try:
                database.execute("PRAGMA writable_schema = ON")  # or a file shorter than its header says is refused
                topics = database.execute("SELECT id, name, type FROM topics").fetchall()
                definitions = {}
                if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchone():
                    query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = ?"
                    definitions = dict(database.execute(query, ["ros2msg"]))
            except sqlite3.Error as error:
                cause = "it is no rosbag2 database, or is damaged" if self.whole else "it is cut before its topics"
                raise InputError(f"{cause} ({error})") from None
            for number, name, kind in topics:
                self._add(int(number), Channel(str(name), str(kind), str(definitions.get(kind) or "")))
            rows: Rows = []
            try:
                numbers = ",".join(map(str, self.channels))
                cursor = database.execute(
                    f"SELECT topic_id, timestamp, data FROM messages NOT INDEXED WHERE topic_id IN ({numbers})"
                )
                while True:
                    # Unlike fetchmany, this keeps what came before an error.
                    rows.extend(chain.from_iterable(islice(cursor, _ROWS_AT_ONCE)))
                    if len(rows) < 3 * _ROWS_AT_ONCE:
                        break
                    yield rows[: -3 * _ROWS_IN_A_PAGE]
                    del rows[: -3 * _ROWS_IN_A_PAGE]
            except sqlite3.DatabaseError:
                self.whole = False
            # sqlite fills a torn page with zeros, and they would be read as measurements.
            while rows and torn_bytes > 0:
                torn_bytes -= len(rows[-1]) if isinstance(rows[-1], bytes) else 0
                del rows[-3:]
            yield rows

    def _mcap(self, file: BinaryIO) -> Iterator[Rows]:
        file.seek(len(_MCAP))
        rest = b""
        try:
            while block := file.read(max(_BYTES_AT_ONCE, len(rest))):
                rest = yield from self._records(rest + block)
            if rest[:1] == bytes([_CHUNK]):
                yield from self._chunk(rest[_RECORD_HEAD:])
        except struct.error:
            rest = b""
        self.whole &= rest == _MCAP

    def _records(self, data: bytes) -> Generator[Rows, None, bytes]:
        """Returns the bytes of the record that the data ends within."""
        size, offset, rows, channels, unpack = len(data), 0, Rows(), self.channels, _RECORD.unpack_from
        padded = data + bytes(_RECORD.size)
        while offset < size:
            opcode, length, channel, time_ns = unpack(padded, offset)
            if (end := offset + _RECORD_HEAD + length) > size:
                break
            if opcode == _MESSAGE:
                if channel in channels:
                    rows += channel, time_ns, data[offset + _MESSAGE_HEAD : end]
            elif opcode == _CHUNK:
                yield rows
                rows = []
                yield from self._chunk(data[offset + _RECORD_HEAD : end])
            elif opcode in (_SCHEMA, _CHANNEL):
                self._declare(opcode, data[offset + _RECORD_HEAD : end])
            elif not opcode:  # the zeros that a power cut leaves at the end of a file
                raise struct.error
            offset = end
        yield rows
        return data[offset:]

    def _chunk(self, record: bytes) -> Iterator[Rows]:
        codec, offset = _counted(record, 28)
        if codec not in ("", "zstd", "lz4"):
            raise struct.error
        data = inflated(record[offset + 8 :], codec) if codec else record[offset + 8 :]
        self.whole &= len(data) == struct.unpack_from("<Q", record, 16)[0]
        yield from self._records(data)

    def _declare(self, opcode: int, record: bytes) -> None:
        number, schema = struct.unpack_from("<HH", record)
        if opcode == _CHANNEL:
            self._add(number, Channel(_counted(record, 4)[0], *self._schemas.get(schema, ("", ""))))
        else:
            kind, offset = _counted(record, 2)
            encoding, offset = _counted(record, offset)
            self._schemas[number] = kind, _counted(record, offset)[0] if encoding == "ros2msg" else ""
