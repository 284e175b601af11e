import csv
import shlex
import subprocess
import sys

import numpy as np
import pytest

from uav_rl_control.bench.sweep import flights
from uav_rl_control.bench.sweep.grid import read_axis
from uav_rl_control.cli.main import main

PAYLOADS = ["--vary", "events[0].payload.mass_kg=0:3:1.5", "--seeds", "2"]


@pytest.fixture
def sweep(scenario_file, tmp_path):
    scenario = scenario_file(duration_s=1.5, events=[{"at_s": 0, "payload": {"mass_kg": 0}}], start_m=[0, 0, 1.5])
    return lambda name, *arguments: main(["sweep", scenario, "--out", str(tmp_path / name), *arguments])


def test_ranges_include_their_end_and_lists_may_be_words():
    assert read_axis("a = 0.1:0.3:0.1").values == (0.1, 0.2, 0.3)
    assert read_axis("a=3:0:-2").values == (3, 1)
    assert read_axis("pilot.output=torque, rates").values == ("torque", "rates")


def test_it_finds_the_limit_resumes_and_gives_the_same_on_a_cluster(sweep, tmp_path, capsys, monkeypatch):
    assert sweep("alone", *PAYLOADS, "--workers", "1") == 0
    assert "2 of 2 flights fail at events[0].payload.mass_kg=" in (said := capsys.readouterr().out)
    assert "actor-critic: works up to events[0].payload.mass_kg=" in said
    table, kept = (tmp_path / "alone/sweep.csv").read_bytes(), tmp_path / "alone/flights.jsonl"
    rows = list(csv.DictReader(table.decode().splitlines()))
    assert [row["works"] for row in rows[:2] + rows[4:]] == ["True"] * 2 + ["False"] * 2 and rows[1]["seed"] == "1"

    kept.write_bytes(kept.read_bytes()[:-20])
    flown, fly = [], flights.fly
    with monkeypatch.context() as patch:
        patch.setattr(flights, "fly", lambda *job: flown.append(job) or fly(*job))
        assert sweep("alone", *PAYLOADS, "--workers", "1") == 0
    assert len(flown) == 1 and (tmp_path / "alone/sweep.csv").read_bytes() == table
    assert sweep("alone", "--vary", "speed_m_s=1") == 2 and "another sweep" in capsys.readouterr().err

    # In a process of its own, since a Dask client changes the one that it is made in.
    script = """if __name__ == "__main__":
        import sys
        from distributed import LocalCluster
        from uav_rl_control.cli.main import main
        local = dict(host="127.0.0.1", dashboard_address=None, worker_dashboard_address=None)
        local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
            assert main([*sys.argv[2:], "--cluster", cluster.scheduler_address]) == 0
            assert main([*sys.argv[1].split("|"), "--cluster", cluster.scheduler_address]) == 0
            for module in ("uav_rl_control.sim.lockstep", "uav_rl_control.training.dqn"):
                assert all(cluster.get_client().run(lambda: module in sys.modules).values())
    """
    command = ["sweep", str(tmp_path / "scenario.yaml"), "--out", str(tmp_path / "cluster"), *PAYLOADS]
    training = shlex.split("train formation --seeds 4 --episodes 64 --at-once 16 --replay 1000 --device cpu --out")
    there = "|".join([*training, str(tmp_path / "there.npz")])
    subprocess.run([sys.executable, "-c", script, there, *command], check=True, timeout=200)
    assert main([*training, str(tmp_path / "here.npz"), "--workers", "1"]) == 0
    here, there = (np.load(tmp_path / f"{name}_3.npz")["weight_2"] for name in ("here", "there"))
    assert np.array_equal(here, there)
    assert (tmp_path / "cluster/sweep.csv").read_bytes() == table


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("--vary link.delay=1,2", "did you mean delay_ms?"),
        ("--vary link.delay_ms=0:500:100", "link.delay_ms=300: link.delay_ms: 300 is outside"),
        ("--vary link.delay_ms=1:2", "three numbers"),
        ("--vary link.delay_ms=1:2:0", "the step must lead"),
        ("--vary events[3].at_s=1", "nothing at 3"),
        ("--vary link.loss.x=1", "nothing at 'x'"),
        ("--vary pilot.outputs=rates", "did you mean output?"),
        ("--vary airframe=1", "name one of its keys"),
        ("--vary speed_m_s=1:2:0.001 --vary duration_s=1:9:1", "over the limit"),
        ("--controllers pid,dqn", "does not fly a quadrotor"),
        ("--cluster somewhere", "neither Dask's"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_flies(sweep, tmp_path, capsys, arguments, says):
    assert sweep("out", *arguments.split()) == 2
    assert says in capsys.readouterr().err and not (tmp_path / "out").exists()
