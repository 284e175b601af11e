"""Everything that a training run needs in order to go on exactly as it would have: arrays and JSON, never a pickle."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.schema import InputError, SettingError
from uav_rl_control.training.dqn import Training


def _identity(training: Training) -> dict[str, object]:
    about = asdict(training.settings) | {"vehicle": asdict(training.plane), "band_m": training.band_m}
    return json.loads(json.dumps(about))


def save_checkpoint(training: Training, path: Path) -> None:
    arrays = {name: tensor.cpu().numpy() for name, tensor in training.learner.tensors.items()}
    counts = training.round, training.since_copy, training.learner.added
    partial = path.with_name(f"{path.name}.partial")
    with blaming(path):
        with partial.open("wb") as file:
            np.savez(file, about=json.dumps(_identity(training)), counts=counts, curve=training.curve, **arrays)  # type: ignore[arg-type]
        partial.replace(path)


def resume(training: Training, path: Path) -> None:
    with blaming(path):
        try:
            with np.load(path, allow_pickle=False) as stored:
                about = json.loads(str(stored["about"]))
                for key, value in _identity(training).items():
                    if about[key] != value:
                        was = "another" if key == "vehicle" else about[key]
                        raise SettingError(key, f"was {was} in that run; resume it with the options that began it")
                for name, tensor in training.learner.tensors.items():
                    tensor.copy_(torch.from_numpy(stored[name]))
                training.round, training.since_copy, training.learner.added = stored["counts"].tolist()
                training.curve = stored["curve"].tolist()
        except (zipfile.BadZipFile, ValueError, KeyError, TypeError, EOFError) as error:
            raise InputError(f"not a checkpoint, or damaged ({error})") from None
