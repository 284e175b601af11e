"""What a quadrotor learned, kept between flights in the user's state folder."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np

from uav_rl_control.attitude.actor_critic import WEIGHT_LIMITS
from uav_rl_control.attitude.rbf import FEATURES
from uav_rl_control.flight.briefing import Briefing, Weights
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.model_file import Model, load_model, save_model
from uav_rl_control.settings.schema import SettingError


class LearnedState:
    """One file for each airframe and output. Editing the airframe file starts a new one, and leaves the old."""

    def __init__(self, briefing: Briefing) -> None:
        airframe, settings = briefing.mission.airframe, briefing.settings
        simulated = settings.simulation or airframe.source == "simulator"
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
        if not self.path.exists():
            return None
        model = load_model(str(self.path))
        for key, value in self._about.items():
            model.require(key, value, "it was learned on another vehicle")
        weights = {name: model.array(name, 3, FEATURES) for name in WEIGHT_LIMITS}
        with blaming(self.path):
            for name, limit in WEIGHT_LIMITS.items():
                if np.abs(weights[name]).max() > limit:
                    raise SettingError(name, f"holds values beyond ±{limit:g}")
        return {name: array.tolist() for name, array in weights.items()}

    def save(self, weights: Weights) -> None:
        with blaming(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            save_model(Model(self._about, {name: np.array(values) for name, values in weights.items()}), self.path)
