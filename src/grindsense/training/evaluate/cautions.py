"""What the make-up of a study says about its score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grindsense.core.arrays import Ints
from grindsense.core.errors import listing
from grindsense.core.index import Index
from grindsense.frontends.rows import NOTHING
from grindsense.model.context import AGE_COLUMN
from grindsense.training.data.examples import Examples
from grindsense.training.data.notes import Note

_FEW_GROUPS = 4
_MOST_REPEATED = 0.1


def cautions(examples: Examples, index: Index) -> list[Note]:
    notes = _confounds(examples, index) if examples.classes else []
    if examples.context.has_lives:
        notes += _unknown_ages(examples) + _mixed_lives(examples)
    if 1 < len(examples.groups) < _FEW_GROUPS:
        message = f"There are only {len(examples.groups)} groups, so the score is rough. Record five or more."
        notes.append(Note("caution", "groups", "", message))
    return notes


def _unknown_ages(examples: Examples) -> list[Note]:
    known = examples.rows.known[examples.original & examples.rows.fresh]
    if not (count := int((known == NOTHING).sum())):
        return []
    message = (
        f'{count} of {len(known)} lives do not start with a pass that is "dressed", so their age is unknown. '
        "Mark every fresh tool's first pass."
    )
    return [Note("caution", "age", "", message)]


def _mixed_lives(examples: Examples) -> list[Note]:
    """Two lives under one name are sorted into one, in which many an age comes twice."""
    if examples.context.clock is None:
        return []
    rows = examples.rows[examples.original]
    repeated = (np.diff(rows.columns([AGE_COLUMN])[:, 0]) == 0) & ~rows.fresh[1:]
    if repeated.sum() <= _MOST_REPEATED * len(rows):
        return []
    message = (
        f'"{examples.study.order}" repeats within a tool\'s life in {repeated.sum()} passes. If it starts again after '
        'dressing, mark each first pass in a "dressed" column.'
    )
    return [Note("caution", "age", "", message)]


def _confounds(examples: Examples, index: Index) -> list[Note]:
    """A class that comes from one recording, group or tool may be recognised by that one's traits.

    Another column of the index may or may not name tools, so it counts only if it tells every class.
    """
    scored = examples.scored()
    labels = examples.labels.y[scored, 0].astype(int)
    known = {} if index.is_table else {"recording": examples.labels.file[scored].astype(str)}
    known[examples.study.group or "group"] = examples.group[scored]
    others = {
        column: np.array(index.labels(column), str)[examples.labels.origin[scored]]
        for column in index.table.columns
        if column not in (*known, *examples.targets, *index.file_columns)
        and not index.table[column].dtype.is_float()
        and index.table[column].n_unique() >= len(examples.classes)
    }
    for name, sources in (known | others).items():
        lone = [examples.classes[at] for at in _from_one_source(labels, sources)]
        if len(lone) == len(np.unique(labels)):
            return [_identity_note(examples, "Each class comes", name)]
        if lone and name in known:
            return [_identity_note(examples, f"{listing(lone)} {'each come' if lone[1:] else 'comes'}", name)]
    return []


def _from_one_source(labels: Ints, sources: NDArray[Any]) -> list[int]:
    """The classes whose rows all share a source, unless there is only one source."""
    source = np.unique(sources, return_inverse=True)[1]
    if not source.any():
        return []
    return [label for label in np.unique(labels).tolist() if np.ptp(source[labels == label]) == 0]


def _identity_note(examples: Examples, subject: str, source: str) -> Note:
    what = examples.task.subject
    message = (
        f"{subject} from a single {source}, so the model may recognise that {source} in place of {what}. "
        "Record each class with several tools."
    )
    return Note("caution", "identity", "", message)
