"""`uav-rl bench speed`."""

from uav_rl_control.bench.speed.suite import run

__all__ = ["run"]
