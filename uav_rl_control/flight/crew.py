"""Which pilot flies which vehicle."""

from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.follower import FollowerPilot
from uav_rl_control.flight.leader import LeaderPilot
from uav_rl_control.flight.pilot import Pilot
from uav_rl_control.flight.quadrotor import QuadrotorPilot
from uav_rl_control.settings.mission import AnyMission


def make_pilot(briefing: Briefing) -> Pilot:
    if briefing.vehicle == "quad":
        return QuadrotorPilot(briefing)
    return LeaderPilot(briefing) if briefing.vehicle == "leader" else FollowerPilot(briefing)


def check_mission(mission: AnyMission, vehicle: str = "") -> None:
    """Raises if the model does not fit that vehicle, or else the last, which only building its pilot shows."""
    make_pilot(Briefing(mission, vehicle or mission.scenario.vehicles[-1]))
