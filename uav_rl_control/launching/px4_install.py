"""Finds the user's PX4, agent and Gazebo. Nothing here writes to them."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from uav_rl_control.settings.schema import InputError

GUIDE = "https://docs.px4.io/main/en"
_PACKAGES = (Path("/opt/px4-gazebo"), Path("/opt/px4"))


@dataclass(frozen=True)
class Px4:
    binary: Path
    etc: Path
    models: Path

    def airframe_id(self, model: str) -> str:
        found = [path.name.partition("_") for path in (self.etc / "init.d-posix" / "airframes").iterdir()]
        for number, _, name in found:
            if name == model:
                return number
        raise InputError(f"{self.binary} has no airframe {model}")

    def require_gazebo(self, model: str) -> None:
        if not (self.binary.parent / "px4-gz_bridge").exists():
            raise InputError(f"{self.binary} was built without Gazebo; see {GUIDE}/sim_gazebo_gz/")
        if not (self.models / model / "model.sdf").is_file():
            raise InputError(
                f"{self.models} has no {model}; run `git submodule update --init Tools/simulation/gz` in PX4"
            )


def find_px4(px4_dir: str) -> Px4:
    chosen = px4_dir or os.environ.get("PX4_DIR")
    for root in [Path(chosen).expanduser().resolve()] if chosen else _PACKAGES:
        for build, models in (
            (root / "build" / "px4_sitl_default", "Tools/simulation/gz/models"),
            (root, "share/gz/models"),
        ):
            if (build / "bin" / "px4").is_file():
                return Px4(build / "bin" / "px4", build / "etc", root / models)
    if chosen:
        raise InputError(f"{chosen} holds no built PX4; run `make px4_sitl` there ({GUIDE}/dev_setup/building_px4)")
    raise InputError(f"PX4 was not found; set px4_dir or $PX4_DIR to a built checkout ({GUIDE}/dev_setup/building_px4)")


def find_program(what: str, guide: str, *names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise InputError(f"{what} ({names[0]}) is not on PATH; {guide}")


def find_agent() -> str:
    guide = f"see {GUIDE}/middleware/uxrce_dds#micro-xrce-dds-agent-installation"
    return find_program("the XRCE-DDS agent", guide, "MicroXRCEAgent", "micro-xrce-dds-agent")


def find_gazebo() -> str:
    guide = f"PX4's Tools/setup/ubuntu.sh installs it ({GUIDE}/dev_setup/dev_env_linux_ubuntu)"
    gz = find_program("Gazebo", guide, "gz")
    version = re.match(r"\d+", subprocess.run([gz, "sim", "--versions"], capture_output=True, text=True).stdout)
    if not version or int(version[0]) < 8:
        raise InputError(f"{gz} is not Gazebo Harmonic or newer; {guide}")
    return gz
