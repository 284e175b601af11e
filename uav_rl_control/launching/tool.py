"""Runs someone else's program into a log file, and ends it and its children when told to stop.

    python -m uav_rl_control.launching.tool once|respawn LOG PROGRAM [ARGUMENT ...]

PX4 cannot finish by itself once Gazebo's clock has stopped, and its start-up script outlives it.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

_PARTING_S = 0.7  # the nodes are stopping too, and need the agent to hand the vehicle to PX4
_PATIENCE_S, _FALSE_START_S = 1.5, 2.0


def _end_group(child: "subprocess.Popen[bytes]") -> None:
    deadline_s = time.monotonic() + _PATIENCE_S
    with contextlib.suppress(ProcessLookupError):  # which is how it shows that they have all gone
        while time.monotonic() < deadline_s:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            time.sleep(0.01)


def _run(command: tuple[str, ...], output: IO[bytes], stop: threading.Event) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)
    while child.poll() is None and not stop.is_set():
        time.sleep(0.05)
    if child.poll() is None:
        time.sleep(_PARTING_S)
        child.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_PATIENCE_S)
    _end_group(child)
    return child.returncode


def main(policy: str, log: str, *command: str) -> int:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with Path(log).open("wb") as output:
        while True:
            began_s = time.monotonic()
            status = _run(command, output, stop)
            if stop.is_set():
                return 0
            if policy != "respawn" or time.monotonic() - began_s < _FALSE_START_S:
                return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
