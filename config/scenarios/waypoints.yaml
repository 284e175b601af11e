# A square, then back to the start.
kind: quadrotor
duration_s: 30
start_m: [0, 0, 3]
waypoints_m: [[5, 0, 3], [5, 5, 5], [0, 5, 3]]
goal_m: [0, 0, 3]
