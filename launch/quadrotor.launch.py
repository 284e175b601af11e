"""Flies the quadrotor in simulation. --show-args lists the arguments."""

from uav_rl_control.launching.ros_launch import describe_simulation


def generate_launch_description():
    return describe_simulation("quadrotor", scenario="paper_static")
