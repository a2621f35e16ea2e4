"""The flags of `watch`, and a site file, whose keys are the same flags for each of several stations."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import App, CycloptsError, Parameter, validators

from grindsense.cli.flags import NO_READING, POSITIVE, Bands, Limit, ReadingFlags, Values
from grindsense.core.errors import GrindsenseError, no_such

T = TypeVar("T")
MOST_STATIONS = 500
_SITE_KEYS = ("dashboard", "host", "port")


@Parameter(name="*", group="Source")
@dataclass(frozen=True, kw_only=True)
class SourceFlags:
    speed: Annotated[float | None, POSITIVE] = None
    """Replay a file at this many times real time (inf: at once), and do not follow it."""
    baud: Annotated[int, POSITIVE] = 115_200
    """A serial port's speed. Default: 115200."""
    node: tuple[str, ...] = ()
    """OPC UA: CHANNEL=NODE, or a NODE whose variables are the channels. Repeat it for more."""
    client_id: str | None = None
    """MQTT: the name to connect under. Default: the broker chooses one."""
    silence: Annotated[float | None, POSITIVE] = None
    """The seconds without data that make a source silent. Default: 3, and by their pace for files and table rows."""


@Parameter(name="*", group="Alarms")
@dataclass(frozen=True, kw_only=True)
class AlarmFlags:
    over: tuple[str, ...] = ()
    """VALUE or TARGET=VALUE: an alarm when the estimate's size is over it. Repeat it for more."""
    band: Bands = ()
    """Force: LOW..HIGH or TARGET=LOW..HIGH: an alarm when the load in contact leaves it."""
    worn: tuple[str, ...] = ()
    """A class that raises an alarm. Default for state: the last of train's --classes."""
    hold: Annotated[float, Parameter(validator=validators.Number(gte=0))] = 0.5
    """The seconds that a condition must last to raise or clear an alarm. Default: 0.5."""


@Parameter(name="*", group="Showing")
@dataclass(frozen=True, kw_only=True)
class ShowingFlags:
    dashboard: bool = False
    """Serve a page with every tool's estimate, its trace, the alarms and the source's health."""
    host: str | None = None
    """The address that the page listens on. Default: this machine only."""
    port: int | None = None
    """The page's port. Default: 8765; 0 is any free one."""
    publish: str | None = None
    """mqtt[s]://HOST[:PORT]/TOPIC: send to TOPIC/estimates, TOPIC/alarms, TOPIC/raised and TOPIC/status."""


NO_SOURCE_FLAGS = SourceFlags()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class WatchFlags:
    values: Values = ()
    """COL=VALUE: a setting, or the first pass's order, measured wear or dressed=true. Repeat it for more."""
    limit: Limit = None
    """Wear: the wear at which to dress. Default: the one from training."""
    split: bool = False
    """Wear: each file, or the input, holds many passes."""
    continuous: bool = False
    """A folder's files are one recording, each going on where the one before it ends."""
    tool: str | None = None
    """Wear: whose history this is. Default: the group from --set, or else the source."""
    state: Path | None = None
    """The file that keeps the history. Default for wear: beside the model, unless the source ends."""
    settle: Annotated[float, POSITIVE] = 2.0
    """The seconds that a folder's file must stay the same before it is read. Default: 2."""
    fetching: SourceFlags = NO_SOURCE_FLAGS
    alarms: AlarmFlags = AlarmFlags()
    showing: ShowingFlags = ShowingFlags()
    reading: ReadingFlags = NO_READING


NO_WATCH_FLAGS = WatchFlags()


@dataclass(frozen=True)
class StationEntry:
    """What one `watch MODEL SOURCE` command would be given. A station that is watched alone has no name."""

    name: str
    model: Path
    source: str
    flags: WatchFlags


def read_site(path: Path, typed: WatchFlags) -> tuple[list[StationEntry], ShowingFlags]:
    """A station's keys outweigh the `typed` flags, and those outweigh the keys at the top of the file."""
    try:
        top = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise GrindsenseError(f"cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        remedy = "Save it as UTF-8, and put a path with backslashes in 'single quotes'."
        raise GrindsenseError(f"{path} is not valid TOML: {error}. {remedy}") from error
    tables = top.pop("station", None)
    if not (tables and isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise GrindsenseError(f"{path} lists no station. Start each with [[station]], then its name, model and source.")
    if len(tables) > MOST_STATIONS:
        raise GrindsenseError(f"{path} lists over {MOST_STATIONS} stations. Share them among several site files.")
    for key, value in [(key, table.pop(key)) for table in tables for key in _SITE_KEYS if key in table]:
        if top.setdefault(key, value) != value:
            raise GrindsenseError(f'{path}: a site has one dashboard. Give "{key}" once, above the first [[station]].')
    entries = [_entry(path, number, top, table, typed) for number, table in enumerate(tables, 1)]
    for what, values in (
        ("the name", [entry.name for entry in entries]),
        ("the source", [entry.source for entry in entries if entry.source == "-"]),
        ("the state file", [entry.flags.state for entry in entries]),
        ("the topic", [entry.flags.showing.publish for entry in entries]),
    ):
        if shared := [value for value, count in Counter(values).items() if value and count > 1]:
            raise GrindsenseError(f'{path}: several stations have {what} "{shared[0]}". Give each its own.')
    return entries, entries[0].flags.showing


def _entry(path: Path, number: int, top: dict[str, Any], table: dict[str, Any], typed: WatchFlags) -> StationEntry:
    from grindsense.live.sources.named import names_file

    place = f'{path}, station "{table["name"]}"' if "name" in table else f"{path}, station {number}"
    top, table = ({key.replace("-", "_"): value for key, value in keys.items()} for keys in (top, table))
    keys, known = top | table, dict(_leaves(typed))
    if unknown := [key for key in keys if key not in ("name", "model", "source", *known)]:
        raise no_such(place, "key", unknown[0], ["name", "model", "source", *known])
    for key in ("name", "model", "source"):
        if type(keys.get(key)) not in (str, int) or not str(keys[key]).strip():
            raise GrindsenseError(f'{place} needs {key} = "...".')
    name, model, source = (str(keys.pop(key)) for key in ("name", "model", "source"))
    if isinstance(keys.get("state"), str):
        keys["state"] = path.parent / keys["state"]
    words = [word for key, value in keys.items() for word in _words(key, value, isinstance(known[key], tuple))]
    try:
        parsed = _parser()(words, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise GrindsenseError(f"{place}: {error}") from error
    flags = _merged(parsed, typed, NO_WATCH_FLAGS, table)
    # What the whole site shares becomes each station's by its name.
    level = re.sub(r"[/+#@?%\s]", "_", name)
    if flags.showing.publish and "publish" not in table:
        flags = replace(flags, showing=replace(flags.showing, publish=f"{flags.showing.publish.rstrip('/')}/{level}"))
    if flags.fetching.client_id and "client_id" not in table:
        flags = replace(flags, fetching=replace(flags.fetching, client_id=f"{flags.fetching.client_id}-{level}"))
    return StationEntry(name, path.parent / model, str(path.parent / source) if names_file(source) else source, flags)


def _key(field_name: str) -> str:
    return "set" if field_name == "values" else field_name


def _leaves(flags: Any) -> Iterator[tuple[str, object]]:
    for field in fields(flags):
        value = getattr(flags, field.name)
        yield from _leaves(value) if is_dataclass(value) else [(_key(field.name), value)]


def _words(key: str, value: object, repeats: bool) -> list[str]:
    """The key as it would be typed. A table holds pairs, and a list is a flag repeated or names with commas between."""
    flag = f"--{key.replace('_', '-')}"
    cells = [f"{name}={_text(cell)}" for name, cell in value.items()] if isinstance(value, dict) else value
    texts = [_text(cell) for cell in cells] if isinstance(cells, list) else [_text(cells)]
    return [f"{flag}={text}" for text in (texts if repeats else [",".join(texts)])]


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _merged(parsed: T, typed: Any, default: Any, table: Mapping[str, object]) -> T:
    changes = {}
    for field in fields(typed):
        from_file, given, usual = (getattr(flags, field.name) for flags in (parsed, typed, default))
        if is_dataclass(given):
            changes[field.name] = _merged(from_file, given, usual, table)
        elif given != usual and _key(field.name) not in table:
            changes[field.name] = given
    return replace(parsed, **changes)  # type: ignore[type-var]


@cache
def _parser() -> App:
    """The command's own parser reads the keys, so that they have its checks."""

    def station(*, flags: WatchFlags = NO_WATCH_FLAGS) -> WatchFlags:
        return flags

    return App(default_command=station, default_parameter=Parameter(negative=()), result_action="return_value")
