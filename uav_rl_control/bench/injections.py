"""Faults, injected at a random moment of a hard manoeuvre in the built-in simulator. Each returns what it measured."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable
from unittest import mock

import numpy as np

from uav_rl_control.attitude.drive import MAX_RATE_RAD_S, MAX_TORQUE
from uav_rl_control.attitude.pace import Offboard
from uav_rl_control.bench.trial import Trial
from uav_rl_control.flight.messages import pack_pose
from uav_rl_control.flight.pilot import Pilot
from uav_rl_control.flight.program import Topic
from uav_rl_control.flight.quadrotor import QuadrotorPilot
from uav_rl_control.flight.status import Phase
from uav_rl_control.geometry.rotations import IDENTITY, tilt_rad
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.parameters import read_parameters, shipped_parameters
from uav_rl_control.settings.mission import load_mission
from uav_rl_control.sim.lockstep import AUTOSTART

Figures = dict[str, float]
HEIGHT_M, LEG_S = 20.0, 1.3
_TAKING_OVER_S, _AFTERMATH_S = 0.5, 3.0


class Manoeuvre(Trial):
    """The goal jumps to another side every LEG_S, so the vehicle is always reversing as hard as it may."""

    def __init__(self, output: Offboard, seed: int) -> None:
        mission = load_mission("hover", seed=seed, start_m=(0, 0, HEIGHT_M), speed_m_s=4)
        super().__init__(mission, settings=dataclasses.replace(AUTOSTART, output=output))
        self.rng = np.random.default_rng(seed)
        self._commanded_deg: deque[float] = deque(maxlen=round(2 * LEG_S / self.simulator.tick_s))
        self._bearing, self._turn_s = self.rng.uniform(0, 2 * np.pi), 0.0
        self.until_phase(Phase.MISSION).wait(self.rng.uniform(2.0, 2.0 + 2 * LEG_S)).forget()

    def tick(self) -> None:
        super().tick()
        assert isinstance(self.pilot, QuadrotorPilot)
        if self.pilot.control and self.pilot.in_control:
            self._commanded_deg.append(math.degrees(tilt_rad(self.pilot.control.setpoint)))
            if self.world.time_s >= self._turn_s:
                self._turn_s, self._bearing = self.world.time_s + LEG_S, self._bearing + self.rng.uniform(2.0, 4.3)
                goal = np.array([30 * math.cos(self._bearing), 30 * math.sin(self._bearing), HEIGHT_M])
                self.post([(self.pilot.topics.goal, pack_pose(0, goal, IDENTITY))])

    def aftermath(self, during: Callable[[], object] = lambda: None) -> Figures:
        """Tilt is held against what was commanded at the fault until PX4 has the vehicle, then against the whole
        manoeuvre's, since PX4's braking is a command too."""
        commanded = list(self._commanded_deg)
        at_fault, end_s = max(commanded[-25:]), self.world.time_s + _AFTERMATH_S
        during()
        tilts = self.wait(max(end_s - self.world.time_s, 0.0)).tilts_deg
        early = tilts[: round(_TAKING_OVER_S / self.simulator.tick_s)]
        heights = np.array(self.path)[:, 0, 2]
        return {
            "excess_tilt_deg": max(early.max() - max(at_fault, tilts[0]), tilts.max() - max(commanded)),
            "height_lost_m": heights[0] - heights.min(),
            "tilt_deg": tilts.max(),
            "in_offboard": self.px4.commander.mode is Mode.OFFBOARD,
            "bad_commands": bad_commands(self),
        }


def bad_commands(trial: Trial) -> int:
    """How many of the quadrotor's commands were not finite, or out of range."""
    thrusts = [each["xyz"] for each in trial.messages("VehicleThrustSetpoint")]
    thrusts += [each["thrust_body"] for each in trial.messages("VehicleRatesSetpoint")]
    shares = [each["xyz"] / MAX_TORQUE for each in trial.messages("VehicleTorqueSetpoint")]
    shares += [
        [each["roll"], each["pitch"], each["yaw"]] / MAX_RATE_RAD_S for each in trial.messages("VehicleRatesSetpoint")
    ]
    shares += [2 * thrust + [0, 0, 1] for thrust in thrusts]
    return sum(not (np.abs(share) <= 1 + 1e-6).all() for share in shares)


def fail(trial: Trial, pilot: Pilot, how: str, rng: np.random.Generator) -> None:
    if how == "throwing":
        with mock.patch.object(pilot, "_fly", side_effect=ArithmeticError):
            try:
                trial.wait(1.0)
            except ArithmeticError:
                trial.running.remove(pilot)  # as its process would end
        return
    trial.running.remove(pilot)
    if how == "frozen":
        trial.wait(rng.uniform(0.1, 2.5) if isinstance(pilot, QuadrotorPilot) else rng.uniform(1, 5)).running.append(
            pilot
        )


def controller_fails(how: str, output: Offboard, seed: int, global_position: bool = True) -> Figures:
    trial = Manoeuvre(output, seed)
    if not global_position:
        trial.px4.commander.has_global_position = False
        trial.wait(0.3).forget()
    return trial.aftermath(lambda: fail(trial, trial.pilot, how, trial.rng))


def link_is_cut(seconds: float, output: Offboard, seed: int) -> Figures:
    """Both ways, as when a cable fails or the agent restarts."""
    trial = Manoeuvre(output, seed)
    trial.px4.commander.parameters |= read_parameters(shipped_parameters("quadrotor"))
    trial.drop("/fmu/")
    figures = trial.aftermath(lambda: trial.wait(seconds).drop())
    # PX4's failsafe is its own: nobody may change the selected mode, or bring offboard back.
    trial.wait(1.0)
    return figures | {
        "overruled": trial.px4.commander.intended is not Mode.OFFBOARD or not trial.px4.commander.failsafe
    }


def guardian_is_killed(output: Offboard, seed: int) -> Figures:
    trial = Manoeuvre(output, seed)
    trial.running.remove(trial.guardians[0])
    trial.wait(0.9).forget()  # until the pilot is about to notice
    return trial.aftermath()


def pilot_takes_over(output: Offboard, seed: int, after_kill_s: float | None = None) -> Figures:
    trial = Manoeuvre(output, seed)
    commander = trial.px4.commander
    commander.has_transmitter = True
    steps: list[tuple[float, Callable[[], object]]] = [(0.0, lambda: commander.select(Mode.POSITION))]
    if after_kill_s is not None:
        steps.append((-after_kill_s, lambda: trial.running.remove(trial.pilot)))
    switched_s = trial.world.time_s + 0.25
    for offset_s, action in sorted(steps, key=lambda step: step[0]):
        trial.wait(switched_s + offset_s - trial.world.time_s)
        action()
    trial.wait(_AFTERMATH_S)
    times = [time_s for name, sent in trial.sent.items() if name.endswith("_setpoint") for time_s, _ in sent]
    return {"setpoints_went_on_ms": 1e3 * (max(times) - switched_s), "overruled": commander.mode is not Mode.POSITION}


def _corrupt(trial: Manoeuvre, fault: str) -> None:
    """Spoil the odometry for a second."""
    layout, rng, held = trial.pilot.autopilot.layouts["VehicleOdometry"], trial.rng, list[bytes]()

    def interfere(topic: Topic, payload: bytes) -> list[bytes]:
        if topic != trial.pilot.trigger or rng.random() > 0.3:
            return [payload]
        if fault == "reordered and repeated samples":
            held.append(payload)
            return [held[max(len(held) - int(rng.integers(1, 4)), 0)]]
        message = layout.unpack(payload)
        values = {field: message[field] for field in layout.fields}
        if fault == "NaN state":
            return [
                layout.pack(**values | {str(rng.choice(["position", "q", "velocity", "angular_velocity"])): np.nan})
            ]
        trial.px4.stamper.offset_us += int(rng.choice([-1, 1]) * 10 ** rng.uniform(5.1, 12) * (rng.random() < 0.2))
        return [payload]

    trial.interfere = interfere
    trial.wait(1.0).drop()


def state_is_spoiled(fault: str | float, output: Offboard, seed: int) -> Figures:
    """A number is how long the state is lost for."""
    trial = Manoeuvre(output, seed)

    def inject() -> None:
        if isinstance(fault, float):
            trial.drop("/fmu/out/")
            trial.wait(fault).drop()
        elif fault == "20% loss":
            trial.px4.link = dataclasses.replace(trial.px4.link, loss=0.2)
        elif fault == "resets of 5 m and 30°":
            trial.px4.estimator.reset(trial.rng.choice([-5.0, 5.0], 3), math.radians(30))
        else:
            _corrupt(trial, fault)

    return trial.aftermath(inject)


def obstacles_go_silent(output: Offboard, seed: int) -> Figures:
    trial = Trial(load_mission("paper_static", seed=seed), settings=dataclasses.replace(AUTOSTART, output=output))
    trial.wait(np.random.default_rng(seed).uniform(1, 9)).drop("obstacle_tracks")
    distance, _ = trial.wait(8).world.field.at(0).surface(np.array(trial.path)[:, 0])
    return {
        "clearance_m": distance.min() - trial.pilot.briefing.mission.airframe.radius_m,
        "bad_commands": bad_commands(trial),
    }


def formation_fails(how: str, seed: int) -> Figures:
    trial, rng = (
        Trial(load_mission("paper_formation", seed=seed, followers=3, start="hold")),
        np.random.default_rng(seed),
    )
    trial.wait(rng.uniform(3, 8))
    failing = int(rng.integers(1, 4))
    if how == "leader silent":
        trial.drop("/leader/radio/out")
    else:
        fail(trial, trial.pilots[failing], how, rng)
    return {
        "separation_m": trial.wait(25).least_separation_m,
        "in_offboard": trial.pilots[failing].phase is not Phase.LOITERING
        if how == "leader silent"
        else trial.simulator.standins[failing].commander.mode is not Mode.HOLD,
    }
