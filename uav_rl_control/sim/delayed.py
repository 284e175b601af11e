"""Packets on their way."""

import heapq
import itertools

from uav_rl_control.flight.program import Packet


class Delayed:
    def __init__(self) -> None:
        self._queue: list[tuple[float, int, Packet]] = []
        self._order = itertools.count()

    def post(self, arrival_s: float, packet: Packet) -> None:
        heapq.heappush(self._queue, (arrival_s, next(self._order), packet))

    def due(self, time_s: float) -> list[Packet]:
        packets = []
        while self._queue and self._queue[0][0] <= time_s + 1e-9:
            packets.append(heapq.heappop(self._queue)[2])
        return packets
