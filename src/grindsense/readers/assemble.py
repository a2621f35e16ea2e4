"""From a reader's groups to recordings: every channel gets its clock, and a reset starts a new recording."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.recording import SAME_RATE, Channel, Finding, Reading, Recording
from grindsense.core.tiles import count, per_tile, taken, tilewise, where
from grindsense.readers import limits
from grindsense.readers.clock.column import judge, rank, spent, time_columns, unit_of
from grindsense.readers.clock.rate import Clock, clock_of, even_rate, rounded
from grindsense.readers.clock.runs import Run, runs_of
from grindsense.readers.columns import Column, ColumnGroup, Request, is_empty
from grindsense.readers.naming import belongs, distinct, qualifier, split_unit, time_rank
from grindsense.readers.tags import by_tag

_SHORT = re.compile(r"t[_\d]")
_REPEAT = re.compile(r"[_.]\d+$")


@dataclass(frozen=True)
class _Part:
    """One group's share of a recording. Its channels' times count from `start_s`."""

    channels: list[Channel]
    findings: list[Finding]
    start_s: float = 0.0


def assemble(groups: Sequence[ColumnGroup], request: Request, name: str) -> list[Recording]:
    groups = by_tag(groups, request, name)
    labels = list(dict.fromkeys(group.label for group in groups))
    limits.check(name, "channels", sum(len(group.columns) for group in groups), limits.CHANNELS)
    recordings = []
    for label in labels:
        owner = f"{name} [{label}]" if len(labels) > 1 else name
        pieces = [
            piece for group in groups if group.label == label for piece in _by_time_column(group, request.reading)
        ]
        # Corrupt stamps may overflow; what comes of them is judged afterwards.
        with np.errstate(all="ignore"):
            parts = [_parts(group, request, owner) for group in pieces]
        if len({len(runs) for runs in parts}) > 1:
            raise GrindsenseError(f"{owner}: some of its clocks start again and others do not. Export them apart.")
        limits.check(owner, "recordings", len(parts[0]), limits.RECORDINGS)
        for number, together in enumerate(zip(*parts, strict=True), 1):
            run = _joined(owner, together)
            recordings.append(replace(run, name=f"{owner} [part {number}]", part_of=owner) if parts[0][1:] else run)
    if request.channels is None and not any(recording.channels for recording in recordings):
        raise GrindsenseError(f"{name} holds no channel of numbers. Export it with a column for each channel.")
    return recordings


def only(recordings: Sequence[Recording], name: object) -> Recording:
    if len(recordings) == 1:
        return recordings[0]
    parts = listing((recording.name.removeprefix(f"{name} ") for recording in recordings), most=6)
    raise GrindsenseError(
        f"{name} holds {len(recordings)} recordings: {parts}. Choose a sheet or group with --sheet; "
        "where a logger or its clock started again, split the file."
    )


def _by_time_column(group: ColumnGroup, reading: Reading) -> Iterator[ColumnGroup]:
    """Where the same time column comes again, each one is the clock of the columns on its right."""
    columns = group.columns
    # pandas heads the second `time [s]` with `time [s].1`.
    pairs = [split_unit(_REPEAT.sub("", column.name)) for column in columns]
    first = columns[0].name if columns and time_rank(columns[0].name) >= 3 else None
    starts = [p for p, c in enumerate(columns) if first and first in (c.name, pairs[p][0])]
    if not first or len(starts) == 1 or starts[1] == 1:
        yield from _by_name(group, reading)
        return
    for start, stop in itertools.pairwise([*starts, len(columns)]):
        time = replace(
            columns[start], name=first, unit=columns[start].unit or pairs[start][1], is_time=columns[0].is_time
        )
        yield replace(group, columns=[time, *columns[start + 1 : stop]])


def _by_name(group: ColumnGroup, reading: Reading) -> Iterator[ColumnGroup]:
    """Of clocks at different rates, `time_acc` is that of the columns `acc`, or else of those up to the next clock."""
    named = [c for c in group.columns if rank(c, reading) > 1 or (_SHORT.match(c.name) and even_rate(c.values, 1.0))]
    clocks = time_columns(named, reading, None) if named[1:] and not reading.rate else []
    spans = {c: _span(c.values) * (unit_of(c, reading)[0] or np.nan) for c in clocks}
    main = min(clocks, key=lambda c: (rank(c, reading) < 4, bool(qualifier(c.name))), default=None)
    rest, findings, parts = list(group.columns), group.findings, []

    def following(clock: Column) -> list[Column]:
        return list(itertools.takewhile(lambda c: c not in clocks, rest[rest.index(clock) + 1 :]))

    for clock in clocks:
        # One that differs by a power of a thousand is the same clock in another unit.
        if main and abs((np.log10(spans[clock] / spans[main]) + 1.5) % 3 - 1.5) > math.log10(1 + SAME_RATE):
            whose = qualifier(clock.name)
            columns = [c for c in rest if whose and c not in clocks and belongs(c.name, whose)]
            if columns := columns or (following(clock) if following(main) and not reading.time else []):
                parts.append(replace(group, columns=[clock, *columns]))
            else:
                message = f'"{clock.name}" runs at another rate than "{main.name}", and was not used. See --time.'
                findings += (Finding("time", message),)
            rest = [column for column in rest if column not in (clock, *columns)]
    yield from (replace(group, columns=rest, findings=findings), *parts)


def _span(values: Floats) -> float:
    ends = list(per_tile(lambda part: (np.fmin.reduce(part), np.fmax.reduce(part)), values))
    return float(np.nanmax(ends) - np.nanmin(ends))


def _parts(group: ColumnGroup, request: Request, owner: str) -> list[_Part]:
    reading = request.reading
    stated = rounded(group.rate_hz) if group.rate_hz and 1e-9 < group.rate_hz <= 1e9 else None
    clocks = time_columns(group.columns, reading, stated)
    findings = list(group.findings)
    used = spent(clocks, reading)
    columns = [c for c in group.columns if c not in used and c.name and not c.is_date and request.wants(c.name)]
    empty = [c for c in columns if is_empty(c.values)]
    columns = [column for column in columns if column not in empty]
    if names := listing(column.name for column in empty if column.name not in ("Comment", "X_Value")):
        findings.append(Finding("empty", f"Columns with no values were skipped: {names}."))

    if reading.time and not any(rank(column, reading) == 4 for column in group.columns):
        if not (clocks or stated or reading.rate):
            raise no_such(owner, "time column", reading.time, group.names or [c.name for c in group.columns])
        findings.append(Finding("time", f'There is no column "{reading.time}", so --time was not used.'))
    unit_s = None
    if clocks and not reading.rate:
        unit_s, doubts = unit_of(clocks[0], reading)
        findings += doubts if unit_s or not stated else []
    elif not (stated or reading.rate) and columns:
        findings.append(_no_clock(group, request))
    if unit_s is not None:
        return _timed(group, clocks[0], unit_s, columns, findings, request, owner)

    length = len(group.columns[0].values) if group.columns else 0
    edges = sorted({0, *group.breaks, length}) if length else [0, 0]
    clock = Clock(reading.rate or stated)
    return [
        _Part(
            [_channel(c, c.values[start:stop], clock) for c in columns], findings, 0 if reading.rate else group.start_s
        )
        for start, stop in itertools.pairwise(edges)
    ]


def _no_clock(group: ColumnGroup, request: Request) -> Finding:
    stuck = next((column.name for column in group.columns if rank(column, request.reading) >= 3), None)
    cause = f'"{stuck}" does not run like a clock' if stuck else "There is no time column"
    return Finding("rate", f"{cause} and no rate is stated. Give --rate HZ, or name the time column with --time.")


def _timed(
    group: ColumnGroup,
    time: Column,
    unit_s: float,
    columns: list[Column],
    found: list[Finding],
    request: Request,
    owner: str,
) -> list[_Part]:
    rate_hz = even_rate(time.values, unit_s)
    runs = [Run(slice(None), time.values)] if rate_hz else runs_of(time.values, group.breaks, time.is_date, owner)
    parts = []
    for run in runs:
        clock = Clock(rate_hz) if rate_hz else clock_of(run.times, unit_s)
        findings = [*found, *run.findings, *clock.findings]
        if clock.rate_hz is None:
            findings.append(Finding("rate", "There are too few time stamps to give a rate. Give --rate HZ."))
        else:
            usable, doubts = judge(time.name, unit_s, clock.rate_hz, len(run.times), request.reading)
            clock = clock if usable else Clock(None)
            findings += doubts
        channels = [_channel(column, taken(column.values, run.rows), clock) for column in columns]
        parts.append(_Part(channels, findings, float(run.times[0]) * unit_s))
    return parts


def _channel(column: Column, values: Floats, clock: Clock) -> Channel:
    """A column that fills at most every other row is a slower channel, with its own clock."""
    if not math.isfinite(sum(per_tile(np.sum, values))):
        rows = where(np.isfinite, values) if count(np.isfinite, values) <= 0.6 * len(values) else np.arange(0)
        apart = count(lambda row, before: row - before >= 2, rows[1:], rows[:-1])
        if (rate_hz := clock.rate_hz) and len(rows) >= 3 and apart / (len(rows) - 1) >= 0.9:
            times = tilewise(lambda part: part / rate_hz, rows) if clock.stamps is None else taken(clock.stamps, rows)
            slow = clock_of(times, 1.0)
            if slow.rate_hz:
                channel = Channel(column.name, taken(values, rows), slow.rate_hz, column.unit, slow.stamps)
                return _delayed(channel, float(times[0]), {})
        if count(np.isinf, values):
            values = tilewise(lambda part: np.where(np.isinf(part), np.nan, part), values)
    return Channel(column.name, values, clock.rate_hz, column.unit, clock.stamps)


def _delayed(channel: Channel, delay_s: float, shared: dict[object, Floats]) -> Channel:
    if channel.rate_hz is None or not delay_s * channel.rate_hz > 1e-3:
        return channel
    key = (id(channel.stamps), channel.rate_hz, len(channel.values), delay_s)
    if key not in shared:
        shared[key] = tilewise(lambda times: times + delay_s, channel.times)
    return replace(channel, stamps=shared[key])


def _joined(name: str, parts: Sequence[_Part]) -> Recording:
    timed = [part for part in parts if any(channel.rate_hz for channel in part.channels)]
    origin_s = min((part.start_s for part in timed), default=0.0)
    shared: dict[object, Floats] = {}
    channels = [_delayed(channel, part.start_s - origin_s, shared) for part in parts for channel in part.channels]
    names = distinct(channel.name for channel in channels)
    named = (c if c.name == free else replace(c, name=free) for c, free in zip(channels, names, strict=True))
    return Recording(name, tuple(named), tuple(dict.fromkeys(f for part in parts for f in part.findings)))
