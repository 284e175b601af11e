"""Each step's time and inputs, in the order that a pilot took them. With the manifest, they replay a flight exactly."""

import struct
from collections.abc import Iterable, Iterator, Sequence

from uav_rl_control.flight.messages import pack_blob, unpack_blob
from uav_rl_control.flight.program import Packet, Topic
from uav_rl_control.settings.schema import InputError

_PAGE = struct.Struct("<I")  # page number
_STEP = struct.Struct("<qH")  # time in ns, packets
_PACKET = struct.Struct("<BI")  # index among the inputs, length
_PAGE_NS = 100_000_000


class Journal:
    def __init__(self, inputs: Sequence[Topic]) -> None:
        self._index = {topic: index for index, topic in enumerate(inputs)}
        self._parts: list[bytes] = []
        self._pages = self._turned_ns = 0

    def note(self, now_ns: int, inbox: Sequence[Packet]) -> None:
        self._parts.append(_STEP.pack(now_ns, len(inbox)))
        for topic, payload in inbox:
            self._parts += _PACKET.pack(self._index[topic], len(payload)), payload

    def due(self, now_ns: int) -> bool:
        return now_ns - self._turned_ns >= _PAGE_NS

    def turn_page(self, now_ns: int) -> bytes:
        page = pack_blob(b"".join([_PAGE.pack(self._pages), *self._parts]))
        self._parts, self._pages, self._turned_ns = [], self._pages + 1, now_ns
        return page


def read_journal(pages: Iterable[bytes], inputs: Sequence[Topic]) -> Iterator[tuple[int, list[Packet]]]:
    for number, page in enumerate(map(unpack_blob, pages)):
        if _PAGE.unpack_from(page)[0] != number:
            raise InputError(f"page {number} of the journal was not recorded, so the flight cannot be replayed past it")
        offset = _PAGE.size
        while offset < len(page):
            now_ns, count = _STEP.unpack_from(page, offset)
            offset, inbox = offset + _STEP.size, []
            for _ in range(count):
                index, length = _PACKET.unpack_from(page, offset)
                offset += _PACKET.size + length
                if index >= len(inputs):
                    raise InputError("the journal was written by a version whose pilots had other inputs")
                inbox.append((inputs[index], page[offset - length : offset]))
            yield now_ns, inbox
