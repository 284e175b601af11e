"""Runs a pilot again over the inputs that its journal recorded."""

from collections.abc import Iterator

from uav_rl_control.analysis.record import Bag
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.journal import read_journal
from uav_rl_control.flight.program import Packet


def replay(bag: Bag, briefing: Briefing) -> Iterator[Packet]:
    """Everything that today's code would have published."""
    pilot = make_pilot(briefing)
    pages = (page for _, page in bag.topics[pilot.topics.journal.name])
    for now_ns, inbox in read_journal(pages, pilot.inputs):
        yield from pilot.step(now_ns, inbox)
