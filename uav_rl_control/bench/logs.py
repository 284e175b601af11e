"""How fast a bag is read beside a plain rosbags loop, and what an hour's report costs."""

import base64
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader

from uav_rl_control.analysis.reading.bag_flight import wanted
from uav_rl_control.analysis.record import read_bag, read_flight
from uav_rl_control.bench.logs_bags import convert, repeat
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.simulate import simulate

_LAP_S, _LAPS_IN_HOUR, _REPEATS = 20.0, 180, 3
# In a process of its own. The kernel's own count of peak memory would include this process's, from before the fork.
_REPORT = """
import re, sys, time
import uav_rl_control.analysis.record, uav_rl_control.analysis.report
from uav_rl_control.cli.main import main
began_s = time.perf_counter()
status = main(["report", sys.argv[1], "--out", sys.argv[2]])
print(time.perf_counter() - began_s, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


class _Cost(NamedTuple):
    wall_s: float
    work_s: float  # without starting Python and importing
    memory_mb: float
    page: str


@contextmanager
def _bags(seed: int, spikes_rad_s: list[float], *laps: int) -> Iterator[list[Path]]:
    """Of a quadrotor at 100 Hz, with every topic that its recorder keeps."""
    with tempfile.TemporaryDirectory() as folder:
        simulate(load_mission("hover", seed=seed, duration_s=_LAP_S + 1), Path(folder, "lap"))
        lap, paths = read_bag(Path(folder, "lap")), [Path(folder, str(count)) for count in laps]
        for count, path in zip(laps, paths, strict=True):
            repeat(lap, _LAP_S, count, spikes_rad_s, path)
        yield paths


def _plain_loop_s(bag: Path) -> float:
    """Only the topics that a report reads. Nothing is kept, and opening the bag is not counted."""
    with AnyReader([bag]) as reader:
        connections, began_s = (
            [each for each in reader.connections if wanted(each.topic, each.msgtype)],
            time.perf_counter(),
        )
        for connection, _, payload in reader.messages(connections):
            reader.deserialize(payload, connection.msgtype)
        return time.perf_counter() - began_s


def _read_flight_s(bag: Path) -> float:
    began_s = time.perf_counter()
    read_flight(bag)
    return time.perf_counter() - began_s


def _reading(settings: BenchSettings) -> Iterator[Row]:
    with _bags(settings.seed, [], 3 if settings.quick else 15) as (bag,):
        count = sum(map(len, read_bag(bag, wanted).topics.values()))
        convert(bag, mcap := bag.with_name("mcap"), "mcap", "storage")
        for case, path in (("sqlite3", bag), ("MCAP, zstd", mcap)):
            ours, theirs = np.array([(_read_flight_s(path), _plain_loop_s(path)) for _ in range(_REPEATS)]).T
            ratios = theirs / ours
            yield Row(case, "million messages a second, into a flight record", count / float(np.median(ours)) / 1e6)
            yield Row(case, "million messages a second, rosbags loop", count / float(np.median(theirs)) / 1e6)
            yield Row(case, "times as fast", float(np.median(ratios)), span(ratios)).against(">=", 4)


def _report(bag: Path) -> _Cost:
    out, began_s = bag.with_name(f"report_{bag.name}"), time.perf_counter()
    printed = subprocess.run(
        [sys.executable, "-c", _REPORT, bag, out], check=True, capture_output=True, text=True
    ).stdout
    wall_s, (work_s, memory_kib) = time.perf_counter() - began_s, map(float, printed.split()[-2:])
    return _Cost(wall_s, work_s, memory_kib * 1024 / 1e6, (out / "report.html").read_text(encoding="utf-8"))


def peaks_kept(page: str, peaks: list[float]) -> int:
    """How many of these values are drawn in the page's plots over time."""
    (data,) = re.findall(r'id="data">(.*?)</script>', page)
    lines = (
        trace["y"]
        for panel in json.loads(data)["panels"]
        for trace in panel["traces"]
        if "simplify" in trace.get("line", {})
    )
    drawn = np.concatenate([np.frombuffer(base64.b64decode(each["bdata"]), "<f4") for each in lines])
    return sum(bool(np.isclose(drawn, peak, rtol=1e-6).any()) for peak in peaks)


def _hour(settings: BenchSettings) -> Iterator[Row]:
    laps = _LAPS_IN_HOUR // (6 if settings.quick else 1)
    spikes_rad_s = np.random.default_rng(settings.seed).uniform(1, 2, laps) * (-1.0) ** np.arange(laps)
    with _bags(settings.seed, spikes_rad_s.tolist(), laps // 10, laps) as (tenth, whole):
        size_mb = (whole / "bag_0.db3").stat().st_size / 1e6
        short, long = _report(tenth), _report(whole)
    case, kept = (
        f"{laps * _LAP_S / 60:g} minutes, {size_mb:.0f} MB",
        peaks_kept(long.page, np.degrees(spikes_rad_s).tolist()),
    )
    for measure, value, limit in (
        ("seconds to a report", long.wall_s, 10),
        ("peak memory, MB", long.memory_mb, 1000),
        ("page, MB", len(long.page.encode()) / 1e6, 10),
        ("time over a tenth's, imports left out", long.work_s / short.work_s, 10),
        ("memory over a tenth's", long.memory_mb / short.memory_mb, 10),
    ):
        yield Row(case, measure, value).against("<", limit)
    yield Row(case, "one-sample spikes on the page", kept).against("=", laps)


def run(settings: BenchSettings) -> list[Row]:
    return run_parts({"reading": _reading, "hour": _hour}, settings)
