"""A feature-table model on a stream: a row in, an estimate out."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.frontends.table import FeatureTable
from grindsense.model.measurements import with_measurements
from grindsense.model.model import Model
from grindsense.monitor.stream import OWNER, Stream, names_in
from grindsense.monitor.stream_lives import Lives
from grindsense.readers.memory import as_frame


class RowStream(Stream):
    """Each tool's rows come in their order. They may hold the group, the order, the settings, `dressed` and `measured`.

    `values` stands in for any of these; its order, `dressed` and `measured` are those of the first row.
    """

    lives: Lives

    def __init__(self, model: Model, values: Mapping[str, object], limit: float | None) -> None:
        super().__init__(model)
        first = model.context.given_alone(values, model.measurement_headings.values())
        self._first = first.table.drop("file", *model.measurement_headings.values(), strict=False)
        self.lives = Lives(model, first, limit, follows=model.context.has_lives)

    def push(self, samples: Any, times: Any = None) -> pl.DataFrame:
        """An estimate for each row of an array [rows, channels], a frame or a dict. Rows take no `times`."""
        model, context = self.model, self.model.context
        if times is not None:
            raise GrindsenseError("this model was trained on a feature table, so its rows take no times.")
        index = self._index(samples)
        count, columns = len(index.table), index.table.columns
        if not count:
            return self.finish()
        rows = context.with_settings(
            cast(FeatureTable, model.front).describe(index, model.features), index, np.arange(count)
        )
        rows = with_measurements(model, rows, index, np.arange(count))

        def has(name: str | None) -> bool:
            return name is not None and find_column(name, columns) is not None

        order = np.array(context.order_of(index)) if has(context.order) else np.full(count, np.nan)
        dressed = index.flags("dressed") if has("dressed") else np.zeros(count, bool)
        tools = index.labels(str(context.group)) if context.has_lives and has(context.group) else [None] * count
        starts_fresh = context.has_lives and not has("dressed") and "dressed" not in self._first.columns
        frames = []
        for tool, run in groupby(range(count), tools.__getitem__):
            places = np.array(list(run))
            frames.append(
                self.lives.estimate(
                    rows[places], order[places], dressed[places], tool=tool or "", starts_fresh=starts_fresh
                )
            )
        return pl.concat(frames)

    def finish(self) -> pl.DataFrame:
        return self.lives.nothing.clone()

    def _index(self, samples: Any) -> Index:
        if isinstance(samples, Mapping):
            samples = {name: [cells] if np.ndim(cells) == 0 else cells for name, cells in samples.items()}
        if names_in(samples) is None:
            table = pl.DataFrame(dict(zip(self.channels, self._array(samples).T, strict=True)))
        else:
            table = as_frame(samples, OWNER)
        constant = (cells for cells in self._first if cells.name not in (self.model.context.order, "dressed"))
        table = table.with_columns(pl.lit(c[0]).alias(find_column(c.name, table.columns) or c.name) for c in constant)
        return Index(OWNER, Path(), table)
