"""How fast a bag is read beside a plain rosbags loop, and what an hour's report costs."""

import base64
import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

from uav_rl_control.analysis.reading.bag_flight import wanted
from uav_rl_control.analysis.record import read_bag, read_flight
from uav_rl_control.bench.cost import cost
from uav_rl_control.bench.logs_bags import convert, repeat
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.simulate import simulate

_LAP_S, _LAPS_IN_HOUR, _REPEATS = 20.0, 180, 3
_REPORTING = ("uav_rl_control.analysis.record", "uav_rl_control.analysis.report")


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
        out = whole.with_name("report")
        pairs = [
            [cost("report", bag, "--out", out / str(turn) / bag.name, imported=_REPORTING) for bag in (tenth, whole)]
            for turn in range(_REPEATS)
        ]
        short, long = sorted(pairs, key=lambda pair: pair[1].working_s / pair[0].working_s)[_REPEATS // 2]
        page = (out / "0" / whole.name / "report.html").read_text(encoding="utf-8")
    case, kept = (
        f"{laps * _LAP_S / 60:g} minutes, {size_mb:.0f} MB",
        peaks_kept(page, np.degrees(spikes_rad_s).tolist()),
    )
    for measure, value, limit in (
        ("seconds to a report", long.seconds, 10),
        ("peak memory, MB", long.megabytes, 1000),
        ("page, MB", len(page.encode()) / 1e6, 10),
        ("time over a tenth's, imports left out", long.working_s / short.working_s, 10),
        ("memory over a tenth's", long.megabytes / short.megabytes, 10),
    ):
        yield Row(case, measure, value).against("<", limit)
    yield Row(case, "one-sample spikes on the page", kept).against("=", laps)


def run(settings: BenchSettings) -> list[Row]:
    return run_parts({"reading": _reading, "hour": _hour}, settings)
