"""Flies a leader and its followers in simulation. --show-args lists the arguments."""

from uav_rl_control.launching.ros_launch import describe_simulation


def generate_launch_description():
    return describe_simulation("formation", scenario="paper_formation")
