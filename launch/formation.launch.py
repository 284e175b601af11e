"""Flies a leader and its followers in simulation. --show-args lists the arguments."""

from uav_rl_control.launching.ros_launch import describe


def generate_launch_description():
    return describe("formation", scenario="paper_formation")
