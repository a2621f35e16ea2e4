"""The front end of ready feature tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from grindsense.core.frozen import Frozen
from grindsense.core.index import Index
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import Sensor

_MOST_MISSING, _MOST_CORRUPT = 0.5, 0.1


def table_feature(column: str) -> str:
    """A bar in a feature's name starts a view of its history, so a column's own bar is replaced."""
    return column.replace("|", "¦")


class FeatureTable(Frozen):
    """Each sensor is a column. A corrupt cell counts as empty."""

    kind: Literal["table"] = "table"
    sensors: tuple[Sensor, ...]

    @property
    def channels(self) -> list[str]:
        return [sensor.name for sensor in self.sensors]

    def describe(self, index: Index, features: Sequence[str]) -> FeatureRows:
        by_feature = {table_feature(sensor.name): sensor for sensor in self.sensors}
        sensors = [by_feature[name] for name in features]
        x = np.empty((len(index.table), len(sensors)))
        for column, name in enumerate(index.distinct_columns([sensor.name for sensor in sensors])):
            x[:, column] = index.numbers(name)
        corrupt = (x < [sensor.low for sensor in sensors]) | (x > [sensor.high for sensor in sensors])
        x[corrupt] = np.nan
        bad = corrupt.sum(axis=1) > _MOST_CORRUPT * len(sensors)
        bad |= np.isnan(x).sum(axis=1) > _MOST_MISSING * len(sensors)
        no_time = np.full(len(x), np.nan)
        return replace(FeatureRows.of(features, x, no_time, no_time), bad=bad, fresh=np.ones(len(x), bool))
