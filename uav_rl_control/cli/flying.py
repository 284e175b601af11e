"""The commands that fly."""

import dataclasses
import subprocess
import tempfile
from argparse import Namespace

from uav_rl_control.cli.logs import write_report
from uav_rl_control.cli.options import Commands, add_output, add_settings, need, settings_from
from uav_rl_control.settings.launch import LaunchOptions, VehicleOptions
from uav_rl_control.settings.output import FLIGHT_FILES, WEIGHTS_FILE, claim

_DEMO = (LaunchOptions(scenario="paper_static"), LaunchOptions(scenario="paper_formation", real_time_factor=3.0))


def add_commands(commands: Commands) -> None:
    parser = commands.add("simulate", "fly a scenario in the built-in simulator, with no ROS", simulate)
    parser.add_argument("scenario", help="a scenario file, or a shipped scenario's name")
    add_output(parser, "the folder for report.html, summary.json, truth.csv and bag/")
    parser.add_argument(
        "--controller", default="", help="by default actor-critic for a quadrotor, and dqn for a formation"
    )
    parser.add_argument("--seed", help="in place of the scenario's")
    parser.add_argument("--output", help="what a quadrotor sends: torque, the default, or rates")
    parser.add_argument("--weights", help="a quadrotor's attitude weights: fresh, the default; frozen; or a file")

    parser = commands.add("fly", "fly a scenario through the ROS 2 nodes in simulation, as `ros2 launch` does", fly)
    add_settings(parser, LaunchOptions, "scenario").add_argument(
        "scenario", help="a scenario file, or a shipped scenario's name"
    )
    add_settings(
        commands.add("vehicle", "start a real aircraft's nodes, as vehicle.launch.py does", vehicle), VehicleOptions
    )
    parser = commands.add(
        "doctor", "check the link to a running agent, the autopilot and this computer; commands nothing", doctor
    )
    add_settings(parser, VehicleOptions, "link", "record", "out", "shadow")
    commands.add("demo", "fly both of the papers' missions through the ROS 2 nodes", demo)


def simulate(arguments: Namespace) -> int:
    from uav_rl_control.flight.briefing import Briefing
    from uav_rl_control.flight.crew import check_mission
    from uav_rl_control.flight.learned import LearnedState, given_weights
    from uav_rl_control.flight.quadrotor import QuadrotorPilot
    from uav_rl_control.settings.mission import load_mission
    from uav_rl_control.settings.pilot import PilotSettings
    from uav_rl_control.sim.simulate import simulate as run

    need("the report", "plotly")
    mission = load_mission(arguments.scenario, arguments.controller, seed=arguments.seed)
    check_mission(mission)
    settings = dataclasses.replace(settings_from(PilotSettings, arguments), simulation=True, autostart=True)
    weights = given_weights(Briefing(mission, mission.scenario.vehicles[0], settings))
    out = claim(arguments.out, FLIGHT_FILES, arguments.overwrite)
    pilot = run(mission, out / "bag", settings, weights)[0]
    if isinstance(pilot, QuadrotorPilot) and (learned := pilot.learned()):
        LearnedState(pilot.briefing).save(learned, out / WEIGHTS_FILE)
    return write_report(out / "bag", out)


def _fly(options: LaunchOptions) -> int:
    from uav_rl_control.launching.runner import fly as run
    from uav_rl_control.launching.simulation import plan_flight

    return run(plan_flight(options))


def fly(arguments: Namespace) -> int:
    return _fly(settings_from(LaunchOptions, arguments))


def vehicle(arguments: Namespace) -> int:
    from uav_rl_control.launching.runner import fly as run
    from uav_rl_control.launching.vehicle import plan_vehicle

    return run(plan_vehicle(settings_from(VehicleOptions, arguments)))


def doctor(arguments: Namespace) -> int:
    from uav_rl_control.launching.vehicle import plan_doctor

    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(plan_doctor(settings_from(VehicleOptions, arguments), folder).command).returncode


def demo(arguments: Namespace) -> int:
    worst = 0
    for options in _DEMO:
        worst = max(worst, _fly(options))
        print()
        if worst > 1:  # interrupted
            break
    return worst
