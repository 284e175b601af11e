"""Model files: named arrays and a JSON description in one .npz, never a pickle."""

import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.files import blaming, locate
from uav_rl_control.settings.schema import InputError, SettingError

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 4_000_000


@dataclass(frozen=True)
class Model:
    """about holds kind, airframe, the training settings and scores. source names the file in complaints."""

    about: dict[str, Any]
    arrays: dict[str, Array]
    source: str = "model"

    def require(self, key: str, value: object, remedy: str) -> None:
        if self.about.get(key) != value:
            raise InputError(f"{self.source}: {key}: is {self.about.get(key)!r}, but {value!r} is needed; {remedy}")

    def array(self, key: str, *shape: int | None) -> Array:
        """The array under key, which must have this shape; None matches any size."""
        if key not in self.arrays:
            raise InputError(f"{self.source}: {key}: missing")
        found = self.arrays[key].shape
        if len(found) != len(shape) or any(need not in (None, size) for need, size in zip(shape, found, strict=True)):
            raise InputError(f"{self.source}: {key}: has shape {found}, but {shape} is needed")
        return self.arrays[key]


def locate_model(name_or_path: str, base: Path = Path()) -> Path:
    return locate(name_or_path, "models", ".npz", base)


def save_model(model: Model, path: Path) -> None:
    about = json.dumps({**model.about, "format_version": FORMAT_VERSION})
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, about=about, **model.arrays)  # type: ignore[arg-type]
        file.flush()
        os.fsync(file.fileno())  # a companion usually ends by losing its power
    partial.replace(path)


def load_model(name_or_path: str) -> Model:
    path = locate_model(name_or_path)
    with blaming(path):
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                    raise InputError(f"larger than the limit of {MAX_MODEL_BYTES // 1_000_000} MB")
            with np.load(path, allow_pickle=False) as stored:
                about = dict(json.loads(str(stored["about"])))
                arrays = {key: stored[key].astype(float) for key in stored.files if key != "about"}
        except KeyError:
            raise SettingError("about", "missing, so `uav-rl train` did not write this file") from None
        except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError, AttributeError) as error:
            raise InputError(f"not a model file, or damaged ({error})") from None
        if about.get("format_version") != FORMAT_VERSION:
            cause = f"is {about.get('format_version')!r}, and this release reads {FORMAT_VERSION}"
            raise SettingError("format_version", cause)
        for key, array in arrays.items():
            if not np.isfinite(array).all():
                raise SettingError(key, "holds values that are not finite")
    return Model(about, arrays, str(path))
