"""What each signal of a record holds, and how it is drawn. One that is not listed here is described by its name."""

from typing import NamedTuple

import numpy as np

_AXES, _WORLD = ("roll", "pitch", "yaw"), ("east", "north", "up")
_SHOWN_AS = {"rad": ("°", 180 / np.pi), "rad/s": ("°/s", 180 / np.pi), "s": ("ms", 1e3)}
SECTIONS = ("Path", "Formation", "Avoidance", "Tracking", "Learning", "Commands", "Loop timing", "Other signals")


class Meaning(NamedTuple):
    section: str  # empty where it is not drawn
    title: str
    columns: tuple[str, ...]
    units: tuple[str, ...]  # one for all columns, or one for each
    needs: str = ""  # the topic to name when it is missing
    apart: bool = False  # each column has a panel of its own

    def unit(self, column: int) -> str:
        return self.units[min(column, len(self.units) - 1)]

    def shown(self, column: int) -> tuple[str, float]:
        """The unit on the page, and the factor to it."""
        return _SHOWN_AS.get(self.unit(column), (self.unit(column), 1.0))


# A name with no group stands for its truth/, shared/, estimate/ and setpoint/ signals.
_MEANINGS = {
    "relative/distance": Meaning("Formation", "Distance to the leader", ("distance",), ("m",)),
    "relative/heading": Meaning("Formation", "Heading less the leader's", ("heading",), ("rad",)),
    "euler": Meaning("Tracking", "", _AXES, ("rad",), "vehicle_attitude or vehicle_odometry", True),
    "relative/separation": Meaning("Formation", "Distance to the nearest aircraft", ("separation",), ("m",)),
    "relative/reward": Meaning("Formation", "The paper's reward", ("reward",), ("",)),
    "relative/slot_error": Meaning("Formation", "Distance from the slot", ("slot error",), ("m",)),
    "formation/error_override_age": Meaning(
        "Formation",
        "",
        ("estimated slot error", "separation filter overrides", "age of the leader's message"),
        ("m", "", "s"),
        apart=True,
    ),
    "slot/east_north_layer": Meaning("", "The slot, from the leader", ("east", "north", "layer"), ("m",)),
    "relative/place": Meaning("", "Place in the leader's frame", ("ahead", "left"), ("m",)),
    "formation/distance_heading_reward": Meaning(
        "", "A follower's own view", ("distance", "heading", "reward"), ("m", "rad", "")
    ),
    "truth/clearance": Meaning("Avoidance", "Clearance of the hull", ("clearance",), ("m",)),
    "avoidance/clearance_risk_correction": Meaning(
        "Avoidance", "", ("sensed clearance", "critic's risk", "filter's correction"), ("m", "", "m/s²"), apart=True
    ),
    "position": Meaning("Tracking", "", _WORLD, ("m",), "vehicle_local_position or vehicle_odometry", True),
    "rate": Meaning("Tracking", "rate", _AXES, ("rad/s",), "vehicle_angular_velocity or vehicle_odometry", True),
    "control/attitude_error": Meaning(
        "Tracking", "Attitude error", _AXES, ("rad",), "an attitude setpoint while armed"
    ),
    "control/position_error": Meaning("Tracking", "Position error", _WORLD, ("m",), "a position setpoint while armed"),
    "velocity": Meaning("Tracking", "Velocity", _WORLD, ("m/s",)),
    "airspeed": Meaning("Tracking", "True airspeed", ("airspeed",), ("m/s",)),
    "learning/critic": Meaning("Learning", "Critic: long-term utility", _AXES, ("",)),
    "learning/rate_actor": Meaning("Learning", "First actor: rate correction", _AXES, ("rad/s",)),
    "learning/acceleration_actor": Meaning("Learning", "Second actor: learned acceleration", _AXES, ("rad/s²",)),
    "learning/effectiveness": Meaning("Learning", "Learned control effectiveness", _AXES, ("",)),
    "learning/weight_norms": Meaning("Learning", "Weight norms", ("critic", "first actor", "second actor"), ("",)),
    "learning/disturbance": Meaning("Learning", "Learned force over mass", _WORLD, ("m/s²",)),
    "control/roll_airspeed_height": Meaning(
        "Commands", "command", ("roll", "airspeed", "height"), ("rad", "m/s", "m"), apart=True
    ),
    "command/roll": Meaning("Commands", "Roll sent as lateral acceleration", ("roll",), ("rad",)),
    "command/rates": Meaning("Commands", "Body rates", _AXES, ("rad/s",)),  # only a replay has these two
    "command/euler": Meaning("Commands", "Attitude", _AXES, ("rad",)),
    "command/thrust": Meaning("Commands", "Unitless thrust", ("thrust",), ("",), "a thrust, rate or attitude setpoint"),
    "command/torque": Meaning("Commands", "Unitless torque", _AXES, ("",)),
    "command/motors": Meaning("Commands", "Motor commands", tuple(f"motor {n}" for n in range(1, 33)), ("",)),
    "timing/state_interval": Meaning("Loop timing", "Between state samples", ("interval",), ("s",), "a state topic"),
    "timing/command_interval": Meaning(
        "Loop timing", "Between offboard commands", ("interval",), ("s",), "setpoints on /fmu/in, in a bag"
    ),
    "timing/state_age": Meaning("Loop timing", "From the newest state to each command", ("age",), ("s",)),
    "px4/battery": Meaning("Other signals", "Battery", ("voltage",), ("V",)),
    "attitude": Meaning("", "Attitude, body to world", ("qw", "qx", "qy", "qz"), ("",)),
    "origin": Meaning("", "Origin of the local frame", ("latitude", "longitude", "altitude"), ("deg", "deg", "m")),
    "geodetic": Meaning("", "Global position", ("latitude", "longitude", "altitude"), ("deg", "deg", "m")),
    "map/position": Meaning("", "Position in the pilot's map frame", _WORLD, ("m",)),
    "px4/mode": Meaning("", "Flight mode", ("nav_state",), ("",)),
    "px4/armed": Meaning("", "Armed", ("armed",), ("",)),
    "px4/landed": Meaning("", "Landed", ("landed",), ("",)),
    "px4/failsafe": Meaning("", "In failsafe", ("failsafe",), ("",)),
    "px4/utc": Meaning("", "GPS time since 1970", ("utc",), ("s",)),
}
LISTED = tuple(_MEANINGS)
_GROUPS = {"formation": "Formation", "avoidance": "Avoidance", "learning": "Learning", "control": "Commands"}


def quantity(name: str) -> str:
    """The name that it is listed under, if it is listed."""
    source, _, rest = name.partition("/")
    return rest if source in ("truth", "shared", "estimate", "setpoint") and rest in _MEANINGS else name


def meaning(name: str) -> Meaning:
    if known := _MEANINGS.get(quantity(name)):
        return known
    group, _, last = name.rpartition("/")
    if group in _GROUPS and len(parts := tuple(last.split("_"))) == 3:
        return Meaning(_GROUPS[group], "", parts, ("",), apart=True)
    return Meaning(_GROUPS.get(group, "Other signals"), name, ("x", "y", "z"), ("",))
