"""Flies the quadrotor with the RBF actor-critic."""

from functools import partial

from uav_rl_control.nodes.flying import fly
from uav_rl_control.nodes.shell import run


def main() -> None:
    run("attitude", partial(fly, "quad"))


if __name__ == "__main__":
    main()
