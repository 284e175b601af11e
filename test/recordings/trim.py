"""Cuts a real flight's bag down to what its replay needs. Run it when a change to a control law is meant.

python test/recordings/trim.py flights/FLIGHT/bag VEHICLE SECONDS test/recordings/NAME
"""

import shutil
import sys
import tempfile
from pathlib import Path

from uav_rl_control.analysis.record import read_bag
from uav_rl_control.flight.bag import BagWriter
from uav_rl_control.flight.crew import make_pilot

source, vehicle, seconds, name = sys.argv[1:]
bag = read_bag(Path(source))
briefing = next(each for each in bag.briefings if each.vehicle == vehicle)
topics = make_pilot(briefing).topics
kept = [topics.manifest, topics.journal, topics.status, *map(topics.px4, briefing.route.messages)]
last_ns = [time_ns for time_ns, _ in bag.topics[topics.journal.name]][: round(10 * float(seconds))][-1]
with tempfile.TemporaryDirectory() as folder:
    writer = BagWriter(Path(folder, "bag"), kept, briefing.release)
    for topic in kept:
        for time_ns, payload in bag.topics[topic.name]:
            if time_ns <= last_ns:
                writer.write(topic, time_ns, payload)
    writer.close()
    shutil.make_archive(name, "xztar", folder, "bag")
