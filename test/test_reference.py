"""docs/reference.md has a row for every setting, made from its declaration. Run this file to rewrite them."""

import dataclasses
import json
import re
import typing
from pathlib import Path

from uav_rl_control.settings import airframe, fleet, formation, launch, pilot, scenario, training
from uav_rl_control.settings.schema import REQUIRED, hints

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
CLASSES = {
    name: value
    for module in (airframe, fleet, formation, launch, pilot, scenario, training)
    for name, value in vars(module).items()
}


def nested(kind):
    return (
        [kind] if dataclasses.is_dataclass(kind) else [each for part in typing.get_args(kind) for each in nested(part)]
    )


def rows(cls, prefix=""):
    for field in dataclasses.fields(cls):
        kind, limits = hints(cls)[field.name], field.metadata
        inner = nested(kind)
        default = (
            "required"
            if field.default is REQUIRED
            else ""
            if inner or field.default in (None, "")
            else f"`{json.dumps(field.default)}`"
        )
        span = f"{limits['low']:.10g} to {limits['high']:.10g}" if limits["low"] != -1e6 else ""
        span = f"up to {limits['most']}" if limits["most"] != 10_000 else span
        yield f"| `{prefix}{field.name}` | {default} | {span} | {limits['doc']} |\n"
        for each in inner:
            yield from rows(each, f"{prefix}{field.name}{'[]' * (typing.get_origin(kind) is tuple)}.")


def rewritten():
    def table(match):
        return f"{match[1]}| Name | Default | Range | Meaning |\n|---|---|---|---|\n{''.join(rows(CLASSES[match[2]]))}"

    return re.sub(r"(<!-- (\w+) -->\n\n)(?:\|.*\n)*", table, PAGE.read_text(encoding="utf-8"))


def test_the_tables_are_current():
    assert "`obstacles[].sway.rate_rad_s`" in rewritten()
    assert PAGE.read_text(encoding="utf-8") == rewritten()


if __name__ == "__main__":
    PAGE.write_text(rewritten(), encoding="utf-8")
