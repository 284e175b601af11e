"""Flies one follower with the DQN."""

from functools import partial

from uav_rl_control.nodes.flying import fly
from uav_rl_control.nodes.shell import run


def main() -> None:
    run("formation", partial(fly, "follower"))


if __name__ == "__main__":
    main()
