"""`uav-rl bench attitude`."""

from uav_rl_control.bench.attitude.suite import run

__all__ = ["run"]
