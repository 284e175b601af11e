"""Runs a quadrotor's attitude controller over the states of any flight, whoever flew it."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from uav_rl_control.analysis.model import FlightRecord, Series, Vehicle
from uav_rl_control.attitude.actor_critic import Backstepping
from uav_rl_control.attitude.pace import SAMPLE_S, Output
from uav_rl_control.flight.quadrotor_control import QuadrotorControl
from uav_rl_control.geometry.arrays import Array, dot, unit
from uav_rl_control.geometry.rotations import from_rotation_vector, multiply
from uav_rl_control.px4.constants import Mode
from uav_rl_control.px4.estimate import State
from uav_rl_control.settings.airframe import Quadrotor
from uav_rl_control.settings.schema import InputError

_STALE_S = 0.25
_COMMANDS: dict[Output, str] = {"torque": "command/torque", "rates": "setpoint/rate"}
_LEARNED = ("critic", "rate_actor", "acceleration_actor", "effectiveness", "weight_norms")


def _attitude_at(series: Series, time_s: Array) -> Array:
    """A quaternion and its negative are one attitude, but nothing lies between them."""
    signs = np.cumprod(np.copysign(1.0, dot(series.values[1:], series.values[:-1])))
    return unit(Series(series.time_s, series.values * np.append(1.0, signs)[:, None]).at(time_s, _STALE_S))


def _rerun(vehicle: Vehicle, airframe: Quadrotor, controller: str, notes: list[str], on_board: bool) -> Vehicle:
    signals = dict(vehicle.signals)
    if "setpoint/attitude" not in signals and (errors := signals.get("control/attitude_error")):
        # This project's pilots log only their error from it.
        aimed = multiply(signals["estimate/attitude"].held(errors.time_s), from_rotation_vector(-errors.values))
        signals["setpoint/attitude"] = Series(errors.time_s, aimed)
    output: Output = next((each for each, name in _COMMANDS.items() if name in signals), "torque")
    time_s = np.arange(signals["estimate/attitude"].time_s[0], signals["estimate/attitude"].time_s[-1], SAMPLE_S)

    def held(name: str, otherwise: Array, stale_s: float = _STALE_S) -> Array:
        rows = signals[name].held(time_s, stale_s) if name in signals else otherwise
        return np.where(np.isnan(rows), otherwise, rows)

    attitude, rate = _attitude_at(signals["estimate/attitude"], time_s), signals["estimate/rate"].at(time_s, _STALE_S)
    setpoint, flown = held("setpoint/attitude", attitude), held(_COMMANDS[output], np.full_like(rate, np.nan))
    if on_board and _COMMANDS[output] in signals:
        # These were stamped past the link, whose delay the law allows for, and are samples of a quicker loop.
        flown = signals[_COMMANDS[output]].at(time_s + airframe.delay_s, _STALE_S)
        notes.append("A ULog holds only samples of the commands, so what is learned from it is rough")
    # With no rate setpoint, torque came from offboard. Half the samples of so quick a loop misstate its effect.
    direct = (held("px4/mode", np.zeros((len(time_s), 1)), np.inf) == Mode.OFFBOARD) & np.isnan(
        held("setpoint/rate", np.full_like(rate, np.nan))[:, :1]
    )
    aliased = on_board and output == "torque" and direct.sum() * SAMPLE_S > 1
    if aliased:
        notes.append("The effectiveness was not learned, since torque came from offboard: replay that flight's bag")
    thrust = held("command/thrust", np.full((len(time_s), 1), airframe.hover_thrust))[:, 0]
    known, learn = (
        np.isfinite(attitude.sum(axis=1) + rate.sum(axis=1)),
        vehicle.flying(time_s) & np.isfinite(flown).all(axis=1),
    )
    if "setpoint/attitude" not in signals:
        lacking = f"{vehicle.name} has no attitude setpoint in the log, so the attitude that it flew stands for one"
        notes.append(lacking + ", which can bias the learned effectiveness" * bool(learn.any()))
    if not learn.any():
        notes.append(f"Nothing was learned: the log has no torque or rate commands of {vehicle.name} in flight")

    control, rows = None, np.full((len(time_s), 1 + len(_LEARNED), 3), np.nan)
    for index in tqdm(np.flatnonzero(known), vehicle.name, disable=None, delay=2, leave=False):
        state = State(np.zeros(3), np.zeros(3), attitude[index], rate[index])
        if control is None:
            control = QuadrotorControl(airframe, output, state, True, controller, SAMPLE_S)
            if aliased and isinstance(control.attitude, Backstepping):
                control.attitude.gains = replace(control.attitude.gains, effectiveness_learning_per_s=0.0)
        law, authority = control.attitude, control.thrust_loop.curve.authority(thrust[index])
        command = control.point(state, setpoint[index], authority, SAMPLE_S, learn[index] & known[index - 1])
        # The vehicle answered the recorded command, so that is the one to learn from.
        law.drive.flown(np.nan_to_num(flown[index]), rate[index], authority)
        learned = law.utility, law.rate_actor_rad_s, law.disturbance_rad_s2, law.effectiveness, law.weight_norms
        rows[index] = command, *learned
    names = (_COMMANDS[output], *(f"learning/{each}" for each in _LEARNED))
    results = {name: Series(time_s, rows[:, number]) for number, name in enumerate(names)}
    return Vehicle(
        vehicle.name,
        vehicle.kind,
        {name: each for name, each in signals.items() if name.startswith(("estimate/", "px4/"))} | results,
    )


def rerun(record: FlightRecord, airframe: Quadrotor, controller: str) -> FlightRecord:
    """The flight with what the controller would have commanded and learned, following the logged attitude setpoint."""
    if controller == "px4":
        raise InputError("the px4 controller runs on the autopilot, so there is nothing of it to run over a log")
    if not (vehicles := [each for each in record.vehicles if each.kind != "plane"]):
        raise InputError("a plane can be replayed only from this project's own bag, which holds what it heard by radio")
    if not (vehicles := [each for each in vehicles if {"estimate/attitude", "estimate/rate"} <= set(each.signals)]):
        raise InputError("holds no attitude and body rates to replay; record vehicle_odometry")
    notes = [f"{controller} took the vehicle for {airframe.name}; --vehicle names another airframe"]
    reruns = [_rerun(each, airframe, controller, notes, record.source.startswith("ULog")) for each in vehicles]
    return replace(record, name="replayed", vehicles=reruns, notes=notes)
