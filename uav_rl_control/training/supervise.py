"""Runs a training to its end, with progress, checkpoints and TensorBoard's curves."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from uav_rl_control.settings.model_file import Model
from uav_rl_control.settings.schema import SettingError
from uav_rl_control.training.checkpoint import save_checkpoint
from uav_rl_control.training.dqn import Training
from uav_rl_control.training.progress import Progress, silent

CHECKPOINT_S = 20.0
_SAVING_SHARE = 0.05  # of the time, at most: many seeds make a large file
_SMOOTHED_ROUNDS = 10


def find_device(asked: str) -> str:
    if asked == "cuda" and not torch.cuda.is_available():
        raise SettingError("device", "torch finds no CUDA device here")
    return "cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu"


@contextmanager
def _curves(training: Training, logdir: Path | None) -> Iterator[list]:  # type: ignore[type-arg]
    """A writer for each seed. What a killed run logged after its last checkpoint is dropped."""
    writers = []
    if logdir:
        from torch.utils.tensorboard import SummaryWriter

        flown = int(training.curve[-1][0]) if training.curve else 0
        writers = [SummaryWriter(logdir / f"seed_{seed}", purge_step=flown + 1) for seed in training.seeds]  # type: ignore[no-untyped-call]
    try:
        yield writers
    finally:
        for writer in writers:
            writer.close()  # type: ignore[no-untyped-call]


def train(
    training: Training, progress: Progress = silent, checkpoint: Path | None = None, logdir: Path | None = None
) -> list[Model]:
    due_s = time.monotonic() + CHECKPOINT_S
    with _curves(training, logdir) as writers:
        while training.round < training.rounds:
            schedule = {"epsilon": training.epsilon, "learning_rate": training.learning_rate}
            training.advance()
            if checkpoint and (began_s := time.monotonic()) >= due_s:
                save_checkpoint(training, checkpoint)
                due_s = began_s + max(CHECKPOINT_S, (time.monotonic() - began_s) / _SAVING_SHARE)
            if not training.curve:
                continue
            flown, *rewards = training.curve[-1]
            for writer, reward in zip(writers, rewards, strict=False):
                for name, value in {"reward": reward, **schedule}.items():
                    writer.add_scalar(name, value, int(flown))
            progress(training.share, f"reward {np.array(training.curve[-_SMOOTHED_ROUNDS:])[:, 1:].mean():.1f}")
    return [training.model(index) for index in range(len(training.seeds))]
