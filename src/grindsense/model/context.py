"""What an index knows about a row beside its signals: process settings, and the tool's age."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.frozen import Frozen
from grindsense.core.index import Index
from grindsense.core.names import find, find_column, folded, refuse_other_unit
from grindsense.frontends.rows import AGE, LIFE, NOTHING, FeatureRows

AGE_COLUMN, STEP_COLUMN = "tool:age", "tool:age_per_pass"
MEASURED = "measured"
_PRIOR_STEPS = 4


class Setting(Frozen):
    """A number, or one of some `levels`, each of which becomes a column of zeros and ones."""

    name: str
    levels: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [f"setting:{self.name}={level}" for level in self.levels] or [f"setting:{self.name}"]

    def values(self, index: Index) -> Floats:
        if not self.levels:
            return _filled_numbers(index, self.name)[:, None]
        labels = filled_labels(index, self.name)
        for label in dict.fromkeys(labels):
            if find(label, self.levels) is None:
                raise GrindsenseError(
                    f'{index.name}: the model knows no {self.name} "{label}", only {listing(self.levels)}. '
                    "Correct it, or train with it."
                )
        return np.equal.outer([folded(label) for label in labels], [folded(v) for v in self.levels]).astype(float)


class Clock(Frozen):
    """How a tool's age follows from the `order` column, or from counting passes.

    Where `order` starts near zero for every tool, it `is_age`, and a first pass after `fresh_until` is not a fresh
    tool's. Otherwise age counts from a life's first pass.
    """

    step: float = 1.0
    is_age: bool = False
    fresh_until: float = 0.0
    counts_passes: bool = False

    def ages(self, first_age: float, passes: Ints, since: Floats) -> Floats:
        """Each pass's age and the life's mean step so far. Where the order `since` its start is NaN, passes count.

        The first few steps say little about the rest, so the usual step counts as a few more.
        """
        since = np.where(np.isnan(since), self.step * passes, since)
        return np.column_stack([first_age + since, self.step + (since - self.step * passes) / (passes + _PRIOR_STEPS)])

    def start(self, order: float | None, is_fresh: bool) -> tuple[float, int]:
        """The age at the first pass that is seen of a life, and what is known of that life."""
        if self.is_age and order is not None:
            return order, LIFE if order <= self.fresh_until else AGE
        return (self.step, LIFE) if is_fresh else (np.nan, NOTHING)


class Context(Frozen):
    """Without `has_lives`, training had no tools to follow, and each row stands alone."""

    has_lives: bool = False
    group: str | None = None
    order: str | None = None
    settings: tuple[Setting, ...] = ()
    clock: Clock | None = None

    @property
    def setting_columns(self) -> list[str]:
        return [column for setting in self.settings for column in setting.columns]

    @property
    def columns(self) -> list[str]:
        return self.setting_columns + ([AGE_COLUMN, STEP_COLUMN] if self.clock else [])

    def with_settings(self, rows: FeatureRows, index: Index, origin: Ints) -> FeatureRows:
        """`origin` is each row's row in the index."""
        if self.order:
            # The order may be left out, and one in another unit must not pass for that.
            refuse_other_unit(self.order, index.table.columns, index.name)
        return rows.with_columns(self.setting_columns, self.setting_values(index)[origin]) if self.settings else rows

    def setting_values(self, index: Index) -> Floats:
        required(index, *(setting.name for setting in self.settings))
        return np.hstack([np.empty((len(index.table), 0)), *(setting.values(index) for setting in self.settings)])

    def order_of(self, index: Index) -> Floats:
        """Dates count in seconds."""
        required(index, str(self.order))
        return _filled_numbers(_with_dates(index, str(self.order)), str(self.order))

    def given(self, index: Index, values: Mapping[str, object], measured: Iterable[str] = ()) -> Index:
        """The index with `--set COL=VALUE` in it. The order, `dressed` and the `measured` are its first row's."""
        measured = list(measured)
        known = [*filter(None, [self.group, self.order]), *(setting.name for setting in self.settings), "dressed"]
        known += measured
        table = index.table
        for key, value in values.items():
            name = find_column(key, known)
            if name is None:
                for column in known:
                    refuse_other_unit(column, [key], "--set")
                raise no_such("the model", "column to set named", key, known)
            self._check(name, str(value), is_measured=name in measured)
            cells: list[object] = [str(value)] * len(table)
            if name == "dressed":
                cells[1:] = ["false"] * (len(table) - 1)
            elif name in measured:
                present = find_column(name, table.columns)
                cells[1:] = table[present].cast(str)[1:] if present else [None] * (len(table) - 1)
            elif name == self.order:
                first = self.order_of(Index("--set", index.folder, pl.DataFrame({name: cells[:1]})))[0]
                cells = list(first + (self.clock.step if self.clock else 1) * np.arange(len(table)))
            table = table.with_columns(pl.Series(find_column(name, table.columns) or name, cells))
        return replace(index, table=table)

    def given_alone(self, values: Mapping[str, object], measured: Iterable[str] = ()) -> Index:
        """An index of one row that holds only `--set COL=VALUE`, beside an empty `file`."""
        return self.given(Index("the input", Path(), pl.DataFrame({"file": [""]})), values, measured)

    def _check(self, name: str, value: str, *, is_measured: bool) -> None:
        """An index's own message would speak of a line and a cell."""
        alone = Index("--set", Path(), pl.DataFrame({name: [value]}))
        try:
            if name == "dressed":
                alone.flags(name)
            elif name == self.order:
                self.order_of(alone)
            elif is_measured or any(setting.name == name and not setting.levels for setting in self.settings):
                _filled_numbers(alone, name)
        except GrindsenseError:
            wanted = "true or false" if name == "dressed" else "a number, such as 0.25"
            raise GrindsenseError(f'--set {name} takes {wanted}, not "{value}".') from None


def dressed_rows(index: Index) -> Bools:
    return index.flags("dressed") if "dressed" in index.table.columns else np.zeros(len(index.table), bool)


def filled_labels(index: Index, column: str) -> list[str]:
    labels = index.labels(column)
    if None in labels:
        raise _unfilled(index, labels.index(None), column)
    return [str(label) for label in labels]


def _unfilled(index: Index, row: int, column: str) -> GrindsenseError:
    return GrindsenseError(f'{index.name}, line {index.line(row)}: fill in "{column}".')


def _filled_numbers(index: Index, column: str) -> Floats:
    numbers = index.numbers(column)
    if (empty := ~np.isfinite(numbers)).any():
        raise _unfilled(index, int(empty.argmax()), column)
    return numbers


def _with_dates(index: Index, column: str) -> Index:
    """Only ISO dates are read, since 01/02/2020 may be either of two days. Other text stays, and is refused later."""
    cells = index.table[index.column(column)]
    if cells.dtype != pl.String or not cells.str.contains(r"^\d{4}-\d\d-\d\d").all():
        return index
    try:
        dates = cells.str.to_datetime(time_zone="UTC")
    except pl.exceptions.PolarsError:
        return index
    return replace(index, table=index.table.with_columns(dates))


def required(index: Index, *columns: str) -> None:
    if missing := [name for name in columns if find_column(name, index.table.columns) is None]:
        for name in missing:
            refuse_other_unit(name, index.table.columns, index.name)
        names = ", ".join(f'"{name}"' for name in missing)
        words = " ".join(f'--set "{name}=VALUE"' if " " in name else f"--set {name}=VALUE" for name in missing)
        raise GrindsenseError(f"{index.name}: the model needs {names}. Give each as a column, or {words}.")
    index.distinct_columns(columns)
