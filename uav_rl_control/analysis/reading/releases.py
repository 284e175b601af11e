"""Which layout a bag's PX4 messages have: by their definitions, or else by their sizes and topic names."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uav_rl_control.analysis.reading.bag import Messages
from uav_rl_control.analysis.reading.px4 import FIELDS
from uav_rl_control.geometry.arrays import Indices
from uav_rl_control.px4.layouts import RELEASES, Layout, layouts
from uav_rl_control.settings.schema import InputError

_TOPIC = re.compile(r"/fmu/(?:in|out)/\w+$")


class Decoded(NamedTuple):
    messages: Messages
    which: Indices  # of them, those that fit the layout
    fields: dict[str, NDArray[Any]]


def message_name(kind: str) -> str:
    """Empty unless it is one of PX4's that the record uses."""
    package, _, name = kind.rpartition("/")
    return name if package == "px4_msgs/msg" and name in FIELDS else ""


def _fits(layout: Layout, length: int) -> bool:
    """Some writers pad to four bytes."""
    return length in (layout.dtype.itemsize, layout.dtype.itemsize + -layout.dtype.itemsize % 4)


def _defined(name: str, messages: Messages) -> Layout | None:
    """From the bag's own definition, which also serves for releases that the project has no table for."""
    if not (text := messages.channel.definition):
        return None
    for release in RELEASES:
        if (layout := layouts(release).get(name)) and layout.definition == text:
            return layout
    from rosbags.typesys import TypesysError, get_types_from_msg

    try:
        fields: list[Any] = get_types_from_msg(text, messages.channel.type)[messages.channel.type][1]
        listed = ", ".join(
            f"{detail[0]} {field}" if node.name == "BASE" else f"{detail[0][1][0]}[{detail[1]}] {field}"
            for field, (node, detail) in fields
        )
        unknown: dict[str, object] = {"topic": None, "max_hz": None, "type_hash": "", "px4_hash": 0, "constants": {}}
        return Layout(name, {"fields": listed, **unknown})
    except (TypesysError, TypeError, ValueError, LookupError):  # it is damaged, or has parts of no fixed size
        return None


def _possible(name: str, messages: Messages, defined: Layout | None) -> list[str]:
    found = [
        release
        for release in RELEASES
        if (layout := layouts(release).get(name))
        and (layout.fields == defined.fields if defined else _fits(layout, messages.usual_length()))
    ]
    # A topic may have been remapped, so its name only chooses among the layouts that fit.
    topic = _TOPIC.search(messages.channel.name)
    return [release for release in found if topic and layouts(release)[name].topic == topic[0]] or found


def _decode(messages: Messages, layout: Layout, fields: list[str]) -> Decoded:
    length = messages.usual_length()
    which = np.flatnonzero(messages.lengths == length)
    rows = messages.tails(length, which)
    if not (little_endian := rows[:, 1] == 1).all():
        which, rows = which[little_endian], rows[little_endian]
    records = (
        np.ndarray(len(rows), layout.dtype, rows.data, strides=(length,)) if len(rows) else np.zeros(0, layout.dtype)
    )
    return Decoded(messages, which, {field: records[field] for field in fields})


def decode(
    topics: Mapping[str, Messages], release: str | None, notes: list[str]
) -> tuple[dict[str, Decoded], list[str]]:
    """One vehicle's topics by message name, and the releases that they may all be from.

    A field is left out, with a note, wherever the possible releases keep it in different places.
    """
    defined = {name: _defined(name, messages) for name, messages in topics.items()}
    for name, layout in defined.items():
        if layout and not _fits(layout, topics[name].usual_length()):
            notes.append(f"{topics[name].channel.name} does not fit the bag's definition of it, so its size was used")
            defined[name] = None
    possible = {name: _possible(name, messages, defined[name]) for name, messages in topics.items()}
    known = [each for name, each in possible.items() if name in layouts(RELEASES[-1])]
    common = [each for each in RELEASES if all(each in releases for releases in known)]
    decoded = {}
    for name, messages in topics.items():
        topic, size, layout = messages.channel.name, messages.usual_length(), defined[name]
        candidates = (
            [layout] if layout else [layouts(each)[name] for each in common or possible[name] if name in layouts(each)]
        )
        if release and not layout and name in layouts(release):
            candidates = [layouts(release)[name]]
            if not _fits(candidates[0], size):
                fitting = f"; they fit {' or '.join(possible[name])}" if possible[name] else ""
                raise InputError(
                    f"--px4 {release}: the {size}-byte messages of {topic} are not that release's{fitting}"
                )
        if not candidates:
            notes.append(
                f"{topic} was left out: the bag has no definition of it, and its {size}-byte messages fit none of "
                f"PX4 {RELEASES[0]} to {RELEASES[-1]}"
            )
            continue
        places = {
            field: {each.dtype.fields[field] if field in each.fields else None for each in candidates}  # type: ignore[index]
            for field in ("timestamp", *FIELDS[name])
        }
        if unsure := [field for field, place in places.items() if len(place) > 1]:
            releases = common or possible[name]
            notes.append(
                f"{topic} may be from PX4 {' or '.join(releases)}, which lay out {', '.join(unsure)} differently, so "
                f"these were left out. Give the release to read them, as in --px4 {releases[-1]}"
            )
        decoded[name] = _decode(
            messages,
            candidates[0],
            [field for field, place in places.items() if place != {None} and field not in unsure],
        )
        if odd := len(messages) - len(decoded[name].which):
            notes.append(f"{odd} messages of {topic} were left out: they are not laid out like the rest")
    if not common and not all(defined.values()):
        notes.append(
            "The topics fit no one release from 1.15 to 1.18, so each was read by its own size: check the figures"
        )
    return {name: each for name, each in decoded.items() if len(each.which) and "timestamp" in each.fields}, [
        release
    ] if release in common else common
