# PX4's Gazebo rc_cessna. Airspeed limits are PX4's defaults; the rest was fitted to flights on PX4 1.17 with Gazebo 8.
kind: plane
name: rc_cessna
source: simulator
gazebo_model: rc_cessna
gear_height_m: 0.15
stall_airspeed_m_s: 7
min_airspeed_m_s: 10
trim_airspeed_m_s: 15
max_airspeed_m_s: 20
trim_throttle: 0.63
trim_pitch_deg: -2.8
max_thrust_m_s2: 7.2
parasitic_drag_share: 0.2
lift_angle_deg: 0.65
pitch_lag_s: 0.4
airspeed_lag_s: 2
climb_rate_m_s: 3
sink_rate_m_s: 2
roll_by_attitude: {frequency_rad_s: 5.5, damping: 1.18, delay_s: 0.02}
roll_by_lateral: {frequency_rad_s: 4.5, damping: 1.03, delay_s: 0.105}
