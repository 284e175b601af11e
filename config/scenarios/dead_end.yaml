# A yard that is open only behind the vehicle, and a planar lidar to find that out with.
kind: quadrotor
vehicle: x500
duration_s: 60
start_m: [0, 0, 3]
goal_m: [11, 0, 3]
sensors: [scan]
obstacles:
  - {shape: box, base_m: [7, 0, 0], size_m: [0.3, 6, 8]}
  - {shape: box, base_m: [5.5, 3, 0], size_m: [3, 0.3, 8]}
  - {shape: box, base_m: [5.5, -3, 0], size_m: [3, 0.3, 8]}
