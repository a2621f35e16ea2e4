"""Putting a pre-training index after the study's, so that both are read and described alike."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.recipe.study import Study
from grindsense.tasks.task import Task


def with_pretraining(study: Study, task: Task, index: Index, pretraining: Index) -> Index:
    """One index of both. The pretraining rows get separate groups, and paths that hold from the first's folder."""
    if pretraining.is_table != index.is_table:
        raise GrindsenseError(f"{pretraining.name} and {index.name} must both list files, or both be feature tables.")
    targets = study.target if task.labels != "signal" or index.is_table else ()
    for name in (*targets, *study.settings, *filter(None, [study.order, study.per])):
        pretraining.column(name)
    labelled = [*filter(None, [study.group, study.per]), *(study.target if task.classifies else ())]
    index, pretraining = _as_labels(index, labelled), _as_labels(pretraining, labelled)
    spelled = {find_column(name, pretraining.table.columns): name for name in index.table.columns}
    table = pretraining.table.rename(lambda name: name if name in index.table.columns else spelled.get(name, name))
    if shared := _recordings(index) & _recordings(pretraining):
        raise GrindsenseError(
            f"{pretraining.name} and {index.name} both list {min(shared).name}, so it could not be held out. "
            "Keep it in one of them."
        )
    for column in {*pretraining.file_columns, "reference"} & set(table.columns):
        paths = [pretraining.path(row, column) for row in range(len(table))]
        table = table.with_columns(pl.Series(column, [path and str(path.resolve()) for path in paths]))
    if study.group:
        group_name = pl.col(study.group) if study.group in table.columns else pl.lit("")
        table = table.with_columns(("pre-training " + group_name).alias(study.group))
    tables = [index.table, table]
    if study.group and any("dressed" in one.columns for one in tables):
        tables = [_with_dressed(one, study.group, study.order) for one in tables]
    lines = [one.line(row) for one in (index, pretraining) for row in range(len(one.table))]
    both = pl.concat(tables, how="diagonal_relaxed")
    return replace(index, name=f"{index.name} or {pretraining.name}", table=both, lines=tuple(lines))


def _as_labels(index: Index, names: Sequence[str]) -> Index:
    """With these columns as text, so that 1.1 and 1.10 stay apart when tables are joined."""
    found = filter(None, (find_column(name, index.table.columns) for name in names))
    columns = [pl.Series(name, index.labels(name), pl.String) for name in dict.fromkeys(found)]
    return replace(index, table=index.table.with_columns(columns))


def _with_dressed(table: pl.DataFrame, group: str, order: str | None) -> pl.DataFrame:
    """Without the column, each tool's first row is its first pass. That must hold beside an index that has it."""
    if "dressed" in table.columns:
        return table
    place = pl.col(order).rank("ordinal") if order else pl.int_range(1, pl.len() + 1)
    return table.with_columns(dressed=(place == 1).over(group))


def _recordings(index: Index) -> set[Path]:
    return {path.resolve() for row in range(len(index.table)) if (path := index.path(row, "file"))}
