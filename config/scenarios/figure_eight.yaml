# Laps of a figure eight in light gusts.
kind: quadrotor
duration_s: 30
start_m: [0, 0, 3]
figure_eight: {size_m: [3, 1.5, 0], period_s: 12}
wind: {gust_m_s: 1}
