"""`uav-rl train`, and `uav-rl figures`."""

import dataclasses
import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from uav_rl_control.cli.options import Commands, add_output, add_settings, need, settings_from
from uav_rl_control.cli.workers import add_workers, progress_bar, workers
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.output import claim, reserve
from uav_rl_control.settings.schema import InputError, parse, setting
from uav_rl_control.settings.training import DEFAULTS, FormationTraining

if TYPE_CHECKING:
    from uav_rl_control.settings.model_file import Model


@dataclasses.dataclass(frozen=True)
class Batching:
    together: int | None = setting(None, "Seeds in each worker's batch; by default 1, but all on CUDA", 1, 64)


def add_commands(commands: Commands) -> None:
    summary = "train the formation's Q-network (needs torch) or the collision critic"
    models = Commands(commands.add("train", summary), "MODEL")
    formation = models.add("formation", "train the followers' Q-network; needs torch", train_formation)
    avoidance = models.add("avoidance", "train the collision critic", train_avoidance)
    for parser in (formation, avoidance):
        parser.add_argument("--out", type=Path, help="the model file to write; by default MODEL.npz here")
        parser.add_argument("--overwrite", action="store_true", help="replace that file")
    avoidance.add_argument("--seed")
    avoidance.add_argument("--episodes")
    formation.add_argument("--scenario", default="paper_formation", help="whose airframe and band to train for")
    formation.add_argument("--vehicle", help="an airframe file to train for, in place of the scenario's")
    formation.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto is CUDA if found")
    formation.add_argument("--resume", action="store_true", help="go on from OUT.checkpoint, exactly")
    formation.add_argument("--logdir", type=Path, help="write TensorBoard's curves into this folder")
    add_workers(add_settings(add_settings(formation, FormationTraining), Batching))

    parser = commands.add("figures", "draw the formation paper's Figures 6 to 10", figures)
    add_output(parser, "the folder for figures.html")
    parser.add_argument("--model", default="formation_paper", help="a model of the paper's controller")


def _write(model: "Model", path: Path) -> None:
    from uav_rl_control.settings.model_file import save_model

    with blaming(path):
        save_model(model, path)
    print(f"Wrote {path}. Scores on unseen episodes: {json.dumps(model.about['scores'])}")


def train_avoidance(arguments: Namespace) -> int:
    from uav_rl_control.training import avoidance

    path, settings = arguments.out or Path("avoidance.npz"), settings_from(avoidance.AvoidanceTraining, arguments)
    reserve([path], arguments.overwrite)
    with progress_bar() as progress:
        model = avoidance.train(settings, progress)
    _write(model, path)
    return 0


def train_formation(arguments: Namespace) -> int:
    from uav_rl_control.settings.airframe import locate_airframe
    from uav_rl_control.settings.mission import load_mission

    defaults = dataclasses.asdict(DEFAULTS.get(arguments.controller, DEFAULTS["dqn"]))
    given = {key: value for key in defaults if (value := getattr(arguments, key)) is not None}
    settings = parse(FormationTraining, defaults | given)
    vehicle = arguments.vehicle and str(locate_airframe(arguments.vehicle).resolve())
    # The scenario may already name the model that is about to be written.
    mission = load_mission(arguments.scenario, model="formation", vehicle=vehicle)
    if mission.scenario.kind != "formation":
        raise InputError(f"{arguments.scenario}: kind: is {mission.scenario.kind}, but a formation is needed")
    out, seeds = arguments.out or Path("formation.npz"), range(settings.seed, settings.seed + settings.seeds)
    paths = [out.parent / f"{out.stem}_{seed}{out.suffix}" for seed in seeds] if len(seeds) > 1 else [out]
    checkpoint = out.parent / f"{out.name}.checkpoint"
    if checkpoint.exists() and not (arguments.resume or arguments.overwrite):
        raise InputError(f"{checkpoint}: holds an unfinished run; go on with --resume, or start anew with --overwrite")
    reserve(paths, arguments.overwrite)
    need("training the Q-network", "torch", *["tensorboard"] * bool(arguments.logdir))
    from uav_rl_control.training.checkpoint import resume
    from uav_rl_control.training.dqn import trainings
    from uav_rl_control.training.supervise import find_device, train

    device = find_device(arguments.device)
    together = settings_from(Batching, arguments).together or (1 if device == "cpu" else settings.seeds)
    batches = trainings(settings, mission.airframe, mission.scenario.band_m, device, together)
    if arguments.resume:
        resume(batches, checkpoint)
    with workers(arguments), progress_bar() as progress:
        models = train(batches, progress, checkpoint, arguments.logdir and claim(arguments.logdir, ()))
    for model, path in zip(models, paths, strict=True):
        _write(model, path)
    checkpoint.unlink(missing_ok=True)
    return 0


def figures(arguments: Namespace) -> int:
    need("the figures", "plotly")
    from uav_rl_control.bench.formation_figures import page
    from uav_rl_control.settings.model_file import load_model

    text = page(load_model(arguments.model))
    path = claim(arguments.out, ("figures.html",), arguments.overwrite) / "figures.html"
    with blaming(path):
        path.write_text(text, encoding="utf-8")
    print(f"Figures: {path}")
    return 0
