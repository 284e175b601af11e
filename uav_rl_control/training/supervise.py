"""Runs trainings to their end on joblib's workers, with progress, checkpoints and TensorBoard's curves."""

import time
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs

from uav_rl_control.settings.model_file import Model
from uav_rl_control.settings.schema import SettingError
from uav_rl_control.training.checkpoint import save_checkpoint
from uav_rl_control.training.dqn import Training
from uav_rl_control.training.progress import Progress, silent

CHECKPOINT_S = 20.0
_STINT_S = 10.0  # a training travels to a worker and back, replay and all, this often
_SAVING_SHARE = 0.05  # of the time, at most: many seeds make a large file
_SMOOTHED_ROUNDS = 10


def find_device(asked: str) -> str:
    if asked == "cuda" and not torch.cuda.is_available():
        raise SettingError("device", "torch finds no CUDA device here")
    return "cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu"


class _Curves:
    """A writer for each seed. What a killed run logged after its last checkpoint is dropped."""

    def __init__(self, training: Training, logdir: Path) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._logged, flown = len(training.curve), int(training.curve[-1][0]) if training.curve else 0
        self._writers: list[Any] = [
            SummaryWriter(logdir / f"seed_{seed}", purge_step=flown + 1) for seed in training.seeds
        ]  # type: ignore[no-untyped-call]

    def log(self, training: Training) -> None:
        rows, self._logged = training.curve[self._logged :], len(training.curve)
        for column, writer in enumerate(self._writers, 1):
            for row in rows:
                writer.add_scalar("reward", row[column], int(row[0]))
            for row, name in product(rows[-1:], ("epsilon", "learning_rate")):
                writer.add_scalar(name, getattr(training, name), int(row[0]))

    def close(self) -> None:
        for writer in self._writers:
            writer.close()


def _stint(training: Training, seconds: float) -> Training:
    end_s = time.monotonic() + seconds
    training.advance()
    while training.share < 1 and time.monotonic() < end_s:
        training.advance()
    return training


def _advance(trainings: list[Training]) -> None:
    """Those that are furthest behind, one on each worker."""
    unfinished = sorted((each.round, index) for index, each in enumerate(trainings) if each.share < 1)
    chosen = [index for _, index in unfinished[: effective_n_jobs(None)]]
    if len(chosen) == 1 or trainings[0].device != "cpu":
        trainings[chosen[0]].advance()
        return
    advanced = Parallel(batch_size=1)(delayed(_stint)(trainings[index], _STINT_S) for index in chosen)
    for index, training in zip(chosen, advanced, strict=True):
        trainings[index] = training


def train(
    trainings: list[Training], progress: Progress = silent, checkpoint: Path | None = None, logdir: Path | None = None
) -> list[Model]:
    due_s = time.monotonic() + CHECKPOINT_S
    with ExitStack() as stack:
        curves = [stack.enter_context(closing(_Curves(each, logdir))) for each in trainings] if logdir else []
        while any(each.share < 1 for each in trainings):
            _advance(trainings)
            for curve, training in zip(curves, trainings, strict=False):
                curve.log(training)
            if checkpoint and (began_s := time.monotonic()) >= due_s:
                save_checkpoint(trainings, checkpoint)
                due_s = began_s + max(CHECKPOINT_S, (time.monotonic() - began_s) / _SAVING_SHARE)
            if rewards := [
                reward for each in trainings for row in each.curve[-_SMOOTHED_ROUNDS:] for reward in row[1:]
            ]:
                progress(float(np.mean([max(each.share, 0) for each in trainings])), f"reward {np.mean(rewards):.1f}")
    return [each.model(index) for each in trainings for index in range(len(each.seeds))]
