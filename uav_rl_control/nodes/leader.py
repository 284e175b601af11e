"""Flies the formation's leader, or only broadcasts one that PX4 flies."""

from functools import partial

from uav_rl_control.nodes.flying import fly
from uav_rl_control.nodes.shell import run


def main() -> None:
    run("leader", partial(fly, "leader"))


if __name__ == "__main__":
    main()
