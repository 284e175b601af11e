"""Flights on real PX4, started as users start them and judged from the simulator's truth."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from processes import mentioning

from uav_rl_control.launching.interfaces import px4_msgs
from uav_rl_control.px4.layouts import DEFAULT_RELEASE

ROOT = Path(__file__).parents[2]
PATIENCE_S = 900


def pytest_generate_tests(metafunc):
    if (repeat := metafunc.config.getoption("repeat")) > 1:
        metafunc.fixturenames.append("attempt")
        metafunc.parametrize("attempt", range(repeat))


@pytest.fixture(scope="session")
def launcher(tmp_path_factory):
    """`ros2 launch` after `colcon build`. Without those two, `uav-rl fly` starts the same processes."""
    if not (shutil.which("ros2") and shutil.which("colcon")):
        print("\nros2 or colcon is not on PATH, so these flights start from `uav-rl fly`")

        def fly(kind, scenario=None, **arguments):
            flags = [
                f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
                for key, value in arguments.items()
            ]
            return [Path(sys.executable).with_name("uav-rl"), *(["fly", scenario] if scenario else [kind]), *flags]

        return fly
    workspace = tmp_path_factory.mktemp("workspace")
    skipped = shutil.ignore_patterns(".*", "build", "flights", "install", "log", "*.egg-info")
    shutil.copytree(ROOT, workspace / "src" / "uav_rl_control", ignore=skipped)
    subprocess.run(["colcon", "build"], cwd=workspace, check=True, capture_output=True)
    sourced = ["bash", "-c", '. "$0" && exec "$@"', workspace / "install" / "setup.bash"]
    subprocess.run([*sourced, "ros2", "run", "uav_rl_control", "uav-rl", "--version"], check=True, capture_output=True)
    return lambda kind, **arguments: [
        *sourced,
        *("ros2", "launch", "uav_rl_control", f"{kind}.launch.py"),
        *(f"{key}:={value}" for key, value in arguments.items()),
    ]


def newest_file_time(root):
    return max(
        path.lstat().st_mtime
        for folder in ("build/px4_sitl_default/rootfs", "ROMFS")
        for path in (root / folder).rglob("*")
    )


@pytest.fixture
def launch(launcher, tmp_path):
    @contextlib.contextmanager
    def start(kind, scenario, variable="PX4_DIR", sim="gazebo", **arguments):
        if variable not in os.environ:
            (pytest.fail if variable == "PX4_DIR" else pytest.skip)(f"${variable} is not set")
        px4, out, environment = Path(os.environ[variable]), tmp_path / "out", dict(os.environ)
        tag = subprocess.run(["git", "-C", px4, "describe", "--tags"], capture_output=True, text=True).stdout
        if (release := re.match(r"v(1\.\d+)", tag)) and release[1] != DEFAULT_RELEASE:
            environment["PYTHONPATH"] = os.pathsep.join(
                filter(None, [str(px4_msgs(release[1])), os.getenv("PYTHONPATH")])
            )
        before = newest_file_time(px4)
        command = launcher(kind, scenario=scenario, sim=sim, px4_dir=px4, headless=True, out=out, **arguments)
        with (tmp_path / "launch.log").open("w") as log:
            process = subprocess.Popen(
                command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            yield process
            process.wait(PATIENCE_S)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
        assert not mentioning(out)
        assert newest_file_time(px4) == before

    return start


@pytest.fixture
def fly(launch, tmp_path):
    def run(*args, meanwhile=lambda: None, **arguments):
        with launch(*args, **arguments) as process:
            meanwhile()
        log = (tmp_path / "launch.log").read_text()
        assert process.returncode == 0, log
        summary = json.loads((tmp_path / "out" / "summary.json").read_text())
        print(f"\n{summary['simulator']}, {summary['px4_release']}:", *re.findall(r".*: Passed.*", log), end=" ")
        return summary

    return run
