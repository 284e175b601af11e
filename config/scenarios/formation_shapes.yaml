# Four followers change from a ring to a V and then a line. One leaves on the way, and rejoins.
kind: formation
vehicle: rc_cessna
duration_s: 240
followers: 4
start: spaced
leader:
  roll_deg: [[0, 0], [20, 10], [35, 0]]
orders:
  - {at_s: 50, shape: v}
  - {at_s: 100, leave: 4}
  - {at_s: 105, rejoin: 4}
  - {at_s: 170, shape: line}
