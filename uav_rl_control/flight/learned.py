"""What a quadrotor learned, kept between flights in the user's state folder."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np

from uav_rl_control.attitude.law import WEIGHT_LIMITS
from uav_rl_control.attitude.rbf import FEATURES
from uav_rl_control.flight.briefing import Briefing, Weights
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.model_file import Model, load_model, save_model
from uav_rl_control.settings.output import WEIGHTS_FILE
from uav_rl_control.settings.schema import SettingError, suggest

_WORDS = ("auto", "fresh", "frozen")


class LearnedState:
    """One file for each airframe and output. Editing the airframe file starts a new one, and leaves the old."""

    def __init__(self, briefing: Briefing) -> None:
        airframe, settings = briefing.mission.airframe, briefing.settings
        simulated = self._simulated = settings.simulation or airframe.source == "simulator"
        # Only the keys that change the law, so that a new key in a later release orphans nothing.
        keys = ("name", "hover_thrust", "inertia_kg_m2", "torque_scale_rad_s2", "motor_lag_s", "rate_lag_s", "delay_s")
        about = {
            "kind": "attitude",
            "airframe": {key: asdict(airframe)[key] for key in keys},
            "output": briefing.output,
            "source": "simulator" if simulated else "flight",
        }
        text = json.dumps(about)
        self._about = json.loads(text)
        state_home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        folder = Path(settings.state_dir).expanduser() if settings.state_dir else state_home / "uav_rl_control"
        name = "".join(letter if letter.isalnum() else "_" for letter in airframe.name)[:40]
        self.path = folder / f"{name}-{briefing.output}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.npz"

    def load(self) -> Weights | None:
        """Raises InputError for a damaged file, which the caller must then leave alone."""
        return self.read(self.path) if self.path.exists() else None

    def read(self, path: Path) -> Weights:
        model = load_model(str(path))
        model.require("kind", "attitude", f"each flight of the actor-critic leaves a {WEIGHTS_FILE}")
        model.require("airframe", self._about["airframe"], "it was learned on another vehicle")
        model.require("output", self._about["output"], "it was learned with another output")
        if not self._simulated:
            model.require("source", "flight", "what a simulator taught is not flown on a real vehicle")
        weights = {name: model.array(name, 3, FEATURES) for name in WEIGHT_LIMITS}
        with blaming(path):
            for name, limit in WEIGHT_LIMITS.items():
                if np.abs(weights[name]).max() > limit:
                    raise SettingError(name, f"holds values beyond ±{limit:g}")
        return {name: array.tolist() for name, array in weights.items()}

    def save(self, weights: Weights, path: Path | None = None) -> None:
        path = path or self.path
        with blaming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            save_model(Model(self._about, {name: np.array(values) for name, values in weights.items()}), path)


def given_weights(briefing: Briefing) -> Weights | None:
    """Those in the file that the weights setting names, if it names one."""
    name, controller = briefing.settings.weights, briefing.mission.controller
    if name in _WORDS:
        return None
    if controller != "actor-critic":
        raise SettingError("weights", f"only the actor-critic starts from a file, and this flight is {controller}'s")
    if not (path := Path(name).expanduser()).is_file():
        raise SettingError("weights", f"{name}: no such file; {suggest(name, _WORDS)}")
    return LearnedState(briefing).read(path)
