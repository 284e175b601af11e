"""How much more gain or delay the loop takes before it rings, measured in place of the paper's proof."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from uav_rl_control.attitude.pace import Output
from uav_rl_control.bench.attitude.cases import PAYLOAD, X500, Case, Conditions
from uav_rl_control.bench.attitude.tuning import VARIANTS
from uav_rl_control.geometry.arrays import Array, Mask
from uav_rl_control.settings.scenario import AutopilotLink

RINGING_RAD_S2 = 3.0
FACTORS, DELAYS_MS = np.arange(1.0, 8.01, 0.25), np.arange(12.0, 101.0, 4.0)
_KNOCKED = Conditions(X500, scored_from_s=1.0, event_s=1.0, duration_s=8.0)


def _last_before(steps: Array, ringing: Mask) -> float:
    return float(steps[max(int(np.argmax([*ringing, True])) - 1, 0)])


def gain_margin(gains: Mapping[str, float], output: Output, seed: Sequence[int], stronger: bool) -> float:
    """The factor by which the inertia may be smaller than the file's, or larger."""
    cases = [Case(PAYLOAD, inertia_scale=1 / factor if stronger else factor) for factor in FACTORS]
    outcome = VARIANTS["actor-critic"].fly(gains, output, cases, _KNOCKED, seed=seed)
    return _last_before(FACTORS, outcome.final_shake_rad_s2[0] > RINGING_RAD_S2)


def longest_delay_ms(gains: Mapping[str, float], output: Output, seed: Sequence[int], told: bool) -> float:
    ringing: list[bool] = []
    for delay_ms in DELAYS_MS:
        airframe = dataclasses.replace(X500, delay_s=delay_ms * 1e-3) if told else X500
        conditions = dataclasses.replace(_KNOCKED, airframe=airframe, link=AutopilotLink(delay_ms=delay_ms))
        outcome = VARIANTS["actor-critic"].fly(gains, output, [Case(PAYLOAD)], conditions, seed=seed)
        ringing.append(outcome.final_shake_rad_s2.max() > RINGING_RAD_S2)
        if ringing[-1]:
            break
    return _last_before(DELAYS_MS, np.array(ringing))
