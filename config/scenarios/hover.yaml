# No goal and no obstacles: what a real quadrotor flies unless it is given a scenario.
kind: quadrotor
vehicle: x500
duration_s: 20
start_m: [0, 0, 3]
