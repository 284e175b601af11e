"""Time in a bag. Messages are placed by their arrival, because PX4's stamps drift, step and fall to boot time."""

from collections.abc import Iterator

import numpy as np

from uav_rl_control.analysis.model import Event, Level, Series
from uav_rl_control.analysis.reading.bag import Messages
from uav_rl_control.analysis.reading.releases import Decoded
from uav_rl_control.geometry.arrays import Array

_BACK_S, _FORWARD_S = 0.5, 5.0  # a smaller step of the arrivals may be the link's own
_BACKLOG = 10
_STAMP_STEP_S = 0.1  # PX4 steps its offset only when it is off by more than this
_BOOT_TIME_S = 1e8  # a stamp this far from its neighbours counts from boot, not from 1970


def _stamps_s(decoded: Decoded) -> Array:
    return 1e-6 * decoded.fields["timestamp"].astype(float)


class BagClock:
    """The recorder's clock can step too, as when a companion with no battery first hears the time.

    That shows as a step in a topic's arrivals across which its stamps run on, and is taken out of every topic.
    """

    def __init__(self, reference: Messages, decoded: Decoded | None) -> None:
        which = decoded.which if decoded else np.arange(len(reference))
        self._zero_ns, self._order = int(reference.time_ns[which[0]]), reference.order[which]
        arrival_s = 1e-9 * (reference.time_ns[which] - self._zero_ns)
        passed_s, waited_s = np.diff(_stamps_s(decoded) if decoded else arrival_s), np.diff(arrival_s)
        excess_s = waited_s - passed_s
        stepped = (passed_s >= 0) & (passed_s < 1) & ((waited_s < -_BACK_S) | (waited_s > _FORWARD_S))
        for index in np.flatnonzero(stepped & (waited_s > 0)):
            # A recorder that only stalled then takes its backlog in a rush.
            after = slice(index + 1, index + 1 + _BACKLOG)
            stepped[index] = np.abs(waited_s[after]).sum() >= 0.1 * np.clip(passed_s[after], 0, 1).sum()
        offsets_s = np.cumsum([0.0, *(excess_s * stepped)]) if stepped.any() else np.zeros(1)
        self._steady_s, self._offsets_s = arrival_s - offsets_s, np.unique(offsets_s)
        self._steps = list(zip(self._steady_s[1:][stepped].tolist(), excess_s[stepped].tolist(), strict=True))
        self.start_utc_s = 1e-9 * self._zero_ns + offsets_s[-1]  # the clock is most likely right after its last step
        self._simulated: tuple[Array, Array] | None = None
        self.zero_s = 0.0

    def follow(self, arrival_s: Array, simulated_s: Array) -> None:
        """Tell the simulator's time from now on, whatever its pace."""
        self._simulated = np.maximum.accumulate(arrival_s), simulated_s

    def _told(self, steady_s: Array) -> Array:
        return np.round((np.interp(steady_s, *self._simulated) if self._simulated else steady_s) - self.zero_s, 6)

    def times(self, messages: Messages) -> Array:
        time_s: Array = 1e-9 * (messages.time_ns - self._zero_ns).astype(float)
        if self._steps:
            ahead_s = time_s - np.interp(messages.order, self._order, self._steady_s)
            time_s -= self._offsets_s[np.searchsorted(0.5 * (self._offsets_s[1:] + self._offsets_s[:-1]), ahead_s)]
        return self._told(time_s)

    def events(self) -> Iterator[Event]:
        for time_s, step_s in self._steps:
            text = f"the recorder's clock stepped by {step_s:+.1f} s, which was taken out"
            yield Event(float(self._told(np.array(time_s))), Level.NOTE, "clock jump", text)


def stamp_jumps(decoded: Decoded, time_s: Array) -> Iterator[Event]:
    """Steps of PX4's stamps that the time between the messages does not explain."""
    stamp_s = _stamps_s(decoded)
    passed_s, waited_s = np.diff(stamp_s), np.diff(time_s)
    excess = Series(time_s[1:], passed_s - waited_s)
    jumped = (passed_s < -_STAMP_STEP_S) | (passed_s > _STAMP_STEP_S + 2 * np.abs(waited_s))
    for start_s, end_s in excess.spans(jumped, joined_s=1.0):
        near = slice(np.searchsorted(excess.time_s, start_s), np.searchsorted(excess.time_s, end_s, "right"))
        steps_s = excess.values[near][jumped[near]]
        if steps_s.min(initial=0) < -_BOOT_TIME_S:
            text = "PX4's stamps fell to boot time"
        else:
            text = f"PX4's stamps jumped by {max(steps_s.tolist(), key=abs, default=0):+.2f} s"
        yield Event(start_s, Level.NOTE, "clock jump", f"{text}; times here are by arrival, so no figure is affected")
