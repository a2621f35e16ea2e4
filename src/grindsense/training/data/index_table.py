"""The features of every recording in an index, with their labels and groups, for use outside grindsense."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task
from grindsense.training.data.build import build_examples
from grindsense.training.data.dataset import load_dataset
from grindsense.training.data.feature_table import as_table

_NO_TARGET = "(no target)"


def describe_index(study: Study, bank: str, index: Index, wanted: Sequence[str]) -> pl.DataFrame:
    """The windows that training would cut, with their labels.

    `wanted` names columns of the index, or channels to take each window's median of. Without any, every column comes.
    """
    files = (*index.file_columns, "reference", "start_s", "end_s")
    labels = [name for name in index.table.columns if name not in files]
    channels = [name for name in study.target if name in wanted and not find_column(name, labels)]
    if wanted:
        labels = list(dict.fromkeys(index.column(name) for name in wanted if name not in channels))
    task = Task(name="features", title="", labels="signal" if channels else "number", loss="squared", presets={})
    numbered = replace(index, table=index.table.with_columns(pl.lit(0).alias(_NO_TARGET)))
    examples = build_examples(load_dataset(study.but(target=channels or _NO_TARGET), task, Preset(bank=bank), numbered))
    table, origin = as_table(examples.rows), examples.labels.origin
    columns = [pl.Series(name, index.labels(name)) if index.written.get(name) else index.table[name] for name in labels]
    known = [cells.gather(origin) for cells in columns]
    if channels:
        known += [
            pl.Series(name, y, nan_to_null=True) for name, y in zip(examples.targets, examples.labels.y.T, strict=True)
        ]
    first = pl.Series("file", examples.labels.file.tolist(), pl.String)
    return pl.DataFrame([first, *table[:, :2], *known, *table[:, 2:]])
