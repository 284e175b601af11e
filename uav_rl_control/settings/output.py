"""Where a flight's files go. An earlier flight's are never overwritten unless that is asked for."""

import itertools
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.schema import InputError

WEIGHTS_FILE = "weights.npz"
REPORT_FILES = ("report.html", "summary.json", "truth.csv")
FLIGHT_FILES = (*REPORT_FILES, "bag", "run", WEIGHTS_FILE)


def claim(folder: Path, names: tuple[str, ...], overwrite: bool = False) -> Path:
    """Make the folder ready to take these names. Anything else in it is left alone."""
    with blaming(folder):
        for path in (folder / name for name in names):
            if not path.exists():
                continue
            if not overwrite:
                raise InputError(f"already holds {path.name} from an earlier flight; choose another folder")
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def fresh_folder(name: str) -> Path:
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{name}"
    folders = (Path("flights", f"{stem}_{number}" if number > 1 else stem) for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def reserve(paths: Iterable[Path], overwrite: bool) -> None:
    """Make ready to write these files. One that is to be replaced stays until then."""
    for path in paths:
        if path.is_dir() or (path.exists() and not overwrite):
            raise InputError(f"{path}: already exists; choose another --out, or replace a file with --overwrite")
        claim(path.parent, ())
