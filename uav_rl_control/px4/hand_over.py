"""Gives the vehicle to PX4 in the best mode that it will accept."""

from uav_rl_control.px4.autopilot import Autopilot
from uav_rl_control.px4.constants import Mode, VehicleType

_CONFIRM_S = 0.5
# From the most hands-off down, each with the failsafe flags that rule it out.
_LADDER = {
    Mode.HOLD: ("global_position_invalid",),
    Mode.POSITION: ("local_position_invalid", "manual_control_signal_lost"),
    Mode.LAND: ("local_position_invalid",),
    Mode.ALTITUDE: ("local_altitude_invalid", "manual_control_signal_lost"),
    Mode.DESCEND: (),
    Mode.STABILIZED: ("manual_control_signal_lost",),
}


class HandOver:
    """Call advance() for as long as PX4 still reports offboard.

    The circles of planes in Hold overlap, so each gives its own altitude. If PX4 refuses that, plain Hold is next.
    """

    def __init__(self, autopilot: Autopilot, wanted: Mode = Mode.HOLD, altitude_m: float | None = None) -> None:
        self._autopilot, self._altitude_m = autopilot, altitude_m
        flags = autopilot.latest.get("FailsafeFlags")
        # A plane lands wherever it happens to be, so it is never landed unasked.
        unasked = [mode for mode in _LADDER if mode is not Mode.LAND or autopilot.vehicle_type is VehicleType.QUADROTOR]
        self._modes = [
            mode
            for mode in dict.fromkeys([wanted, *unasked])
            if flags is None or not any(flags[flag] for flag in _LADDER[mode])
        ]
        self._asked_s: float | None = None
        autopilot.take_mode_refusal()  # an old one is not about this

    @property
    def mode(self) -> Mode | None:
        """None once every mode has been refused. The heartbeat must then stop, so that PX4's own failsafe acts."""
        return self._modes[0] if self._modes else None

    def advance(self) -> None:
        autopilot = self._autopilot
        if self._asked_s is not None and (
            autopilot.take_mode_refusal() or autopilot.now_s - self._asked_s > _CONFIRM_S
        ):
            if self.mode is Mode.HOLD and self._altitude_m is not None:
                self._altitude_m = self._asked_s = None
            else:
                self._modes, self._asked_s = self._modes[1:], None
        if self.mode is None:
            return
        self._asked_s = autopilot.now_s if self._asked_s is None else self._asked_s
        if self.mode is Mode.HOLD and self._altitude_m is not None:
            autopilot.request_hold(self._altitude_m)
        else:
            autopilot.request_mode(self.mode)
