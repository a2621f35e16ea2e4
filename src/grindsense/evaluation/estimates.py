"""A stored model's estimates for a labelled index, each beside its truth."""

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.model.context import filled_labels
from grindsense.model.model import Model
from grindsense.training.data.build import examples_for
from grindsense.training.data.notes import Note
from grindsense.training.evaluate.held_out import estimates_with_truth, in_blocks

_MOST_GROUPS = 200


def group_column(model: Model, index: Index, named: str | None) -> str | None:
    """The column that is `named`, or else the one that the model was held out by, or else the file."""
    if named:
        return index.column(named)
    trained = model.study.group and find_column(model.study.group, index.table.columns)
    return trained or (None if index.is_table or index.table["file"].n_unique() > _MOST_GROUPS else "file")


def labelled_estimates(model: Model, index: Index, group: str | None) -> tuple[pl.DataFrame, list[Note]]:
    """`predict`'s columns along each recording or life, and the notes on what was left out.

    The other columns are `truth`, `scored`, `group`, the `index_row`, the `place` in the index's order, and `fresh`.
    """
    examples = examples_for(model, index, copies=1)
    which = np.flatnonzero(examples.original)
    rows = estimates_with_truth(examples, model, which)
    row, targets = rows["row"].to_numpy(), len(examples.targets)
    origin = examples.labels.origin[row]
    labelled = np.column_stack([examples.labelled(target)[which] for target in range(targets)]).ravel()
    groups = pl.Series(filled_labels(index, group) if group else ["all"] * len(index.table))
    rows = rows.with_columns(
        labelled=labelled,
        scored=pl.Series(labelled) & pl.col("estimate").is_not_null(),
        group=groups.gather(origin),
        index_row=origin,
        place=examples.sequence[row],
        fresh=examples.rows.fresh[row],
    )
    for target in examples.targets:
        if not rows.filter(target=target)["scored"].any():
            reasons = rows.filter("labelled", target=target)["reason"].drop_nulls().mode().sort()
            why = f"in most, {reasons[0]}" if len(reasons) else "it has no label in any"
            raise GrindsenseError(f'{index.name} has no example to score "{target}" on: {why}. Check it with inspect.')
    notes = [note for note in examples.notes if note.kind == "thinned"]
    notes += [note for note in examples.notes if note.level == "left out" and note.kind != "label"]
    return in_blocks(examples, rows).drop("row"), notes
