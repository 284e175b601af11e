from uav_rl_control.bench.attitude.tuning import main

main()
