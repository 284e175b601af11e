"""Everything that a training run needs in order to go on exactly as it would have: arrays and JSON, never a pickle."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.schema import InputError, SettingError
from uav_rl_control.training.dqn import Training


def _identity(trainings: Sequence[Training]) -> dict[str, object]:
    first = trainings[0]
    seeds = {"seeds": sum(len(each.seeds) for each in trainings), "together": len(first.seeds)}
    return json.loads(
        json.dumps(asdict(first.settings) | seeds | {"vehicle": asdict(first.plane), "band_m": first.band_m})
    )


def save_checkpoint(trainings: Sequence[Training], path: Path) -> None:
    arrays = {f"{index}.{name}": each for index, one in enumerate(trainings) for name, each in one.state.items()}
    partial = path.with_name(f"{path.name}.partial")
    with blaming(path):
        with partial.open("wb") as file:
            np.savez(file, about=json.dumps(_identity(trainings)), **arrays)  # type: ignore[arg-type]
        partial.replace(path)


def resume(trainings: Sequence[Training], path: Path) -> None:
    with blaming(path):
        try:
            with np.load(path, allow_pickle=False) as stored:
                about = json.loads(str(stored["about"]))
                for key, value in _identity(trainings).items():
                    if about[key] != value:
                        was = "another" if key == "vehicle" else about[key]
                        raise SettingError(key, f"was {was} in that run; resume it with the options that began it")
                for index, training in enumerate(trainings):
                    training.__setstate__({name: stored[f"{index}.{name}"] for name in training.state})
        except (zipfile.BadZipFile, ValueError, KeyError, TypeError, EOFError) as error:
            raise InputError(f"not a checkpoint, or damaged ({error})") from None
