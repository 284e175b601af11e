"""The attitude controllers by name, with their tuned gains."""

import json
from functools import cache
from pathlib import Path

from uav_rl_control.attitude.actor_critic import ActorCritic
from uav_rl_control.attitude.classical import Indi, OnBoard, Pid
from uav_rl_control.attitude.law import AttitudeLaw
from uav_rl_control.attitude.minimal import MinimalLearning
from uav_rl_control.attitude.pace import SAMPLE_S, Output
from uav_rl_control.attitude.printed import AsPrinted
from uav_rl_control.settings.airframe import Quadrotor

LAWS: dict[str, type[AttitudeLaw]] = {
    "actor-critic": ActorCritic,
    "mlp": MinimalLearning,
    "paper": AsPrinted,
    "pid": Pid,
    "indi": Indi,
    "px4": OnBoard,
}
GAINS_FILE = Path(__file__).with_name("gains.json")
Tuning = dict[str, dict[str, dict[str, float]]]  # by output, then controller or ablation, then gain


@cache
def tuned_gains() -> Tuning:
    return json.loads(GAINS_FILE.read_text())


def make_law(
    name: str, airframe: Quadrotor, output: Output, batch: tuple[int, ...] = (), sample_s: float = SAMPLE_S
) -> AttitudeLaw:
    law = LAWS[name]
    return law(airframe, output, law.Gains(**tuned_gains().get(output, {}).get(name, {})), batch, sample_s)
