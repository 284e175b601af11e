# The pilots' ROS parameters, at their defaults. Copy this file and pass it as params_file:=FILE.
/**:
  ros__parameters:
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
