"""Flights recorded on PX4 1.17 with Gazebo, run again through today's control loops."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.analysis.replay import replay
from uav_rl_control.flight.status import Phase, Status
from uav_rl_control.flight.topics import VehicleTopics
from uav_rl_control.px4.layouts import layouts
from uav_rl_control.px4.setpoints import REQUIRED_FIELDS


@pytest.mark.filterwarnings("ignore:Python 3.14 will")
@pytest.mark.parametrize("name", ["gazebo_quadrotor", "gazebo_follower"])
def test_the_commands_are_those_that_were_flown(name, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "recordings" / f"{name}.tar.xz", tmp_path)
    bag = read_bag(tmp_path / "bag")
    (briefing,) = bag.briefings
    assert briefing.simulator == "PX4 with Gazebo"
    topics, packets = VehicleTopics(briefing.namespace, briefing.vehicle, briefing.release), list(replay(bag, briefing))

    def both(topic):
        return [payload for _, payload in bag.topics[topic.name]], [
            payload for each, payload in packets if each == topic
        ]

    flown, replayed = ([Status.unpack(payload).phase for payload in payloads] for payloads in both(topics.status))
    assert replayed == flown and Phase.MISSION in flown
    for message in briefing.route.messages:
        layout = layouts(briefing.release)[message]
        flown, replayed = (
            np.array(
                [np.hstack([layout.unpack(each)[field] for field in REQUIRED_FIELDS[message]]) for each in payloads]
            )
            for payloads in both(topics.px4(message))
        )
        count = min(len(flown), len(replayed))  # the cut falls at slightly different times in the two
        assert count > 1000 and abs(len(flown) - len(replayed)) < 5
        assert np.abs(replayed[:count] - flown[:count]).max() < 1e-4
