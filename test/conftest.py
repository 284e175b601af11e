import contextlib
import json
import signal
from pathlib import Path

import pytest
import yaml

from uav_rl_control.launching.simulation import plan_flight
from uav_rl_control.settings.files import share_dir
from uav_rl_control.settings.launch import LaunchOptions
from uav_rl_control.settings.mission import load_mission

SHARED = Path(__file__).parents[2] / "shared"


# A shell starts background jobs with Ctrl-C ignored, and the launches that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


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


@pytest.fixture
def real_airframe(tmp_path):
    """A shipped airframe's figures, in a file that says it is a real vehicle."""

    def write(name="x500", source="estimated", **changes):
        keys = yaml.safe_load((share_dir() / "config" / "airframes" / f"{name}.yaml").read_text())
        path = tmp_path / "mine.yaml"
        path.write_text(yaml.safe_dump(keys | {"name": "mine", "source": source, "gazebo_model": None} | changes))
        return str(path)

    return write


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "uav_rl_control"


@pytest.fixture
def attach(tmp_path):
    """Starts a simulated flight, with its plan edited as asked, and attaches a node to it."""
    from ros_user import attached

    with contextlib.ExitStack() as stack:

        def start(edit=lambda plan: plan, **options):
            plan = plan_flight(LaunchOptions(out=str(tmp_path / "out"), **options))
            return stack.enter_context(attached(edit(plan)))

        yield start
