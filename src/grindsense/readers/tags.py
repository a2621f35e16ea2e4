"""Tables in which sensors take turns, and a tag says whose each row is: `ACC,t,x,y,z`, then `GYR,t,x,y,z`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Protocol

from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.recording import Finding
from grindsense.readers import limits
from grindsense.readers.cells import Kind
from grindsense.readers.clock.column import rank, spent, time_columns
from grindsense.readers.headings import Headings
from grindsense.readers.table import Column, Request, Table
from grindsense.readers.tag_or_label import Verdict, may_follow_each_other, overlap, verdict_on
from grindsense.readers.turns import FEWEST_ROWS, Excerpt

START_ROWS, LATER_ROWS, SPREAD_ROWS = 1000, 250, 4000
STRETCHES = 16


class Rows(Protocol):
    """The rows of a table in any container."""

    @property
    def headings(self) -> Headings: ...

    def table(self, request: Request) -> Table: ...

    def start(self) -> Excerpt:
        """The first `START_ROWS`."""

    def later(self) -> Sequence[Excerpt]:
        """`LATER_ROWS` from each of about `STRETCHES` places up to the end, once `table` has been through them."""

    def spread(self) -> Excerpt:
        """About `SPREAD_ROWS` from all over."""

    def by_tag(self, place: int) -> Mapping[str, tuple[int, Callable[[], "Rows"]]]:
        """The number of rows with each tag in this column, and those rows, as if the table held no others."""


def tables_of(rows: Rows, request: Request) -> list[Table]:
    """The table, or one for each tag. Where no column may hold tags, no row is looked at twice."""
    headings = rows.headings
    if not headings.suspects:
        return [rows.table(request)]
    start = rows.start()
    verdict, place = _strongest([start], headings)
    if verdict is Verdict.TAGS:
        return _split(rows, place, request)
    table, later = rows.table(request), rows.later()
    later = later[-1:] if headings.are_all_labels else later
    verdict, place = max((verdict, place), _strongest(later, headings), key=itemgetter(0))
    if verdict is Verdict.TAGS:
        return _split(rows, place, request)
    for own in headings.suspects:
        if may_follow_each_other(start, later[-1], headings, own) and overlap(rows.spread(), headings, own):
            return _split(rows, own, request)
    if verdict is Verdict.OPEN:
        raise _undecided(headings, place, request.path)
    if verdict is Verdict.UNSHOWN:
        message = (
            f"The rows were read as one sensor's, though {_called(headings, place)} changes every few rows. "
            f"If it tells sensors apart, give {headings.remedy(place, 'sensor')}."
        )
        table = replace(table, findings=(*table.findings, Finding("tags", message)))
    return [table]


def refuse_tags(excerpt: Excerpt, headings: Headings, owner: object) -> None:
    """For a live stream."""
    verdict, place = _strongest([excerpt], headings)
    if verdict >= Verdict.OPEN:
        raise GrindsenseError(
            f"{owner} seems to send its sensors in turns, on tagged rows, which are read from a file but not live. "
            f"Send all channels on one row; if {_called(headings, place)} is a label, "
            f"give {headings.remedy(place, 'label')}."
        )


def _strongest(excerpts: Sequence[Excerpt], headings: Headings) -> tuple[Verdict, int]:
    """The first of the columns that are most like tags."""
    verdicts = ((verdict_on(own, headings, place), place) for place in headings.suspects for own in excerpts)
    return max(verdicts, key=itemgetter(0), default=(Verdict.LABELS, 0))


def _undecided(headings: Headings, place: int, owner: object) -> GrindsenseError:
    return GrindsenseError(
        f"{owner}: {_called(headings, place)} changes every few rows, and the values change with it. "
        f"If it tells sensors apart, give {headings.remedy(place, 'sensor')}; "
        f"if it is a label, {headings.remedy(place, 'label')}."
    )


def _called(headings: Headings, place: int) -> str:
    return f'column "{headings.names[place]}"' if headings.names[place] else f"column {place + 1}"


def _split(rows: Rows, place: int, request: Request) -> list[Table]:
    """Channels are named after their tag. A tag's rows may be split again, as by node and then by sensor."""
    heading, groups = rows.headings.names[place], rows.by_tag(place)
    tagged = {tag: own for tag, (count, own) in groups.items() if tag and count >= FEWEST_ROWS}
    limits.check(request.path, "row tags", len(tagged), limits.TAGS, "Save each sensor in a file of its own.")
    findings = [Finding("tags", f"The rows are tagged {listing(tagged)}. Each tag has its own channels.")]
    if rare := listing(tag for tag in groups if tag and tag not in tagged):
        findings.append(Finding("dropped", f"Lines whose tag is too rare for a channel were left out: {rare}."))
    if "" in groups:
        findings.append(Finding("dropped", f"{groups[''][0]} row(s) with no tag were left out."))
    tables = []
    for tag, own in tagged.items():
        prefix = f"{heading}_{tag}" if rows.headings.kinds[place] is Kind.NUMBER else tag
        part = own()
        unit = _stated_unit(part)
        for table in tables_of(part, replace(request, channels=None)):
            clocks = spent(time_columns(table.columns, request.reading, None), request.reading)
            columns = [
                c if c in clocks or rank(c, request.reading) > 1 else _tagged(c, prefix, unit)
                for c in table.columns
                if c.name not in (heading, "")
            ]
            tables.append(replace(table, columns=columns, rate_hz=None, findings=(*findings, *table.findings)))
    return tables


def _tagged(column: Column, prefix: str, unit: str) -> Column:
    return replace(column, name=f"{prefix}_{column.name.lstrip('_')}", unit=column.unit or unit)


def _stated_unit(rows: Rows) -> str:
    """A long table may give each tag's unit in a column."""
    units = {cell for place in rows.headings.of_units for cell in rows.start()(place)}
    return units.pop() if len(units) == 1 else ""
