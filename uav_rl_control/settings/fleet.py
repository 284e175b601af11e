"""Fleet files: the one file that every aircraft of a real formation is launched from."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from uav_rl_control.settings.files import blaming, read_yaml
from uav_rl_control.settings.schema import REQUIRED, SettingError, parse, setting, suggest


@dataclass(frozen=True, kw_only=True)
class Origin:
    latitude_deg: float = setting(REQUIRED, "Latitude of the field", -90, 90)
    longitude_deg: float = setting(REQUIRED, "Its longitude", -180, 180)
    altitude_m: float = setting(REQUIRED, "The ground's altitude above sea level", -500, 9000)


@dataclass(frozen=True, kw_only=True)
class Member:
    name: str = setting(REQUIRED, "leader, follower_1, follower_2 and so on")
    host: str = setting("", "Its companion's host name, by which that computer finds its entry")
    link: str = setting("", "Where the agent finds PX4, as the launch argument has it")
    vehicle: str = setting("", "Its airframe file, in place of the scenario's")
    model: str = setting("", "Its Q-network, in place of the scenario's")
    px4_params: str = setting("", "Its PX4 parameters to check")


@dataclass(frozen=True, kw_only=True)
class Fleet:
    scenario: str = setting(REQUIRED, "The formation's scenario: a shipped one's name, or a path from this file")
    origin: Origin = setting(REQUIRED, "The field, which heights and the fence are measured from")
    geofence_m: float | None = setting(None, "The fence's radius, in place of the parameter", 2, 1e5)
    max_height_m: float | None = setting(None, "The ceiling, in place of the parameter", 2, 5000)
    virtual_leader: str = setting("", "With no leader listed: the follower whose companion runs a virtual one")
    aircraft: tuple[Member, ...] = setting(REQUIRED, "Every aircraft", most=33)

    def __post_init__(self) -> None:
        names, hosts = self.names, [each.host.lower() for each in self.aircraft if each.host]
        followers = [f"follower_{number}" for number in range(1, 1 + max(len(names) - ("leader" in names), 1))]
        for what, given in (("name", names), ("host", hosts)):
            if twice := [each for each in given if given.count(each) > 1]:
                raise SettingError("aircraft", f"the {what} {twice[0]} is given twice")
        for index, name in enumerate(names):
            if name not in ("leader", *followers):
                cause = f"{name!r} is not leader, or one of follower_1 to {followers[-1]}"
                raise SettingError(f"aircraft[{index}].name", cause)
        if followers[0] not in names:
            raise SettingError("aircraft", "needs at least follower_1")
        if ("leader" in names) == bool(self.virtual_leader):
            raise SettingError("virtual_leader", "give either this or an aircraft named leader")
        if self.virtual_leader not in ("", *followers):
            raise SettingError("virtual_leader", f"is no follower; {suggest(self.virtual_leader, followers)}")

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.aircraft]

    @property
    def followers(self) -> int:
        return len(self.aircraft) - (not self.virtual_leader)

    def member(self, name: str, host: str) -> Member:
        """The named aircraft, or else the one on that host."""
        hosts = host.lower(), host.lower().partition(".")[0]
        for each in self.aircraft:
            if each.name == name if name else each.host.lower() in hosts:
                return each
        if name:
            raise SettingError("aircraft", f"has no {name}; {suggest(name, self.names)}")
        raise SettingError("aircraft", f"none has host: {host}; add that, or name this one with aircraft:=NAME")


def load_fleet(path: Path) -> Fleet:
    """A file that it names is looked for beside it."""

    def beside(name: str) -> str:
        found = path.parent / Path(name).expanduser()
        return str(found.resolve()) if found.is_file() else name

    with blaming(path):
        fleet = parse(Fleet, read_yaml(path))
    aircraft = tuple(
        dataclasses.replace(each, **{key: beside(getattr(each, key)) for key in ("vehicle", "model", "px4_params")})
        for each in fleet.aircraft
    )
    return dataclasses.replace(fleet, scenario=beside(fleet.scenario), aircraft=aircraft)
