"""Tunes every controller and ablation with one optimiser, one cost and one budget.

`python -m uav_rl_control.bench.attitude [OUTPUT:NAME ...]` rewrites attitude/gains.json.
"""

import dataclasses
import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from uav_rl_control.attitude.controllers import GAINS_FILE, LAWS, Tuning
from uav_rl_control.attitude.pace import Output
from uav_rl_control.bench.attitude.cases import CASES, PAYLOAD, X500, Case, Conditions, Outcome, fly
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.settings.scenario import AutopilotLink

GENERATIONS, CANDIDATES = 60, 20
_TUNING_STREAM = 1  # evaluation draws from stream 0
_REACH = np.log(30.0)
_TETHER = 0.002  # keeps a gain that the cases say nothing about from wandering
_NOMINAL = Conditions(X500, scored_from_s=2.0, event_s=3.0, duration_s=9.0)
# A controller may not shake the motors much more than PX4's does, nor ring on a late or a slow link.
_LATE = Conditions(X500, AutopilotLink(delay_ms=22), scored_from_s=1.0, event_s=1.0, duration_s=5.0)
_SLUGGISH = dataclasses.replace(X500, motor_lag_s=0.045, delay_s=0.026)
_SLOW = Conditions(_SLUGGISH, AutopilotLink(rate_hz=50, delay_ms=26), scored_from_s=1.0, event_s=1.0, duration_s=8.0)
_CALM_CASES = [Case(PAYLOAD, inertia_scale=scale) for scale in (1.0, 0.5, 2.0)]
_LATE_CASES = [Case(PAYLOAD), Case(PAYLOAD, inertia_scale=0.75)]
_CALM_SHAKE_RAD_S2, _LATE_SHAKE_RAD_S2 = 0.4, 0.8


class Variant(NamedTuple):
    law: str
    without: tuple[str, ...] = ()  # the gains whose names hold one of these are zero, or unused
    feed_forward: bool = True

    def fly(
        self, gains: Mapping[str, Any], output: Output, cases: Sequence[Case], conditions: Conditions, **more: Any
    ) -> Outcome:
        law = LAWS[self.law]
        off = {field.name: 0.0 for field in dataclasses.fields(law.Gains) if field.name in self.without}
        filled = law.Gains(**{**gains, **off})
        return fly(
            lambda batch, sample_s: law(conditions.airframe, output, filled, batch, sample_s),
            output,
            cases,
            conditions,
            feed_forward=self.feed_forward,
            **more,
        )


_CRITIC = (
    "critic_learning_per_s",
    "rate_actor_leak_per_s",
    "rate_actor_critic_rad_s2",
    "acceleration_actor_critic_rad_s2",
)
_NETWORKS = (*_CRITIC, "acceleration_actor_learning_per_s")
ABLATIONS = {
    "no critic": Variant("actor-critic", _CRITIC),
    "no networks": Variant("actor-critic", _NETWORKS),
    "no learning": Variant("actor-critic", (*_NETWORKS, "effectiveness_learning_per_s")),
    "no feed-forward": Variant("actor-critic", feed_forward=False),
}
VARIANTS = {name: Variant(name) for name in LAWS if name != "px4"} | ABLATIONS
TUNED: dict[Output, list[str]] = {
    "torque": list(VARIANTS),
    "rates": ["actor-critic", "mlp", "pid", "indi", "no critic", "no networks", "no learning"],
}


def cost(variant: Variant, gains: Mapping[str, Array], output: Output, generation: int) -> Array:
    """The mean logarithm of the six cases' errors, and penalties."""
    more = {"seed": (_TUNING_STREAM, generation), "candidates": CANDIDATES}
    nominal = variant.fly(gains, output, [*CASES.values()] * 2 + _CALM_CASES, _NOMINAL, **more)
    late = variant.fly(gains, output, _LATE_CASES, _LATE, **more)
    slow = variant.fly(gains, output, _CALM_CASES, _SLOW, **more)
    scored, calm = 2 * len(CASES), [_CALM_SHAKE_RAD_S2 * max(1, each.inertia_scale**-1.5) for each in _CALM_CASES]
    still = nominal.final_shake_rad_s2[:, scored:], slow.final_shake_rad_s2
    shakes = np.column_stack([*(each / calm for each in still), late.final_shake_rad_s2 / _LATE_SHAKE_RAD_S2])
    return np.log(nominal.rmse_deg[:, :scored]).mean(axis=1) + np.maximum(np.log(shakes), 0.0).sum(axis=1)


def tune(name: str, output: Output) -> dict[str, float]:
    import cma

    variant = VARIANTS[name]
    unused = ("utility_", "critic_", "first_") if "critic_learning_per_s" in variant.without else ()
    start = dataclasses.asdict(LAWS[variant.law].Gains())
    start = {key: value for key, value in start.items() if key not in variant.without and not key.startswith(unused)}
    options = {"popsize": CANDIDATES, "seed": 1, "bounds": [-_REACH, _REACH], "verbose": -9}
    search, scale = cma.CMAEvolutionStrategy(np.zeros(len(start)), 0.4, options), np.array(list(start.values()))
    for generation in range(GENERATIONS):
        points = search.ask()
        gains = dict(zip(start, (scale * np.exp(points)).T[..., None, None], strict=True))
        with np.errstate(all="ignore"):
            search.tell(
                points, (cost(variant, gains, output, generation) + _TETHER * np.square(points).sum(axis=1)).tolist()
            )
    return {
        key: float(f"{value:.3g}") for key, value in zip(start, scale * np.exp(search.result.xfavorite), strict=True)
    }


def tune_all(wanted: Sequence[tuple[Output, str]] = ()) -> Tuning:
    wanted = wanted or [(output, name) for output, names in TUNED.items() for name in names]
    results = Parallel()(delayed(tune)(name, output) for output, name in wanted)
    tuning: Tuning = json.loads(GAINS_FILE.read_text())
    for (output, name), gains in zip(wanted, results, strict=True):
        tuning[output][name] = gains
    return tuning


def main() -> None:
    retuned = tune_all([tuple(each.split(":")) for each in sys.argv[1:]])  # type: ignore[misc]
    GAINS_FILE.write_text(json.dumps(retuned, indent=2) + "\n")
