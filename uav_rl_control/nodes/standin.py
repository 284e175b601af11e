"""The built-in simulator as a node: it speaks PX4's topics for every vehicle of a scenario."""

from uav_rl_control.nodes.shell import Shell, run
from uav_rl_control.nodes.simulating import simulate
from uav_rl_control.sim.builtin import BuiltinSimulator


def stand_in(shell: Shell) -> int:
    simulator = BuiltinSimulator(shell.mission, shell.node.get_namespace(), shell.release, airborne=False)
    world = simulator.world
    return simulate(shell, simulator, world, simulator.tick_s / shell.settings.real_time_factor, lambda: world.time_s)


def main() -> None:
    run("standin", stand_in)


if __name__ == "__main__":
    main()
