"""The airspace of a formation."""

import math

from uav_rl_control.flight.briefing import Briefing

AT_HEIGHT_M = 3.0
_GATHERING_S = 60.0  # for each aircraft


def limits_m(briefing: Briefing) -> tuple[float, float]:
    """The fence, and the highest that any aircraft is commanded. In simulation both allow for the scenario."""
    scenario, settings = briefing.mission.scenario, briefing.settings
    speed = briefing.mission.airframe.max_airspeed_m_s + math.hypot(*scenario.wind.mean_m_s)
    travel_m = speed * (scenario.duration_s + _GATHERING_S * len(scenario.vehicles))
    stack_m = scenario.height_m + scenario.followers * scenario.layer_m
    ceiling_m = settings.max_height_m + settings.simulation * stack_m
    return settings.geofence_m + settings.simulation * travel_m, ceiling_m - 2 * AT_HEIGHT_M
