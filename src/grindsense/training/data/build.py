"""From a dataset to examples, through the trainer of its front end."""

from dataclasses import replace
from typing import Any

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.model.model import FrontEnd, Model
from grindsense.tasks.registry import task_of
from grindsense.training.data.dataset import Dataset, load_dataset
from grindsense.training.data.examples import Examples
from grindsense.training.data.passes import PassTrainer
from grindsense.training.data.table import TableTrainer
from grindsense.training.data.timeline import TimelineTrainer
from grindsense.training.data.trainer import Trainer
from grindsense.training.data.windows import WindowTrainer

TRAINERS: dict[str, type[Trainer[Any]]] = {
    "windows": WindowTrainer,
    "passes": PassTrainer,
    "table": TableTrainer,
    "timeline": TimelineTrainer,
}
"""By the front end's `kind`. Windows with a time scale are a timeline."""


def trainer_of(front: FrontEnd) -> Trainer[FrontEnd]:
    return TRAINERS["timeline" if front.time_scale else front.kind](front)


def build_examples(dataset: Dataset, front: FrontEnd | None = None) -> Examples:
    """Without a `front` end, it is learned from the whole dataset."""
    if front is not None:
        return trainer_of(front).examples(dataset)
    kind = "table" if dataset.index.is_table else dataset.task.front_end
    trainer, notes = TRAINERS["timeline" if dataset.preset.follows_changes else kind].learned(dataset)
    return trainer.examples(replace(dataset, notes=(*dataset.notes, *notes)))


def examples_for(model: Model, index: Index, *, copies: int) -> Examples:
    """Labelled data as a model that exists takes it, with up to `copies` cuts of each recording."""
    if bool(model.front.signals) == index.is_table:
        raise GrindsenseError(f"{index.name} is not {trainer_of(model.front).reads}, which the model was trained on.")
    readings = model.files.readings
    study = model.study.but(
        **(readings["file"].model_dump() if "file" in readings else {}),
        index=index.name,
        inputs=[sensor.called or sensor.name for sensor in model.front.sensors if sensor.file == "file"],
        group=model.study.group and find_column(model.study.group, index.table.columns),
    )
    task = task_of(study)
    preset = replace(task.preset(study, has_changes=bool(model.front.time_scale)), copies=copies, turn_deg=0)
    return build_examples(load_dataset(study, task, preset, index, model=model), model.front)
