"""Runs a pilot again over the inputs that its journal recorded, and checks its commands against those sent."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from uav_rl_control.analysis.model import FlightRecord
from uav_rl_control.analysis.reading.bag import Bag, Messages
from uav_rl_control.analysis.reading.bag_flight import bag_flight
from uav_rl_control.analysis.reading.storage import Channel
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.flight.journal import read_journal
from uav_rl_control.flight.program import Packet
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.geometry.arrays import Array
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.px4.setpoints import REQUIRED_FIELDS
from uav_rl_control.settings.schema import InputError

TOLERANCE = 1e-4  # another processor or NumPy rounds differently
_NEIGHBOURS = 25  # the recorder may have missed a command, or noted it late


class Agreement(NamedTuple):
    vehicle: str
    sent: int
    reproduced: int
    largest_difference: float | None  # None where the replay sent nothing


def _steps(bag: Bag, recorded: Briefing, briefing: Briefing) -> Iterator[tuple[int, list[Packet]]]:
    pilot = make_pilot(briefing)
    journal = tqdm(bag.topics[pilot.topics.journal.name], briefing.vehicle, disable=None, delay=2, leave=False)
    pages, heard = (page for _, page in journal), set(pilot.inputs)
    for now_ns, inbox in read_journal(pages, make_pilot(recorded).inputs):
        yield now_ns, pilot.step(now_ns, [packet for packet in inbox if packet[0] in heard])


def replay(bag: Bag, briefing: Briefing) -> Iterator[Packet]:
    """Everything that today's code would have published."""
    return (packet for _, packets in _steps(bag, briefing, briefing) for packet in packets)


def _run(bag: Bag, recorded: Briefing, briefing: Briefing, into: Bag) -> int:
    """Returns when the last step was, on the recorder's clock."""
    pilot = make_pilot(briefing)
    journal, numbers = pilot.topics.journal, {topic: number for number, topic in enumerate(pilot.outputs)}
    rows, turned_ns, now_ns = list[tuple[int, int, bytes]](), list[int](), 0
    try:
        for now_ns, packets in _steps(bag, recorded, briefing):
            rows += ((numbers[topic], now_ns, payload) for topic, payload in packets if topic != journal)
            turned_ns += (now_ns for topic, _ in packets if topic == journal)
    except InputError as error:
        if not turned_ns:
            raise
        into.damage.append(f"{briefing.vehicle}: {error}")
    if not turned_ns:
        raise InputError(f"holds no journal of {briefing.vehicle}")
    # A pilot may have kept the simulator's time. Its pages turn at the same steps again, which ties the two clocks.
    ahead_ns = bag.topics[journal.name].time_ns[: len(turned_ns)] - turned_ns[: len(bag.topics[journal.name])]
    times_ns = np.array([*(row[1] for row in rows), now_ns])
    times_ns += ahead_ns[0] + np.interp(times_ns, turned_ns[: len(ahead_ns)], ahead_ns - ahead_ns[0]).astype(np.int64)
    for topic in (*pilot.outputs, *make_pilot(recorded).outputs):
        into.topics.pop(topic.name, None)
    into.add(
        [part for row, time_ns in zip(rows, times_ns.tolist(), strict=False) for part in (row[0], time_ns, row[2])],
        {number: Channel(topic.name, topic.type) for topic, number in numbers.items()},
    )
    return int(times_ns[-1])


def _commands(messages: Messages, message: str, release: str) -> Array:
    records = [layouts(release)[message].unpack(payload) for _, payload in messages]
    return np.nan_to_num(np.column_stack([[each[field] for each in records] for field in REQUIRED_FIELDS[message]]))


def _agreement(bag: Bag, replayed: Bag, briefing: Briefing, last_ns: int) -> Agreement:
    topics, differences = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release), [np.zeros(0)]
    for message in briefing.route.messages:
        name = (topics.shadow if briefing.settings.shadow else topics.px4)(message).name
        sent, again = bag.topics[name], replayed.topics[name]
        journalled = sent.time_ns < last_ns - 10**8  # the last page may not have reached the bag
        least = np.full(np.count_nonzero(journalled), np.inf)
        if len(least) and len(again):
            theirs, ours = (_commands(each, message, briefing.release) for each in (sent, again))
            nearest = np.searchsorted(again.time_ns, sent.time_ns[journalled])
            for shift in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
                apart = np.abs(theirs[journalled] - ours[np.clip(nearest + shift, 0, len(ours) - 1)])
                least = np.minimum(least, apart.max(axis=1))
        differences.append(least)
    every = np.concatenate(differences)
    largest = float(every.max(initial=0))
    return Agreement(
        briefing.vehicle, len(every), int((every <= TOLERANCE).sum()), largest if largest < np.inf else None
    )


def replay_journals(bag: Bag, controller: str = "") -> tuple[FlightRecord, list[Agreement]]:
    """The flight with every pilot's outputs replaced by the replayed ones.

    Under another controller the vehicle still does what it did, and there are no commands to agree with.
    """
    replayed, agreements = Bag(whole=bag.whole), []
    replayed.topics.update(bag.topics)
    for recorded in bag.briefings:
        briefing = replace(
            recorded, mission=replace(recorded.mission, controller=controller or recorded.mission.controller)
        )
        last_ns = _run(bag, recorded, briefing, replayed)
        if briefing.mission.controller == recorded.mission.controller:
            agreements.append(_agreement(bag, replayed, briefing, last_ns))
    return bag_flight(replayed, "replayed"), agreements
