"""The formation against its targets. A row of several training seeds gives their mean, and each must meet it."""

import dataclasses
import math
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.bench import formation_pilots
from uav_rl_control.bench.formation_flights import SCENARIO, Case, Outcome, fly
from uav_rl_control.bench.table import BenchSettings, Row, run_parts, span
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.follower import FollowerPilot
from uav_rl_control.formation.classical import THREE_ACTION, TUNED, Gains
from uav_rl_control.formation.guidance import Guidance
from uav_rl_control.formation.layers import MIN_SEPARATION_M
from uav_rl_control.formation.q_network import QNetwork
from uav_rl_control.settings.files import share_dir
from uav_rl_control.settings.formation import Start
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.settings.model_file import Model, load_model
from uav_rl_control.settings.schema import InputError
from uav_rl_control.settings.training import DEFAULTS, PAPER
from uav_rl_control.sim.conditions import airframe_model, paper_model
from uav_rl_control.training.formation_env import BENCHMARK, Policy, score_on_paper
from uav_rl_control.training.tuning import classical_policy, tune

PLANE, BAND_M = load_mission("paper_formation").airframe, SCENARIO.band_m
SEEDS = 5
_LEARNERS = DEFAULTS | {"greedy": dataclasses.replace(PAPER, exploration="greedy")}
_SHIPPED = {"dqn": "formation", "paper": "formation_paper"}
_BREEZY = airframe_model(PLANE)._replace(wind_m_s=5.0, link_delay_s=0.1)
_POOR = _BREEZY._replace(link_delay_s=0.3, link_loss=0.2, shares_command=0.0)
_PATIENCE_S = 60.0


def _row(case: str, measure: str, values: Sequence[float], sign: str = "", bound: float = 0.0) -> Row:
    row = Row(case, measure, float(np.mean(values)), span(values))
    return row.against(sign, bound, values) if sign else row


def _untargeted(row: Row) -> Row:
    return row._replace(target="", met=None)


def _trained(name: str, seed: int, seeds: int) -> list[Model]:
    try:
        from uav_rl_control.training.dqn import trainings
        from uav_rl_control.training.supervise import train
    except ModuleNotFoundError as error:
        raise InputError(f"training needs more packages: pip install {error.name}") from None
    return train(trainings(dataclasses.replace(_LEARNERS[name], seed=seed, seeds=seeds), PLANE, BAND_M))


@cache
def _networks(name: str, settings: BenchSettings) -> list[QNetwork]:
    """Seed 0 is the model that flies."""
    count = 1 if settings.quick else SEEDS
    if settings.retrain:
        models = _trained(name, 0, count)
    else:
        files = [str(share_dir() / "models" / "formation_seeds" / f"{name}_{seed}.npz") for seed in range(count)]
        models = [load_model(each) for each in (_SHIPPED.get(name, files[0]), *files[1:])]
    return [QNetwork(model, _LEARNERS[name].controller, PLANE, BAND_M) for model in models]


@cache
def _gains(controller: str, settings: BenchSettings) -> Gains:
    stored = THREE_ACTION if controller == "paper" else TUNED
    return tune(controller, PLANE, BAND_M, stored) if settings.retrain else stored


def _policies(name: str, settings: BenchSettings) -> list[Policy]:
    if name in _LEARNERS:
        return [network.decide for network in _networks(name, settings)]
    controller = "dqn" if name == "classical" else "paper"
    return [classical_policy(controller, PLANE, BAND_M, _gains(controller, settings))]


def _guidances(name: str, settings: BenchSettings) -> list[Guidance]:
    networks = [None] if name == "classical" else _networks(name, settings)
    return [Guidance(PLANE, BAND_M, network, gains=_gains("dqn", settings)) for network in networks]


@cache
def _alone(name: str, start: Start, settings: BenchSettings) -> dict[str, list[float]]:
    """With no slot or filter. Every policy meets the same episodes."""
    scores = [
        score_on_paper(policy, PLANE, BAND_M, start, [settings.seed, BENCHMARK], 500 if settings.quick else 2000)
        for policy in _policies(name, settings)
    ]
    return {key: [each[key] for each in scores] for key in scores[0]}


def _flown(name: str, case: Case, settings: BenchSettings) -> dict[str, list[float]]:
    episodes = 500 if settings.quick else 2000
    outcomes = [fly(each, case, [settings.seed, BENCHMARK, 1], episodes) for each in _guidances(name, settings)]
    return {key: [float(getattr(each, key).mean()) for each in outcomes] for key in Outcome._fields}


def _paper(settings: BenchSettings) -> Iterator[Row]:
    for name, title in (
        ("paper", "paper"),
        ("greedy", "paper, ε-greedy"),
        ("three actions", "classical, three actions"),
    ):
        target = (">=", -7.5) if name == "paper" else ()
        yield _row(f"{title}: join", "reward", _alone(name, "join", settings)["reward"], *target)
        yield _row(f"{title}: join", "in band, last 30 s", _alone(name, "join", settings)["in_band"])
        for start in ("hold", "wide"):
            yield _row(f"{title}: {start}", "reward", _alone(name, start, settings)["reward"])


def _dqn(settings: BenchSettings) -> Iterator[Row]:
    papers = float(np.mean(_alone("paper", "join", settings)["reward"]))
    for name in ("dqn", "classical"):
        alone, flown = _alone(name, "join", settings), _flown(name, Case(paper_model(PLANE), "join"), settings)
        rows = (
            _row(f"{name} alone: join", "reward", alone["reward"], ">=", -3.0),
            _row(f"{name} alone: join", "cost over the paper's", [each / papers for each in alone["reward"]], "<", 0.5),
            _row(f"{name} alone: join", "in band, last 30 s", alone["in_band"], ">=", 0.97),
            _row(f"{name} alone: wide", "reward", _alone(name, "wide", settings)["reward"], ">=", -25),
            _row(f"{name} as flown: join", "reward", flown["reward"], ">=", -3.5),
            _row(f"{name} as flown: join", "in band, last 30 s", flown["in_band"], ">=", 0.97),
            _row(f"{name} as flown: join", "share overridden", flown["overridden"]),
        )
        yield from rows if name == "dqn" else map(_untargeted, rows)


def _wind(settings: BenchSettings) -> Iterator[Row]:
    for case, gust_m_s in (("wind, gusts, delay, loss, no command", _POOR.gust_m_s), ("the same, no gust shared", 1.0)):
        flown = Case(_POOR._replace(gust_m_s=gust_m_s), "join")
        ours, classical = (_flown(name, flown, settings) for name in ("dqn", "classical"))
        yield from (
            _row(f"dqn: {case}", "in band, last 30 s", ours["in_band"], ">=", 0.95),
            _row(f"dqn: {case}", "slot error, m", ours["slot_error_m"], "<", classical["slot_error_m"][0]),
            _row(f"dqn: {case}", "share overridden", ours["overridden"]),
            _row(f"classical: {case}", "in band, last 30 s", classical["in_band"]),
            _row(f"classical: {case}", "slot error, m", classical["slot_error_m"]),
        )


def _separation_cases() -> Iterator[tuple[str, Case]]:
    troubles: dict[str, Callable[[Case], Case]] = {
        "": lambda case: case,
        ", heights ±5 m": partial(dataclasses.replace, height_error_m=5.0),
        ", burst loss": partial(dataclasses.replace, outage="burst"),
        ", one-way loss": partial(dataclasses.replace, outage="one-way"),
        ", all lose the leader": partial(dataclasses.replace, outage="leader"),
    }
    for case in (Case(_BREEZY, "join"), *(Case(_BREEZY, "spaced", followers) for followers in (2, 8, 32))):
        name = f"{case.followers} from {case.start}"
        yield from ((name + trouble, troubled(case)) for trouble, troubled in troubles.items())
        if case.start == "spaced" and case.followers < 32:
            yield f"{name}, heights ±5 m unreported", dataclasses.replace(case, height_error_m=5.0, reported=False)
            yield f"{name}, layers off", dataclasses.replace(case, layered=False)


def _separation(settings: BenchSettings) -> Iterator[Row]:
    """The seeds share out a case's episodes, but with the layers off each flies them all."""
    for number, (title, case) in enumerate(_separation_cases()):
        for name in ("dqn", "classical"):
            guidances = _guidances(name, settings)
            episodes = (200 // case.followers if settings.quick else 1000) // (len(guidances) if case.layered else 1)
            streams = ([settings.seed, BENCHMARK, 2, number, seed] for seed in range(len(guidances)))
            flown = Outcome(*np.hstack([fly(*each, episodes) for each in zip(guidances, [case] * SEEDS, streams)]))  # noqa: B905
            least = _row(f"{name}: {title}", "least separation, m", [flown.separation_m.min()], ">", MIN_SEPARATION_M)
            yield least._replace(spread=f"in {len(flown.separation_m)}")
            if case.followers > 2 and not (case.outage or case.height_error_m):
                yield _row(f"{name}: {title}", "slot error, m", [flown.slot_error_m.mean()])
                yield _row(f"{name}: {title}", "share overridden", [flown.overridden.mean()])


def _pilots(settings: BenchSettings) -> Iterator[Row]:
    """The stored model, through the code that flies."""
    seeds = (
        np.random.default_rng([settings.seed, BENCHMARK, 3]).integers(2**32, size=2 if settings.quick else 16).tolist()
    )
    errors_m: list[float] = []
    for name in ("classical", "dqn"):
        inside, error = np.mean(
            Parallel()(delayed(formation_pilots.in_poor_conditions)(name, each) for each in seeds), 0
        )
        case = f"{name}, the pilots: wind, gusts, delay, loss, no command"
        yield _row(case, "in band, last 30 s", [inside], *((">=", 0.95) if name == "dqn" else ()))
        yield _row(case, "slot error, m", [error], "<" * bool(errors_m), sum(errors_m))
        errors_m.append(error)
    closest, left = np.transpose(Parallel()(delayed(formation_pilots.all_handed_back)(each, 8) for each in seeds[::4]))
    yield _row(
        "the pilots: 8 and their leader all killed", "least separation, m", [closest.min()], ">", MIN_SEPARATION_M
    )
    yield _row("the pilots: 8 and their leader all killed", "not in Hold", left, "<=", 0)


def _step(settings: BenchSettings) -> Iterator[Row]:
    """At its worst: every other aircraft is on the follower's own layer, and threatens it."""
    costs = {}
    for followers in (2, 8, 32):
        pilot = FollowerPilot(Briefing(load_mission("paper_formation", followers=followers), "follower_1"))
        costs[followers] = 1e3 * min(timeit.repeat(pilot.rehearse, timer=time.process_time, number=1, repeat=50))
        yield _row(f"a follower's decision, among {followers}", "ms", [costs[followers]])
    yield _row("a follower's decision", "cost among 32 over 8", [costs[32] / costs[8]], "<=", 33 / 9)


def _speed(settings: BenchSettings) -> Iterator[Row]:
    try:
        from uav_rl_control.bench import formation_peer as peer
    except ModuleNotFoundError:
        raise InputError("the speed part needs more packages: pip install torch stable-baselines3") from None

    def rate(rounds: Callable[..., peer.Rounds], seeds: int) -> float:
        chosen = dataclasses.replace(peer.AT_PAPERS_SETTINGS, seeds=seeds, seed=settings.seed)
        return peer.updates_per_s(rounds(chosen, PLANE, BAND_M), chosen, 1 if settings.quick else 3)

    theirs = rate(peer.peer_rounds, 1)
    yield _row("Stable-Baselines3, the paper's settings", "updates a second", [theirs])
    for seeds, times in ((1, 3), (16, 20)):
        yield _row(f"ours, {seeds} at once", "updates a second", [ours := rate(peer.our_rounds, seeds)])
        yield _row(f"ours, {seeds} at once", "over Stable-Baselines3's", [ours / theirs], ">=", times)

    def earned(policy: Policy) -> float:
        return score_on_paper(policy, PLANE, BAND_M, "join", [settings.seed, BENCHMARK], 500)["reward"]

    goal, medians = earned(_policies("three actions", settings)[0]), []
    entrants = (("Stable-Baselines3", peer.peer_rounds, peer.PEER_TUNED), ("ours", peer.our_rounds, peer.OURS_TUNED))
    for name, rounds, tuned in entrants:
        runs = (rounds(dataclasses.replace(tuned, seed=seed), PLANE, BAND_M) for seed in range(SEEDS))
        seconds = [peer.seconds_until(each, lambda policy: earned(policy) >= goal, _PATIENCE_S) for each in runs]
        medians.append(float(np.median(seconds)))
        yield _row(f"{name}, tuned", f"median s to a reward of {goal:.2f}", seconds)._replace(value=medians[-1])
    sooner = min(medians[0], _PATIENCE_S) / medians[1] if math.isfinite(medians[1]) else 0.0
    yield _row("ours, tuned", "times sooner", [sooner], ">=", 4)


def _retraining(settings: BenchSettings) -> Iterator[Row]:
    """Only with --retrain."""
    if settings.retrain:
        began_s = time.perf_counter()
        _trained("dqn", 0, 1)
        yield _row("the shipped dqn", "minutes to retrain", [(time.perf_counter() - began_s) / 60], "<", 10)


def run(settings: BenchSettings) -> list[Row]:
    parts = (_paper, _dqn, _wind, _separation, _pilots, _step, _speed, _retraining)
    return run_parts({part.__name__.lstrip("_"): part for part in parts}, settings)
