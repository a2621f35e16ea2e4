"""What the make-up of a study says about its score."""

import numpy as np

from grindsense.core.errors import listing
from grindsense.core.index import Index
from grindsense.study.examples import Examples
from grindsense.study.notes import Note

_FEW_GROUPS = 4


def cautions(examples: Examples, index: Index) -> list[Note]:
    notes = _confounds(examples, index) if examples.classes else []
    if 1 < len(examples.groups) < _FEW_GROUPS:
        message = f"There are only {len(examples.groups)} groups, so the score and its calibration are rough."
        notes.append(Note("caution", "groups", "", message))
    return notes


def _confounds(examples: Examples, index: Index) -> list[Note]:
    """A class that comes from one recording, group or tool may be recognised by that one's own traits."""
    scored = examples.scored()
    labels, origin = examples.facts.y[scored, 0].astype(int), examples.facts.origin[scored]
    sources = {} if index.is_table else {"recording": examples.facts.file[scored].astype(str)}
    sources[examples.study.group or "group"] = examples.group[scored]
    for column in index.table.columns:
        cells = index.table[column]
        may_name_tools = not cells.dtype.is_float() and cells.n_unique() >= len(examples.classes)
        if may_name_tools and column not in (*examples.targets, *index.file_columns):
            sources.setdefault(column, np.array(index.labels(column), str)[origin])
    what = "wear" if examples.study.task == "state" else "the activity"
    for number, (name, values) in enumerate(sources.items()):
        counts = np.bincount(
            np.unique(np.column_stack([labels, np.unique(values, return_inverse=True)[1]]), axis=0)[:, 0]
        )
        lone = [examples.classes[at] for at in np.flatnonzero(counts == 1)]
        everyone = len(lone) == np.count_nonzero(counts)
        if lone and len(np.unique(values)) > 1 and (everyone or number < 2 - index.is_table):
            subject = "Each class comes" if everyone else f"{listing(lone)} each come{'s' * (len(lone) == 1)}"
            message = (
                f"{subject} from a single {name}, so {what} cannot be told apart from that {name}'s identity. "
                "Record each class with several tools."
            )
            return [Note("caution", "identity", "", message)]
    return []
