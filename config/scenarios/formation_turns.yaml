# Three minutes through turns both ways, with one full reversal.
kind: formation
vehicle: rc_cessna
duration_s: 180
followers: 2
start: hold
leader:
  roll_deg: [[0, 0], [15, 15], [45, 0], [60, -15], [90, 0], [105, 20], [130, -20], [155, 0]]
