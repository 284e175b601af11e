"""A simulated flight's options. Each is a launch argument, and an option of `uav-rl fly`."""

from dataclasses import dataclass
from typing import Literal

from uav_rl_control.settings.schema import setting


@dataclass(frozen=True)
class LaunchOptions:
    scenario: str = setting("", "A scenario file, or a shipped scenario's name")
    sim: Literal["builtin", "gazebo", "sih"] = setting(
        "builtin", "The simulator: builtin, gazebo, or sih for a quadrotor"
    )
    controller: str = setting("", "actor-critic for a quadrotor; dqn or classical for a formation")
    px4_dir: str = setting("", "A built PX4 checkout or an installed PX4; by default $PX4_DIR, then PX4's package")
    followers: int | None = setting(None, "How many followers, in place of the scenario's number", 1, 32)
    seed: int | None = setting(None, "A seed, in place of the scenario's", 0, 2**32 - 1)
    headless: bool = setting(False, "Run Gazebo without its window, as it also does where there is no display")
    record: bool = setting(True, "Record a bag, and write the report from it")
    rviz: bool = setting(False, "Open RViz")
    namespace: str = setting("", "A namespace for every node and topic, PX4's included")
    use_sim_time: bool = setting(False, "Publish /clock from the simulator, and run every node on it")
    log_level: Literal["debug", "info", "warn", "error", "fatal"] = setting("info", "The nodes' log level")
    autostart: bool = setting(True, "Arm and fly at once; if false, wait for the start service")
    real_time_factor: float = setting(1.0, "Simulated seconds for each real one, if the computer keeps up", 0.05, 10)
    params_file: str = setting("", "The pilots' ROS parameters; by default the package's config/params.yaml")
    out: str = setting("", "The folder for the bag and the report; by default a new one under ./flights")
