"""Examples from a ready feature table."""

import re

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.frontends.table import FeatureTable, table_feature
from grindsense.recipe.study import Study
from grindsense.tasks.registry import task_of
from grindsense.training.data.examples import Described, Facts
from grindsense.training.data.inputs import is_copy, is_flat
from grindsense.training.data.notes import Note

_PLAUSIBLE_RANGES = 1000
_ROW_NUMBER_NAME = re.compile(r"(?i)column_1|unnamed: \d+(\.\d+)?|level_0|index|id|row|no\.?|nr\.?|#")


def table_front(study: Study, index: Index, y: Floats) -> tuple[FeatureTable, list[Note]]:
    roles = {*study.target, study.group, study.order, study.per, *study.settings, "dressed", "start_s", "end_s"}
    named = expand(study.inputs, index.table.columns, owner=index.name, kind="column")
    kept: dict[bytes, Sensor] = {}
    notes = []
    for name in (name for name in named or index.table.columns if name not in roles):
        if name not in study.inputs and not _is_numeric(index, name):
            notes.append(Note("left out", "text", name, "it does not hold numbers."))
            continue
        values = index.numbers(name)
        reason = _fault(values, name, study, y)
        if reason is None and (twin := kept.get(values.tobytes())):
            reason = "duplicate", f'it repeats "{twin.name}".'
        if reason:
            notes.append(Note("left out", reason[0], name, reason[1]))
            continue
        kept[values.tobytes()] = column_sensor(name, values)
    if not kept:
        raise GrindsenseError(
            f'{index.name} has no "file" column and no numeric column to learn from. Add one of the two.'
        )
    return FeatureTable(sensors=tuple(kept.values())), notes


def column_sensor(name: str, values: Floats) -> Sensor:
    ranked = np.sort(values[np.abs(values) < LARGEST])
    low, typical, high = (ranked[round(share * (len(ranked) - 1))] if len(ranked) else 0 for share in (0.02, 0.5, 0.98))
    reach = _PLAUSIBLE_RANGES * max(high - low, abs(typical)) if high > low else LARGEST
    return Sensor(name=name, low=low - reach, high=high + reach, typical=typical)


def _is_numeric(index: Index, name: str) -> bool:
    """A column of numbers with a typing error in it is still one, so that the error gets reported."""
    cells = index.table[name].drop_nulls()
    return not cells.dtype.is_temporal() and 2 * cells.cast(float, strict=False).null_count() <= len(cells)


def _fault(values: Floats, name: str, study: Study, y: Floats) -> tuple[str, str] | None:
    if is_flat(values[np.abs(values) < LARGEST]):
        return "dead", "it is constant."
    for target, labels in zip(study.target, y.T, strict=True):
        if _gives_away(values, labels, task_of(study).classifies):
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


def describe_table(study: Study, front: FeatureTable, index: Index, y: Floats) -> Described:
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
    facts = Facts.of(np.arange(len(rows)), index.name, y)
    return Described(front, rows, facts, study.target, ("",) * len(study.target), notes)
