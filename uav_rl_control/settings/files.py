"""Finding shipped files in any kind of install, and reading the YAML that users edit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml

from uav_rl_control.settings.schema import InputError, SettingError, parse, suggest

T = TypeVar("T")
MAX_YAML_BYTES = 1_000_000


@cache
def share_dir() -> Path:
    """The folder that holds config/ and models/: the checkout, or share/ of the prefix this package is in."""
    for parent in Path(__file__).resolve().parents[2:]:
        for folder in (parent, parent / "share" / "uav_rl_control"):
            if (folder / "config" / "airframes").is_dir():
                return folder
    raise InputError("uav_rl_control's config/ folder is missing from this install; install the package again")


def locate(name_or_path: str, folder: str, suffix: str, base: Path = Path()) -> Path:
    """A user's file, relative to base, or else the shipped file of that name."""
    path = base / Path(name_or_path).expanduser()
    if path.is_file():
        return path
    shipped = {file.stem: file for file in sorted((share_dir() / folder).glob(f"*{suffix}"))}
    if name_or_path not in shipped:
        raise InputError(
            f"{name_or_path}: no such file, and none is shipped by that name; {suggest(path.stem, shipped)}"
        )
    return shipped[name_or_path]


@contextmanager
def blaming(source: Path | str) -> Iterator[None]:
    """Put the file's or key's name in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to convert: YAML 1.1 would read 1e-3 as text, 010 as 8 and 1:30 as 90."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise SettingError(str(key.value), f"given twice (line {key.start_mark.line + 1})")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> object:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"larger than the limit of {MAX_YAML_BYTES // 1_000_000} MB")
    data = path.read_bytes()
    try:
        return yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        pasted = "; the file has a no-break space, as text pasted from a page may" if "\xa0".encode() in data else ""
        raise InputError(f"line {line}: not valid YAML: {error.problem}{pasted}") from None
    except yaml.YAMLError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError("nested too deeply") from None


def parse_kind(kinds: Mapping[str, type[T]], data: object) -> T:
    """Parse a mapping as the dataclass that its `kind` names."""
    if not isinstance(data, Mapping):
        raise InputError(f"expected keys and values, starting with kind: {' or '.join(kinds)}")
    kind = data.get("kind")
    if not isinstance(kind, str) or kind not in kinds:
        cause = "missing" if kind is None else f"{str(kind)[:40]!r} is unknown"
        raise SettingError("kind", f"{cause}; choose from {', '.join(kinds)}")
    return parse(kinds[kind], data)
