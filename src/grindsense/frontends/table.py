"""The front end of ready feature tables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from grindsense.core.index import Index
from grindsense.frontends.base import BaseFrontEnd
from grindsense.frontends.causes import Cause
from grindsense.frontends.conditioning import Signal
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import Sensor

_MOST_MISSING, _MOST_CORRUPT = 0.5, 0.1


def table_feature(column: str) -> str:
    """A bar in a feature's name starts a view of its history, so a column's own bar is replaced."""
    return column.replace("|", "¦")


class FeatureTable(BaseFrontEnd):
    """Each sensor is a column. A corrupt cell counts as empty."""

    kind: Literal["table"] = "table"
    sensors: tuple[Sensor, ...]

    has_empty_cells: ClassVar[bool] = True

    @property
    def signals(self) -> tuple[Signal, ...]:
        return ()

    @property
    def channels(self) -> list[str]:
        return [sensor.name for sensor in self.sensors]

    def channel_of(self, feature: str) -> str:
        return self._by_feature[feature].name

    def is_spread(self, feature: str) -> bool:
        return False

    @cached_property
    def _by_feature(self) -> dict[str, Sensor]:
        return {table_feature(sensor.name): sensor for sensor in self.sensors}

    def describe(self, index: Index, features: Sequence[str]) -> FeatureRows:
        sensors = [self._by_feature[name] for name in features]
        x = np.empty((len(index.table), len(sensors)))
        for column, name in enumerate(index.distinct_columns([sensor.name for sensor in sensors])):
            x[:, column] = index.numbers(name)
        corrupt = (x < [sensor.low for sensor in sensors]) | (x > [sensor.high for sensor in sensors])
        x[corrupt] = np.nan
        no_time = np.full(len(x), np.nan)
        rows = replace(FeatureRows.of(features, x, no_time, no_time), fresh=np.ones(len(x), bool))
        for cause, cells, most in (
            (Cause.CORRUPT, corrupt, _MOST_CORRUPT),
            (Cause.MISSING, np.isnan(x), _MOST_MISSING),
        ):
            if cells.any():
                channels = np.array([self.channels.index(sensor.name) for sensor in sensors])
                rows = rows.refusing(cells.sum(axis=1) > most * len(sensors), cause, channels[cells.argmax(axis=1)])
        return rows
