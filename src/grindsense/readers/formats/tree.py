"""Channels from a tree of named arrays and settings, as MAT, HDF5 and NumPy files hold them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Finding
from grindsense.core.units import SECONDS
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request, left_out
from grindsense.readers.naming import belongs, split_unit, time_rank, words

Scope = tuple[str, ...]

_SETTING = re.compile(
    r"\b(?:(?P<rate>fs|sr|^rate(?=$| k?hz$)|sampl(?:e|ing) ?(?:rate|freq(?:uency)?)|abtast(?:rate|frequenz))"
    r"|dt|delta ?t|sampl(?:e|ing) ?(?:interval|period))\b"
)
_HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "sps": 1.0}


@dataclass(frozen=True, eq=False)
class Leaf:
    """A vector or a matrix. `array` may be lazy: it is indexed only for the columns that are needed.

    A value is `stored * scale + offset`, and a stored `fill` is missing. There is one unit, scale and offset, or one
    for each column.
    """

    path: Scope
    array: Any
    units: Sequence[str] = ()
    names: Sequence[str] = ()
    scale: Sequence[float] = ()
    offset: Sequence[float] = ()
    fill: Sequence[float] = ()

    @property
    def length(self) -> int:
        return int(max(self.array.shape))

    @property
    def width(self) -> int:
        return int(self.array.size) // self.length

    def unit(self, place: int) -> str:
        return self.units[place % len(self.units)] if len(self.units) in (1, self.width) else ""

    def column(self, place: int, rows: slice) -> Floats:
        stored = self._stored(place, rows)
        values = np.array(stored, dtype=np.float64)
        for fill in self.fill:
            values[values == (stored.dtype.type(fill) if stored.dtype.kind == "f" else fill)] = np.nan
        if self.scale:
            values *= self.scale[place % len(self.scale)]
        if self.offset:
            values += self.offset[place % len(self.offset)]
        return values

    def _stored(self, place: int, rows: slice) -> Any:
        if self.array.ndim == 1:
            return self.array[rows]
        return self.array[rows, place] if self.array.shape[0] == self.length else self.array[place, rows]


def is_numbers(array: Any) -> bool:
    return bool(array.dtype.kind in "biufc" and array.size > 1)


def groups_of(
    arrays: Sequence[Leaf], settings: Mapping[Scope, float], request: Request, findings: tuple[Finding, ...]
) -> list[ColumnGroup]:
    """The columns of each group and length. Groups that repeat the same channels are separate recordings."""
    odd = [leaf for leaf in arrays if leaf.array.dtype.kind == "c" or leaf.array.ndim > 2]
    leaves = [leaf for leaf in arrays if leaf not in odd]
    if not leaves:
        raise GrindsenseError(f"{request.path} holds no arrays of real numbers. Save each channel as a vector.")
    longest = max(leaf.length for leaf in leaves)
    short = [leaf for leaf in leaves if leaf.length <= min(64, longest / 20) or leaf.width > limits.CHANNELS]
    findings += left_out("Short arrays, taken for settings,", map(_title, short))
    findings += left_out("Complex or many-dimensional arrays", map(_title, odd))
    stated, unused = _stated_rates(settings, leaves)
    findings += left_out("Rates or steps that name no array", unused)
    groups: dict[Scope, list[Leaf]] = defaultdict(list)
    for leaf in leaves:
        if leaf not in short:
            groups[leaf.path[:-1]].append(leaf)
    contents = {frozenset(leaf.path[-1] for leaf in group) for group in groups.values()}
    # In Fx/data and Fy/data the groups are the channels; in run1/Fx and run2/Fx they are recordings.
    generic = any(names & {"data", "values", "Data", "Values", "signal"} for names in contents)
    apart = len(groups) > 1 and len(contents) == 1 and not generic
    chosen = request.sheets(("/".join(scope) for scope in groups), "group") if apart else None
    tables, samples = [], 0
    for scope, group in groups.items():
        if chosen is not None and "/".join(scope) not in chosen:
            continue
        prefix = "" if apart or len(groups) == 1 else "".join(f"{part}/" for part in scope)
        by_clock: dict[tuple[int, float | None], list[Leaf]] = defaultdict(list)
        for leaf in group:
            by_clock[leaf.length, _rate_hz(leaf, stated)].append(leaf)
        for (length, rate_hz), alike in by_clock.items():
            if rate_hz is None and not any(map(_is_time, alike)):
                alike += [leaf for leaf in leaves if leaf.length == length and _times(leaf, scope, groups)][:1]
            picks = [pick for leaf in alike for pick in _picks(leaf, prefix, request) if request.needs(*pick[2:])]
            samples += length * len(picks)
            limits.check(request.path, "samples", samples, limits.SAMPLES, "Ask for fewer channels.")
            read = request.gathered(partial(_rows, picks), length, len(picks))
            columns = [Column(name, values, unit) for values, (_, _, name, unit) in zip(read, picks, strict=True)]
            label = "/".join(scope) if apart else ""
            tables.append(ColumnGroup(columns, rate_hz, label=label, findings=findings))
    if not tables:
        raise GrindsenseError(f"{request.path} is past the limit of {limits.CHANNELS:,} channels. Export less.")
    return tables


def _rows(picks: Sequence[tuple[Leaf, int, str, str]], rows: slice) -> list[Floats]:
    return [leaf.column(place, rows) for leaf, place, _, _ in picks]


def _title(leaf: Leaf) -> str:
    return "/".join(leaf.path)


def _is_time(leaf: Leaf) -> bool:
    return leaf.width == 1 and time_rank(leaf.path[-1], leaf.unit(0)) > 0


def _times(leaf: Leaf, scope: Scope, groups: Mapping[Scope, list[Leaf]]) -> bool:
    """Whether a leaf elsewhere is this group's clock: it lies above the group, or alone in a group of its own."""
    home = leaf.path[:-1]
    return _is_time(leaf) and (scope[: len(home)] == home or len(groups.get(home, ())) == 1)


def _picks(leaf: Leaf, prefix: str, request: Request) -> list[tuple[Leaf, int, str, str]]:
    """Each column's place, name and unit."""
    title = leaf.path[-1] if _is_time(leaf) else prefix + leaf.path[-1]
    labels: Sequence[str] = [title] if leaf.width == 1 else [f"{title}_{place + 1}" for place in range(leaf.width)]
    if leaf.width > 1:
        labels = next(
            (given for given in (leaf.names, request.reading.columns or ()) if len(given) == leaf.width), labels
        )
    return [(leaf, place, name, unit or leaf.unit(place)) for place, (name, unit) in enumerate(map(split_unit, labels))]


def _stated_rates(
    settings: Mapping[Scope, float], leaves: Sequence[Leaf]
) -> tuple[dict[Scope, float | None], list[str]]:
    """The rate of each group or array (None where settings disagree), and the settings that are of none."""
    sure: dict[Scope, list[float]] = defaultdict(list)
    bare, unused = {}, []
    for path, value in settings.items():
        name = " ".join(
            words(
                re.sub(r"(?i)([km]?hz|(?<=[a-z])\d+)$", lambda end: f" {end[0].lower()}", path[-1].removesuffix(" 1/s"))
            )
        )
        if not (value > 0 and (match := _SETTING.search(name))):
            continue
        units, rest = _HERTZ if match["rate"] else SECONDS, (name[: match.start()] + name[match.end() :]).split()
        value *= next((units[word] for word in rest if word in units), 1.0)
        rate_hz, whose = value if match["rate"] else 1 / value, [w for w in rest if w not in (*units, *SECONDS, "in")]
        # A bare "rate" may be a feed rate, so any other name outweighs it.
        if match[0] == "rate":
            bare[path[:-1]] = rate_hz
            continue
        scopes = [leaf.path for leaf in leaves if belongs(_title(leaf), whose)] if whose else [path[:-1]]
        unused += [] if scopes else [path[-1]]
        for scope in scopes:
            sure[scope].insert(0 if match["rate"] else len(sure[scope]), rate_hz)
    agreed = {scope: rates[0] if max(rates) < 1.01 * min(rates) else None for scope, rates in sure.items()}
    return bare | agreed, unused


def _rate_hz(leaf: Leaf, stated: Mapping[Scope, float | None]) -> float | None:
    """The rate that the nearest settings state. Those of a sibling signal do not count."""
    for depth in range(len(leaf.path), -1, -1):
        if leaf.path[:depth] in stated:
            return stated[leaf.path[:depth]]
    described = {
        rate for scope, rate in stated.items() if re.search("conf|set|meta|info|param|head", scope[-1].lower())
    }
    return described.pop() if len(described) == 1 else None
