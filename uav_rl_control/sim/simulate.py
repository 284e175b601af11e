"""Flies a mission with no ROS, into a bag like the one its nodes would record."""

from collections.abc import Sequence
from pathlib import Path

from uav_rl_control.flight.bag import BagWriter, recorded_topics
from uav_rl_control.flight.briefing import Weights
from uav_rl_control.flight.pilot import Pilot
from uav_rl_control.flight.program import Packet
from uav_rl_control.px4.layouts import DEFAULT_RELEASE
from uav_rl_control.settings.mission import AnyMission
from uav_rl_control.settings.pilot import PilotSettings
from uav_rl_control.sim.lockstep import AUTOSTART, Lockstep
from uav_rl_control.sim.world import SAMPLE_S

_FLUSH_S = 30.0


def simulate(
    mission: AnyMission, bag: Path, settings: PilotSettings = AUTOSTART, weights: Weights | None = None
) -> list[Pilot]:
    """Returns the pilots, as the flight left them."""
    flight = Lockstep(mission, settings=settings, weights=weights)
    topics = dict.fromkeys(recorded_topics(flight.pilots))
    writer = BagWriter(bag, topics, DEFAULT_RELEASE)

    def record(now_ns: int, packet: Packet) -> Sequence[Packet]:
        if packet[0] in topics:
            writer.write(packet[0], now_ns, packet[1])
        return (packet,)

    flight.tap = record
    end_s, flushed_s = mission.scenario.duration_s + SAMPLE_S / 4, 0.0
    try:
        while flight.world.mission_s < end_s and flight.world.ending is None:
            flight.tick()
            if flight.world.time_s - flushed_s > _FLUSH_S:
                writer.flush()
                flushed_s = flight.world.time_s
    finally:
        for pilot in flight.pilots:
            flight.post([pilot.journal_page()])
        writer.close()
    return flight.pilots
