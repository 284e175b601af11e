"""Flies the quadrotor in simulation. --show-args lists the arguments."""

from uav_rl_control.launching.ros_launch import describe


def generate_launch_description():
    return describe("quadrotor", scenario="paper_static")
