import json
from pathlib import Path

import pytest
import yaml

from uav_rl_control.settings.mission import load_mission

SHARED = Path(__file__).parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--repeat", type=int, default=1, help="fly each real PX4 flight this many times")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the folder of PX4 recordings, ../shared, is absent")
    return SHARED


@pytest.fixture(scope="session")
def wire(shared):
    return json.loads((shared / "px4" / "wire.json").read_text())["releases"]


@pytest.fixture
def scenario_file(tmp_path):
    def write(kind="quadrotor", **keys):
        path = tmp_path / "scenario.yaml"
        path.write_text(yaml.safe_dump({"kind": kind, **keys}))
        return str(path)

    return write


@pytest.fixture
def mission(scenario_file):
    return lambda kind="quadrotor", **keys: load_mission(scenario_file(kind, **keys))
