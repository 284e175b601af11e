"""The stand-in's commander: arming, modes and the offboard failsafe, by PX4's rules."""

import math

from uav_rl_control.px4.constants import FORCE_DISARM, CommandId, Mode, Result
from uav_rl_control.px4.layouts import Message

DEFAULT_PARAMETERS = {"COM_OF_LOSS_T": 1.0, "COM_OBL_RC_ACT": 0.0}
_LOSS_ACTIONS = (Mode.POSITION, Mode.ALTITUDE, Mode.STABILIZED, Mode.RETURN, Mode.LAND, Mode.HOLD)
_HEALTH_CHECK_S = 0.1  # only then does PX4 notice that the heartbeat is late
_DISARM_AFTER_LANDING_S, _DISARM_WITHOUT_TAKEOFF_S = 2.0, 10.0
# SET_MODE's param2 and param3.
_MODES = {(2, 0): Mode.ALTITUDE, (3, 0): Mode.POSITION, (6, 0): Mode.OFFBOARD, (7, 0): Mode.STABILIZED}
_MODES |= {(4, 2): Mode.TAKEOFF, (4, 3): Mode.HOLD, (4, 4): Mode.MISSION, (4, 5): Mode.RETURN, (4, 6): Mode.LAND}
_COMMAND_MODES = {CommandId.TAKEOFF: Mode.TAKEOFF, CommandId.LAND: Mode.LAND, CommandId.RETURN: Mode.RETURN}
_COMMAND_MODES[CommandId.CHANGE_ALTITUDE] = Mode.HOLD
# PX4 obeys the first flag that is set.
_FLAGS = ("position", "velocity", "acceleration", "attitude", "body_rate", "thrust_and_torque", "direct_actuator")


class Commander:
    def __init__(self, system_id: int, plane: bool, airborne: bool) -> None:
        self.system_id, self._plane = system_id, plane
        self.armed = self.took_off = airborne
        self.landed = not airborne
        self.intended = Mode.HOLD
        self.position_valid = airborne
        self.has_global_position, self.has_transmitter = True, False
        self.parameters = dict(DEFAULT_PARAMETERS)
        self.offboard_flag: str | None = None
        self.takeoff_altitude_m = math.nan
        self.now_s = self._checked_s = self._armed_s = self._flying_s = 0.0
        self._heartbeat_s = -math.inf

    @property
    def offboard_available(self) -> bool:
        return self.offboard_flag is not None and self._checked_s - self._heartbeat_s < self.parameters["COM_OF_LOSS_T"]

    @property
    def failsafe(self) -> bool:
        return self.armed and self.intended is Mode.OFFBOARD and not self.offboard_available

    @property
    def mode(self) -> Mode:
        """Offboard resumes by itself when the heartbeat returns."""
        if not self.failsafe:
            return self.intended
        action = _LOSS_ACTIONS[int(self.parameters["COM_OBL_RC_ACT"])]
        return next(filter(self._can_run, (action, Mode.RETURN, Mode.LAND, Mode.DESCEND)))

    def heartbeat(self, message: Message, age_s: float) -> None:
        self.offboard_flag = next((flag for flag in _FLAGS if message[flag]), None)
        if not self.offboard_available:  # a heartbeat then brings the next check forward
            self._checked_s = self.now_s
        self._heartbeat_s = self.now_s - max(age_s, 0.0)

    def command(self, message: Message) -> Result | None:
        """None for a command that is addressed to someone else, which gets no ack."""
        if message["target_system"] not in (0, self.system_id) or message["target_component"] not in (0, 1):
            return None
        command = int(message["command"])
        if command == CommandId.ARM:
            return self._arm() if message["param1"] == 1 else self._disarm(message["param2"] == FORCE_DISARM)
        if command == CommandId.TAKEOFF:
            self.takeoff_altitude_m = float(message["param7"])
        if command == CommandId.SET_MODE:
            mode = _MODES.get((message["param2"], message["param3"]))
        elif command == CommandId.SET_NAV_STATE:
            mode = next((mode for mode in Mode if mode == message["param1"]), None)
        else:
            mode = _COMMAND_MODES.get(command)  # type: ignore[call-overload]
        return Result.UNSUPPORTED if mode is None else self.select(mode)

    def select(self, mode: Mode) -> Result:
        """By a command, or by the pilot's switch. Disarmed, any mode is accepted."""
        if self.armed and not self._can_run(mode):
            return Result.TEMPORARILY_REJECTED
        self.intended = mode
        return Result.ACCEPTED

    def advance(self, now_s: float, landed: bool) -> None:
        self.now_s, self.landed = now_s, landed
        if now_s - self._checked_s >= _HEALTH_CHECK_S:
            self._checked_s = now_s
        if not landed:
            self.took_off, self._flying_s = True, now_s
        elif self.took_off:
            self._disarm_if(now_s - self._flying_s > _DISARM_AFTER_LANDING_S)
        elif not self._plane:
            self._disarm_if(now_s - self._armed_s > _DISARM_WITHOUT_TAKEOFF_S)

    def _can_run(self, mode: Mode) -> bool:
        located = self.position_valid
        return {
            Mode.OFFBOARD: self.offboard_available,
            **dict.fromkeys((Mode.HOLD, Mode.RETURN), located and self.has_global_position),
            **dict.fromkeys((Mode.TAKEOFF, Mode.LAND), located),
            Mode.POSITION: located and self.has_transmitter,
            **dict.fromkeys((Mode.ALTITUDE, Mode.STABILIZED, Mode.MANUAL, Mode.ACRO), self.has_transmitter),
            Mode.DESCEND: True,
        }.get(mode, False)

    def _arm(self) -> Result:
        if not self.armed:
            if not (self.position_valid and self._can_run(self.intended)) or self.intended in (Mode.LAND, Mode.RETURN):
                return Result.TEMPORARILY_REJECTED
            self.armed, self._armed_s = True, self.now_s
        return Result.ACCEPTED

    def _disarm(self, forced: bool) -> Result:
        self._disarm_if(self.landed or forced)
        return Result.TEMPORARILY_REJECTED if self.armed else Result.ACCEPTED

    def _disarm_if(self, condition: bool) -> None:
        if condition:
            self.armed = self.took_off = False
