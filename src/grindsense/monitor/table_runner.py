"""Running a model on feature tables."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import polars as pl

from grindsense.frontends.table import FeatureTable
from grindsense.model.model import Model
from grindsense.monitor.estimates import Runner
from grindsense.monitor.stream_rows import RowStream


class TableRunner(Runner):
    @staticmethod
    def stream(
        model: Model, values: Mapping[str, object], *, rate_hz: float | None, limit: float | None, detect: bool | None
    ) -> RowStream:
        return RowStream(model, values, limit)

    def estimates(self) -> pl.DataFrame:
        """For the job's index, which is the table."""
        model, table = self.job.model, self.job.index
        rows = cast(FeatureTable, model.front).describe(table, model.features)
        frame = self.job.estimates_along_lives(rows, np.arange(len(rows)))
        return frame.select(pl.lit(table.name).alias("file"), pl.all())
