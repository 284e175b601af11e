"""Runs someone else's program into a log file, and ends it and its children when told to stop.

    python -m uav_rl_control.launching.tool LOG PROGRAM [ARGUMENT ...]

PX4 cannot finish by itself once Gazebo's clock has stopped, and its start-up script outlives it.
"""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

_PATIENCE_S = 1.5


def main(log: str, *command: str) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with Path(log).open("wb") as output:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    try:
        return child.wait()
    except KeyboardInterrupt:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        child.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_PATIENCE_S)
        return 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
