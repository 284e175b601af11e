"""Starts one real aircraft's nodes on its companion computer. --show-args lists the arguments."""

from uav_rl_control.launching.ros_launch import describe_vehicle


def generate_launch_description():
    return describe_vehicle()
