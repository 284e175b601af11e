"""A flight's options. Each is a launch argument, and an option of the command line."""

from dataclasses import dataclass
from typing import Literal

from uav_rl_control.settings.environment import MAX_SEED
from uav_rl_control.settings.schema import setting


@dataclass(frozen=True)
class CommonOptions:
    scenario: str = setting("", "A scenario file, or a shipped scenario's name")
    controller: str = setting("", "The controller; by default actor-critic for a quadrotor, and dqn for a formation")
    output: Literal["auto", "rates", "torque"] = setting(
        "auto", "What a quadrotor sends, rates or torque; by default the parameter's"
    )
    weights: str = setting("", "A quadrotor's attitude weights: fresh, frozen or a file; by default the parameter's")
    namespace: str = setting("", "A namespace for every node and topic, PX4's included")
    params_file: str = setting("", "The pilots' ROS parameters; by default the package's config/params.yaml")
    record: bool = setting(True, "Record a bag, and in simulation write the report from it")
    out: str = setting("", "The folder for the flight's files; by default a new one under ./flights")
    log_level: Literal["debug", "info", "warn", "error", "fatal"] = setting("info", "The nodes' log level")


@dataclass(frozen=True)
class LaunchOptions(CommonOptions):
    sim: Literal["builtin", "gazebo", "sih"] = setting(
        "builtin", "The simulator: builtin, gazebo, or sih for a quadrotor"
    )
    px4_dir: str = setting("", "A built PX4 checkout or an installed PX4; by default $PX4_DIR, then PX4's package")
    followers: int | None = setting(None, "How many followers, in place of the scenario's number", 1, 32)
    seed: int | None = setting(None, "A seed, in place of the scenario's", 0, MAX_SEED)
    headless: bool = setting(False, "Run Gazebo without its window, as it also does where there is no display")
    rviz: bool = setting(False, "Open RViz")
    use_sim_time: bool = setting(False, "Publish /clock from the simulator, and run every node on it")
    autostart: bool = setting(True, "Arm and fly at once; if false, wait for the start service")
    real_time_factor: float = setting(1.0, "Simulated seconds for each real one, if the computer keeps up", 0.05, 10)


@dataclass(frozen=True)
class VehicleOptions(CommonOptions):
    fleet: str = setting("", "A formation's fleet file, which then gives the scenario, the role and the field")
    aircraft: str = setting("", "Which of the fleet's aircraft this is; by default the one with this host name")
    role: Literal["quadrotor", "leader", "follower"] = setting("quadrotor", "quadrotor, leader or follower")
    number: int = setting(1, "Which follower this is", 1, 32)
    vehicle: str = setting("", "The airframe file, in place of the scenario's")
    model: str = setting("", "The model file, in place of the scenario's")
    link: str = setting(
        "", "Where the agent finds PX4: /dev/ttyAMA0[:BAUD], udp:PORT, or none if one runs; by default udp:8888"
    )
    px4_params: str = setting("", "The vehicle's PX4 parameters to check: a file saved by a ground station, or a ULog")
    shadow: bool = setting(False, "Compute and record everything, but command and save nothing")
