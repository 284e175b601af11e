"""The time and memory of a `uav-rl` command, in a process of its own."""

import subprocess
import sys
import time
from typing import NamedTuple

from uav_rl_control.settings.schema import InputError

# The peak that wait4() reports would include this process's, from before the fork.
_PROGRAM = """
import re, sys, time
{imports}
from uav_rl_control.cli.main import main
began_s = time.perf_counter()
try:
    sys.exit(main())
finally:
    print(time.perf_counter() - began_s, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    working_s: float  # without starting Python, and without the modules imported beforehand


def cost(*arguments: object, imported: tuple[str, ...] = ()) -> Cost:
    program, began_s = _PROGRAM.format(imports="\n".join(f"import {name}" for name in imported)), time.perf_counter()
    ended = subprocess.run([sys.executable, "-c", program, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    if ended.returncode not in (0, 1):
        raise InputError(f"uav-rl {arguments[0]} exited with {ended.returncode}")
    working_s, peak_kib = map(float, ended.stdout.split()[-2:])
    return Cost(time.perf_counter() - began_s, peak_kib * 1024 / 1e6, working_s)
