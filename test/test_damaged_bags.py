import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from uav_rl_control.cli.main import main
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.simulate import simulate


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    bag = tmp_path_factory.mktemp("whole") / "bag"
    simulate(load_mission("paper_static", duration_s=15), bag)
    return bag


@pytest.fixture
def database(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "my bag #1?") / "bag_0.db3"


def report(database, out):
    before = {path: path.read_bytes() for path in database.parent.iterdir()}
    status = main(["report", str(database.parent), "--out", str(out)])
    assert {path: path.read_bytes() for path in database.parent.iterdir()} == before
    return status


def test_neither_metadata_nor_definitions_are_needed(database, tmp_path):
    (database.parent / "metadata.yaml").unlink()
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("DROP TABLE message_definitions")
    assert report(database, tmp_path / "out") == 0


def test_a_cut_bag_gives_what_is_there_and_says_where_it_ends(database, tmp_path):
    data = database.read_bytes()
    database.write_bytes(data[: round(0.9 * len(data))])
    assert report(database, tmp_path / "out") == 1
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["problems"][0].startswith("the bag is cut short, and ends at 1")
    assert 10 < summary["vehicles"][0]["duration_s"] < 15


def test_a_cut_at_any_byte_gives_a_report_or_one_line(database, tmp_path, capsys):
    data = database.read_bytes()
    for size in (0, 50, 5000, *np.random.default_rng(0).integers(len(data), size=12)):
        database.write_bytes(data[:size])
        status = report(database, tmp_path / str(size))
        assert status in (1, 2) and len(capsys.readouterr().err.splitlines()) == status - 1
