"""The settings of the nodes that fly. Each is a ROS parameter."""

from dataclasses import dataclass
from typing import Literal

from uav_rl_control.geometry.geodesy import Geodetic
from uav_rl_control.settings.schema import setting


@dataclass(frozen=True)
class MissionSettings:
    """What every node of one flight must agree on. A launch sets these."""

    scenario: str = setting("", "A scenario file, or a shipped scenario's name")
    controller: str = setting("", "The controller; left empty, the scenario kind's default")
    simulator: str = setting("", "The simulator's name, for the report")
    real_time_factor: float = setting(1.0, "Simulated seconds for each real one; only simulators read it", 0.05, 10)
    vehicle: str = setting("", "On a real aircraft, the one vehicle that the recorder and the display cover")
    bag: str = setting("", "The folder that the recorder creates")


@dataclass(frozen=True)
class PilotSettings:
    simulation: bool = setting(False, "The vehicle is simulated: it may be armed, and nothing learned is kept")
    autostart: bool = setting(False, "In simulation, arm and fly without waiting for the start service")
    output: Literal["auto", "rates", "torque"] = setting(
        "auto", "What a quadrotor sends; auto is rates, but torque in simulation"
    )
    weights: str = setting(
        "auto", "Attitude weights: fresh; frozen, which learns nothing; a file; or auto, a real vehicle's own"
    )
    shadow: bool = setting(False, "Compute and record everything, but command and save nothing")
    px4_params: str = setting("", "A file of the vehicle's PX4 parameters, to be checked")
    state_dir: str = setting("", "Where learned weights are kept; by default ~/.local/state/uav_rl_control")
    guardian_silence_s: float = setting(
        0.06, "The guardian steps in when a quadrotor's setpoints stop for this long", 0.04, 0.5
    )
    max_tilt_deg: float = setting(60.0, "Envelope: tilt, or a plane's bank", 20, 80)
    max_rate_deg_s: float = setting(400.0, "Envelope: a quadrotor's body rate", 50, 1000)
    max_oscillation_deg_s: float = setting(70.0, "Envelope: a quadrotor's rate error, rms over a second", 5, 500)
    max_height_m: float = setting(
        120.0, "Envelope: height above the map's origin; in simulation, above the scenario's", 2, 5000
    )
    geofence_m: float = setting(
        500.0, "Envelope: distance from the map's origin; in simulation, beyond the scenario's", 2, 1e5
    )
    start_timeout_s: float = setting(90.0, "Give up if PX4 has not connected, armed or taken off in this time", 1, 3600)
    state_timeout_s: float = setting(0.5, "Hand back to PX4 when its state is this old", 0.05, 10)
    sensor_timeout_s: float = setting(0.5, "Stop and hover when an obstacle sensor has been silent this long", 0.05, 10)
    leader_timeout_s: float = setting(5.0, "A follower coasts while the leader is silent, then loiters", 1, 60)
    arrival_radius_m: float = setting(0.3, "A goal is reached within this distance", 0.05, 10)
    landing_speed_m_s: float = setting(1.0, "Speed of the descent to where PX4's own landing takes over", 0.3, 3)
    telemetry_rate_hz: float = setting(25.0, "Rate of the pose and the learning signals", 1, 250)
    origin_latitude_deg: float = setting(47.397971, "Latitude of the map frame's origin, for planes", -90, 90)
    origin_longitude_deg: float = setting(8.546164, "Its longitude", -180, 180)
    origin_altitude_m: float = setting(0.0, "Its altitude above sea level: the ground", -500, 9000)

    @property
    def origin(self) -> Geodetic:
        return Geodetic(self.origin_latitude_deg, self.origin_longitude_deg, self.origin_altitude_m)
