"""Training's half of a ready feature table: which columns are inputs, and what is plausible in each."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand, find_column
from grindsense.embedded import footprint
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.frontends.table import FeatureTable, table_feature
from grindsense.model.context import MEASURED
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples, Labels
from grindsense.training.data.inputs import corrupt
from grindsense.training.data.notes import Note
from grindsense.training.data.outline import is_copy, is_flat
from grindsense.training.data.trainer import EXCERPT_ROWS, Trainer

_PLAUSIBLE_RANGES = 1000
_ROW_NUMBER_NAME = re.compile(r"(?i)column_1|unnamed: \d+(\.\d+)?|level_0|index|id|row|no\.?|nr\.?|#")


class TableTrainer(Trainer[FeatureTable]):
    reads = "a feature table"
    rows_follow_on = False

    @classmethod
    def learned(cls, dataset: Dataset) -> tuple[Self, list[Note]]:
        sensors, notes = _choose_columns(dataset)
        return cls(FeatureTable(sensors=sensors)), notes

    def examples(self, dataset: Dataset) -> Examples:
        front, index = self.front, dataset.index
        rows = front.describe(index, [table_feature(name) for name in front.channels])
        notes = [
            Note(
                "left out",
                "bad-data",
                f"line {index.line(row)}",
                f"{rows[row : row + 1].commonest_reason(front.channels)}.",
            )
            for row in np.flatnonzero(rows.bad).tolist()
        ]
        return Examples.of(dataset, front, rows, Labels.of(np.arange(len(rows)), index.name, dataset.y), notes)

    def relearned(self, dataset: Dataset, kept: Bools) -> FeatureTable:
        return FeatureTable(
            sensors=tuple(_column_sensor(name, dataset.numbers(name)[kept]) for name in self.front.channels)
        )

    def gives_same_rows(self, dataset: Dataset, other: FeatureTable) -> bool:
        return all(
            np.array_equal(corrupt(dataset.numbers(one.name), one), corrupt(dataset.numbers(one.name), two))
            for one, two in zip(self.front.sensors, other.sensors, strict=True)
        )

    def excerpt(self, examples: Examples, usable: Ints, first: int) -> list[Floats]:
        return [examples.rows[usable[:EXCERPT_ROWS]].columns([table_feature(name) for name in self.front.channels])]

    def levels(self, features: Sequence[str]) -> list[str]:
        return list(features)

    def sensors_behind(self, features: Sequence[str]) -> dict[str, set[str]]:
        named = {table_feature(name): {name} for name in self.front.channels}
        return {feature: named.get(feature, set()) for feature in features}

    def input_bytes(self) -> int:
        return footprint.CELL + footprint.BOUND + max(footprint.name_bytes([name]) for name in self.front.channels)


def _choose_columns(dataset: Dataset) -> tuple[tuple[Sensor, ...], list[Note]]:
    study, index = dataset.study, dataset.index
    roles = {*study.target, study.group, study.order, study.per, *study.settings, "dressed", "start_s", "end_s"}
    if dataset.task.has_lives:
        names = [MEASURED, *(f"{MEASURED}_{target}" for target in dataset.targets)]
        roles |= {find_column(name, index.table.columns) for name in names}
    named = expand(study.inputs, index.table.columns, owner=index.name, kind="column")
    kept: dict[bytes, Sensor] = {}
    notes = []
    for name in (name for name in named or index.table.columns if name not in roles):
        if name not in study.inputs and not _is_numeric(index, name):
            notes.append(Note("left out", "text", name, "it does not hold numbers."))
            continue
        values = dataset.numbers(name)
        reason = _fault(values, name, dataset)
        if reason is None and (twin := kept.get(values.tobytes())):
            reason = "duplicate", f'it repeats "{twin.name}".'
        if reason:
            notes.append(Note("left out", reason[0], name, reason[1]))
            continue
        kept[values.tobytes()] = _column_sensor(name, values)
    if not kept:
        raise GrindsenseError(
            f'{index.name} has no "file" column and no numeric column to learn from. Add one of the two.'
        )
    return tuple(kept.values()), notes


def _column_sensor(name: str, values: Floats) -> Sensor:
    ranked = np.sort(values[np.abs(values) < LARGEST])
    low, typical, high = (ranked[round(share * (len(ranked) - 1))] if len(ranked) else 0 for share in (0.02, 0.5, 0.98))
    reach = _PLAUSIBLE_RANGES * max(high - low, abs(typical)) if high > low else LARGEST
    return Sensor(name=name, low=low - reach, high=high + reach, typical=typical)


def _is_numeric(index: Index, name: str) -> bool:
    """A column of numbers with a typing error in it is still one, so that the error gets reported."""
    cells = index.table[name].drop_nulls()
    return not cells.dtype.is_temporal() and 2 * cells.cast(float, strict=False).null_count() <= len(cells)


def _fault(values: Floats, name: str, dataset: Dataset) -> tuple[str, str] | None:
    study = dataset.study
    if is_flat(values[np.abs(values) < LARGEST]):
        return "dead", "it is constant."
    for target, labels in zip(study.target, dataset.y.T, strict=True):
        if _gives_away(values, labels, dataset.task.classifies):
            return "label", f'it is the target "{target}" in another form.'
    if name not in study.inputs and _numbers_the_rows(values, name):
        return "counter", "it only numbers the rows. If it is a measurement, name it in --inputs."
    return None


def _numbers_the_rows(values: Floats, name: str) -> bool:
    """Saved row numbers tell the label of a sorted table, also after it was filtered or shuffled."""
    if not (values == np.round(values)).all():
        return False
    steps = np.diff(values)
    is_named = _ROW_NUMBER_NAME.fullmatch(name) is not None and len(np.unique(values)) == len(values)
    return bool(is_named or (steps == 1).mean() > 0.8 or (steps > 0).all() or (steps < 0).all())


def _gives_away(values: Floats, labels: Floats, classifies: bool) -> bool:
    both = np.isfinite(values) & np.isfinite(labels)
    values, labels = values[both], labels[both]
    if classifies:
        distinct = [len(np.unique(one, axis=0)) for one in (values, labels, np.column_stack([values, labels]))]
        return len(set(distinct)) == 1 and len(values) >= 4 * distinct[0] > 4
    ranks = [np.unique(one, return_inverse=True)[1].astype(float) for one in (values, labels)]
    return is_copy(values, labels, 1e-6) or (len(values) > 30 and is_copy(ranks[0], ranks[1], 1e-9))
