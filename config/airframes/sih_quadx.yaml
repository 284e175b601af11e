# The quadrotor of PX4's SIH simulator.
kind: quadrotor
name: sih_quadx
source: simulator
mass_kg: 1.0
inertia_kg_m2: [0.025, 0.025, 0.03]
radius_m: 0.35
gear_height_m: 0
arm_m: 0.2
rotor_torque_m: 0.02
hover_thrust: 0.49
thrust_exponent: 1
torque_scale_rad_s2: [100, 100, 11]
# SIH advances its motors once for each command, so this holds for commands at 100 Hz only.
motor_lag_s: 0.095
rate_lag_s: 0.08
delay_s: 0.008
drag_per_s: 1.0
vertical_drag_per_s: 1.0
velocity_error_m_s: 0.3
gyro_noise_rad_s: 0.08
