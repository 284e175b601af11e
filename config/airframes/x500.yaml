# PX4's Gazebo x500. Mass and geometry are from its model file; the rest was measured on PX4 1.17 with Gazebo 8.
kind: quadrotor
name: x500
source: simulator
gazebo_model: x500
mass_kg: 2.064
inertia_kg_m2: [0.0239, 0.0239, 0.0440]
radius_m: 0.35
gear_height_m: 0.227
arm_m: 0.174
rotor_torque_m: 0.016
hover_thrust: 0.729
motor_idle: 0.15
thrust_exponent: 2
# Roll and pitch differ because PX4's allocator is told another geometry than the model has.
torque_scale_rad_s2: [142, 230, 15.5]
yaw_to_roll_rad_s2: -14.6
motor_lag_s: 0.019
delay_s: 0.012
drag_per_s: 0.12
drag_height_m: 0.06
