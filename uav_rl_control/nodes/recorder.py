"""Records a flight's topics into a rosbag2, in a process of its own so that the disk can never stall a control loop."""

import sqlite3
import time
from pathlib import Path

from uav_rl_control.flight.bag import BagWriter, recorded_topics
from uav_rl_control.flight.briefing import Briefing
from uav_rl_control.flight.crew import make_pilot
from uav_rl_control.nodes.ports import Ports
from uav_rl_control.nodes.shell import Shell, run
from uav_rl_control.settings.files import blaming
from uav_rl_control.settings.pilot import PilotSettings

_POLL_S, _FLUSH_S = 0.05, 2.0
_QUEUE = 1000
_LINGER_S = 0.4  # the other nodes are stopping too, and their last messages are on the way


def record(shell: Shell) -> int:
    (namespace, vehicles), settings = shell.crew, shell.declare(PilotSettings)
    briefings = (Briefing(shell.mission, name, settings, shell.release, namespace) for name in vehicles)
    topics = recorded_topics(map(make_pilot, briefings))
    with blaming(f"bag {shell.settings.bag!r}"):
        writer = BagWriter(Path(shell.settings.bag), topics, shell.release)
    ports = Ports(shell.node, topics, (), least_depth=_QUEUE)

    def collect(wait_s: float) -> None:
        time.sleep(wait_s)
        for topic, payload, info in ports.take_with_info():
            writer.write(topic, info["received_timestamp"] or time.time_ns(), payload)

    shell.settle()
    flushed_s = time.monotonic()
    try:
        while shell.running:
            collect(_POLL_S)
            shell.serve()
            if time.monotonic() - flushed_s > _FLUSH_S:
                writer.flush()
                flushed_s = time.monotonic()
        collect(_LINGER_S)
        writer.close()
    except (OSError, sqlite3.OperationalError) as error:
        shell.log.error(f"recording stopped ({error}); the bag keeps what came before, and the flight goes on")
        return 1
    return 0


def main() -> None:
    run("recorder", record)


if __name__ == "__main__":
    main()
