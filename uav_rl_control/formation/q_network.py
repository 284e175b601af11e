"""The Q-network in flight: numpy only."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from uav_rl_control.formation.actions import Command
from uav_rl_control.formation.dqn import DqnScheme
from uav_rl_control.formation.paper import PaperScheme
from uav_rl_control.formation.state import Situation
from uav_rl_control.geometry.arrays import Array, Indices
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.model_file import Model
from uav_rl_control.settings.schema import InputError

Scheme = DqnScheme | PaperScheme
SCHEMES: dict[str, type[Scheme]] = {"dqn": DqnScheme, "paper": PaperScheme}
LAYERS = 3


def head_slices(heads: Sequence[int]) -> list[slice]:
    """An action is one choice from each head, and its value is the sum of theirs."""
    return [slice(*ends) for ends in pairwise(accumulate(heads, initial=0))]


def best_action(outputs: Array, heads: Sequence[int]) -> Indices:
    return np.ravel_multi_index([outputs[..., head].argmax(axis=-1) for head in head_slices(heads)], heads)


def handling(plane: Plane) -> dict[str, float]:
    """The keys of an airframe file that a network depends on."""
    keys = ("min_airspeed_m_s", "trim_airspeed_m_s", "max_airspeed_m_s", "airspeed_lag_s")
    responses = ("roll_by_attitude", "roll_by_lateral")
    return {key: getattr(plane, key) for key in keys} | {
        f"{name}.{key}": value for name in responses for key, value in vars(getattr(plane, name)).items()
    }


def _check_fit(model: Model, controller: str, plane: Plane, band_m: tuple[float, float]) -> None:
    remedy = (
        f"train one with `uav-rl train formation --controller {controller} --scenario FILE`, "
        "and name it as the scenario's model"
    )
    for key, needed in (("kind", "formation"), ("controller", controller), ("band_m", list(band_m))):
        model.require(key, needed, remedy)
    for key, value in handling(plane).items():
        try:
            low, high = map(float, model.about["fits"][key])
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{model.source}: fits: gives no range for {key}; {remedy}") from None
        if not low <= value <= high:
            raise InputError(
                f"{model.source}: was trained for {key} from {low:g} to {high:g}, "
                f"but {plane.name} has {value:g}; {remedy}"
            )


class QNetwork:
    def __init__(self, model: Model, controller: str, plane: Plane, band_m: tuple[float, float]) -> None:
        _check_fit(model, controller, plane, band_m)
        self.scheme = SCHEMES[controller](plane, band_m)
        self._layers, width = [], self.scheme.inputs
        for layer in range(LAYERS):
            weight = model.array(f"weight_{layer}", width, sum(self.scheme.heads) if layer == LAYERS - 1 else None)
            width = weight.shape[1]
            self._layers.append((weight, model.array(f"bias_{layer}", width)))

    def decide(self, seen: Situation) -> Command:
        signal = self.scheme.observe(seen)
        for weight, bias in self._layers[:-1]:
            signal = np.maximum(signal @ weight + bias, 0.0)
        weight, bias = self._layers[-1]
        return self.scheme.command(best_action(signal @ weight + bias, self.scheme.heads), seen)
