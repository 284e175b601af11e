"""Asks the firmware for each message's hash. PX4 copies bytes by offset, so a mismatch would be flown as garbage."""

from collections.abc import Iterable

from uav_rl_control.px4.layouts import RELEASES, Message, layouts, releases_with_hash

_RETRY_S = 0.25
_TOPIC_NAME_BYTES = 50


class LayoutCheck:
    def __init__(self, release: str, messages: Iterable[str]) -> None:
        self._release, self._layouts = release, layouts(release)
        # FailsafeFlags goes first: it differs in every release, so it names the firmware.
        self._waiting = list(dict.fromkeys(["FailsafeFlags", *messages]))
        self._asked_s = -float("inf")
        self.answered = False
        self.matched: list[str] = []
        self.mismatch: str | None = None

    @property
    def passed(self) -> bool:
        return not self._waiting

    def question(self, now_s: float) -> bytes | None:
        """PX4 keeps one request, so they go one at a time."""
        if self.passed or self.mismatch or now_s - self._asked_s < _RETRY_S:
            return None
        self._asked_s = now_s
        return self._layouts["MessageFormatRequest"].pack(protocol_version=1, topic_name=list(self._topic_name()))

    def receive(self, response: Message, now_s: float) -> float | None:
        """Returns the round trip, if this answers the question."""
        if self.passed or response["topic_name"].tobytes() != self._topic_name():
            return None
        round_trip_s = min(now_s - self._asked_s, _RETRY_S)
        self.answered, name, found = True, self._waiting[0], int(response["message_hash"])
        if response["success"] and found == self._layouts[name].px4_hash:
            self.matched.append(self._waiting.pop(0))
            self._asked_s = -float("inf")
        elif response["success"] and (firmware := releases_with_hash(name, found)):
            self.mismatch = (
                f"the firmware is PX4 {' or '.join(firmware)} but px4_msgs is for {self._release} ({name} differs); "
                f"build px4_msgs from its branch release/{firmware[0]}"
            )
        else:
            self.mismatch = (
                f"the firmware's {name} is that of none of the supported releases, PX4 {', '.join(RELEASES)}"
            )
        return round_trip_s

    def _topic_name(self) -> bytes:
        return self._layouts[self._waiting[0]].unversioned_topic.encode().ljust(_TOPIC_NAME_BYTES, b"\0")
