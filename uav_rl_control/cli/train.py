"""`uav-rl train`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from uav_rl_control.cli.options import Commands, need, settings_from
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.output import claim
from uav_rl_control.settings.schema import InputError


def add_commands(commands: Commands) -> None:
    parser = commands.add("train", "train the formation's Q-network (needs torch) or the collision critic", train)
    parser.add_argument("model", choices=("formation", "avoidance"))
    parser.add_argument("--out", type=Path, help="the model file to write; by default MODEL.npz here")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    parser.add_argument(
        "--scenario", default="paper_formation", help="the formation whose airframe and band to train for"
    )
    parser.add_argument("--seed")
    parser.add_argument("--episodes")


def _progress(share: float, note: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{share:4.0%}  {note}  ", end="\n" if share == 1 else "", file=sys.stderr)


def train(arguments: Namespace) -> int:
    from uav_rl_control.settings.mission import load_mission
    from uav_rl_control.settings.model_file import save_model

    path = arguments.out or Path(f"{arguments.model}.npz")
    if path.is_dir() or (path.exists() and not arguments.overwrite):
        raise InputError(f"{path}: already exists; choose another --out, or replace a file with --overwrite")
    claim(path.parent, ())
    if arguments.model == "avoidance":
        from uav_rl_control.training import avoidance

        model = avoidance.train(settings_from(avoidance.AvoidanceTraining, arguments), _progress)
    else:
        need("training the Q-network", "torch")
        from uav_rl_control.training import dqn

        # The scenario may already name the model that is about to be written.
        mission = load_mission(arguments.scenario, model="formation")
        if mission.scenario.kind != "formation":
            raise InputError(f"{arguments.scenario}: kind: is {mission.scenario.kind}, but a formation is needed")
        model = dqn.train(
            settings_from(dqn.FormationTraining, arguments), mission.airframe, mission.scenario.band_m, _progress
        )
    with blaming(path):
        save_model(model, path)
    print(f"Wrote {path}. Scores on unseen episodes: {json.dumps(model.about['scores'])}")
    return 0
