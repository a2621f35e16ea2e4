"""From a dataset to examples, through the trainer of its front end."""

from dataclasses import replace
from typing import Any

from grindsense.model.model import FrontEnd
from grindsense.training.data.dataset import Dataset
from grindsense.training.data.examples import Examples
from grindsense.training.data.passes import PassTrainer
from grindsense.training.data.table import TableTrainer
from grindsense.training.data.trainer import Trainer
from grindsense.training.data.windows import WindowTrainer

TRAINERS: dict[str, type[Trainer[Any]]] = {"windows": WindowTrainer, "passes": PassTrainer, "table": TableTrainer}
"""By the front end's `kind`."""


def trainer_of(front: FrontEnd) -> Trainer[FrontEnd]:
    return TRAINERS[front.kind](front)


def build_examples(dataset: Dataset, front: FrontEnd | None = None) -> Examples:
    """Without a `front` end, it is learned from the whole dataset."""
    if front is not None:
        return trainer_of(front).examples(dataset)
    trainer, notes = TRAINERS["table" if dataset.index.is_table else dataset.task.front_end].learned(dataset)
    return trainer.examples(replace(dataset, notes=(*dataset.notes, *notes)))
