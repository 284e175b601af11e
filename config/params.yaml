# The pilots' ROS parameters, at their defaults. Copy this file and pass it as params_file:=FILE.
/**:
  ros__parameters:
    # What a quadrotor sends; auto is rates, but torque in simulation
    weights: auto
    output: "auto"
    # A file of the vehicle's PX4 parameters, to be checked
    px4_params: ""
    # Where learned weights are kept; by default ~/.local/state/uav_rl_control
    state_dir: ""
    # The guardian steps in when a quadrotor's setpoints stop for this long
    guardian_silence_s: 0.06
    # Envelope: tilt, or a plane's bank
    max_tilt_deg: 60.0
    # Envelope: a quadrotor's body rate
    max_rate_deg_s: 400.0
    # Envelope: a quadrotor's rate error, rms over a second
    max_oscillation_deg_s: 70.0
    # Envelope: height above the map's origin; in simulation, above the scenario's
    max_height_m: 120.0
    # Envelope: distance from the map's origin; in simulation, beyond the scenario's
    geofence_m: 500.0
    # Give up if PX4 has not connected, armed or taken off in this time
    start_timeout_s: 90.0
    # Hand back to PX4 when its state is this old
    state_timeout_s: 0.5
    # Stop and hover when the obstacle tracks are this old
    sensor_timeout_s: 0.5
    # Hand back to PX4 when the leader has been silent this long
    leader_timeout_s: 5.0
    # A goal is reached within this distance
    arrival_radius_m: 0.3
    # Speed of the descent to where PX4's own landing takes over
    landing_speed_m_s: 1.0
    # Rate of the pose and the learning signals
    telemetry_rate_hz: 25.0
    # Latitude of the map frame's origin, for planes
    origin_latitude_deg: 47.397971
    # Its longitude
    origin_longitude_deg: 8.546164
    # Its altitude above sea level: the ground
    origin_altitude_m: 0.0
