"""Runs a plan's processes without ROS's launch system, and leaves none behind."""

import contextlib
import ctypes
import signal
import subprocess
import sys
import time

from uav_rl_control.launching.debrief import debrief
from uav_rl_control.launching.isolation import applied
from uav_rl_control.launching.plan import Plan
from uav_rl_control.launching.process import STOP_TIMEOUT_S, Process, Tool

INTERRUPTED = 130
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    """Covers the one case that no handler can: this process being killed outright."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


class Running:
    """A context in which the plan's processes run."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._deadlines_s: dict[int, float] = {}
        self.children: list[tuple[Process, subprocess.Popen[bytes]]] = []

    def __enter__(self) -> "Running":
        for process in self._plan.processes:
            environment = applied(self._plan.environment | (process.environment if isinstance(process, Tool) else {}))
            # A session of its own, so that Ctrl-C reaches this process alone, and it stops the rest.
            child = subprocess.Popen(
                process.command,
                env=environment,
                stdin=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=_die_with_parent,
            )
            self.children.append((process, child))
        return self

    def ended(self) -> tuple[Process, int] | None:
        """The first essential process to have ended, with its status, once its grace has run out."""
        for process, child in self.children:
            ended, now_s = process.essential and child.poll() is not None, time.monotonic()
            if ended and now_s >= self._deadlines_s.setdefault(child.pid, now_s + process.grace_s):
                return process, child.returncode
        return None

    def __exit__(self, *_: object) -> None:
        for _process, child in self.children:
            child.send_signal(signal.SIGINT)
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        for _process, child in self.children:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(max(deadline_s - time.monotonic(), 0.0))
            child.kill()
            child.wait()


def fly(plan: Plan) -> int:
    print(plan.greeting, flush=True)
    interruptions: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: interruptions.append(number)) for number in _STOP_SIGNALS
    }
    try:
        with Running(plan) as running:
            while not (ended := running.ended()) and not interruptions:
                time.sleep(0.1)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    status = debrief(plan, *(ended or (None, 0)))
    return INTERRUPTED if interruptions else status
