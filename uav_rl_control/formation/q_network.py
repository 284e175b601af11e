"""The Q-network in flight: numpy only."""

import numpy as np

from uav_rl_control.formation.actions import ACTIONS, MAX_ROLL_RAD, SPEED_STEP_M_S, Command, command_of, side
from uav_rl_control.formation.state import Relative
from uav_rl_control.geometry.arrays import Array, clip
from uav_rl_control.settings.airframe import Plane
from uav_rl_control.settings.model_file import Model

INPUTS = 13
LAYERS = 3
REACH_M = 100.0  # beyond the band; the network is trained no farther out


def observe(state: Relative, band_m: tuple[float, float]) -> Array:
    """The state in polar form, mirrored so that the follower is on the left, scaled to about ±1."""
    mirror, distance = side(state), np.maximum(state.distance_m, 1e-3)
    error = distance - sum(band_m) / 2
    cos, sin = state.ahead_m / distance, state.left_m / distance
    forward = state.airspeed_m_s * np.cos(state.heading_rad) - state.leader_airspeed_m_s
    left = state.airspeed_m_s * np.sin(state.heading_rad)
    columns = (
        clip(error / 50, -3.0, 3.0),
        np.tanh(error / 10),
        cos,
        mirror * sin,
        mirror * np.sin(state.heading_rad) * 2,
        np.cos(state.heading_rad),
        np.tanh((forward * cos + left * sin) / 4),
        mirror * (left * cos - forward * sin) / 10,
        mirror * state.leader_roll_rad / MAX_ROLL_RAD,
        mirror * state.roll_rad / MAX_ROLL_RAD,
        mirror * state.leader_command_rad / MAX_ROLL_RAD,
        (state.airspeed_m_s - state.leader_airspeed_m_s) / SPEED_STEP_M_S,
        state.leader_airspeed_m_s / 5 - 3,
    )
    return np.stack(columns, axis=-1)


class QNetwork:
    def __init__(self, model: Model, plane: Plane, band_m: tuple[float, float]) -> None:
        remedy = "train one with `uav-rl train formation --scenario FILE`, and name it as the scenario's model"
        model.require("kind", "formation", remedy)
        model.require("airframe", plane.name, remedy)
        model.require("band_m", list(band_m), remedy)
        self._plane, self._band_m = plane, band_m
        self._layers, width = [], INPUTS
        for layer in range(LAYERS):
            weight = model.array(f"weight_{layer}", width, ACTIONS if layer == LAYERS - 1 else None)
            width = weight.shape[1]
            self._layers.append((weight, model.array(f"bias_{layer}", width)))

    def values(self, state: Relative) -> Array:
        signal = observe(state, self._band_m)
        for weight, bias in self._layers[:-1]:
            signal = np.maximum(signal @ weight + bias, 0.0)
        weight, bias = self._layers[-1]
        return signal @ weight + bias

    def decide(self, state: Relative) -> Command:
        return command_of(self.values(state).argmax(axis=-1), state, self._plane)
