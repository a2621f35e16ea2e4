"""What the training half of every front end promises."""

import numpy as np
import polars as pl
import pytest

from grindsense.api.in_memory import index_of
from grindsense.recipe.study import Study
from grindsense.tasks.registry import task_of
from grindsense.training.data.build import TRAINERS, build_examples, trainer_of
from grindsense.training.data.dataset import load_dataset

TOOL = np.arange(12) // 4


@pytest.fixture(scope="module", params=TRAINERS)
def dataset(request):
    """The last tool's `hum` is a million times as loud as the others'."""
    rng, gain = np.random.default_rng(0), np.where(TOOL == 2, 1e6, 1)
    labels, recordings = pl.DataFrame({"tool": TOOL, "y": np.arange(12) % 4}), []
    if request.param == "table":
        labels = labels.with_columns(load=rng.normal(size=12), hum=gain * rng.normal(size=12))
    else:
        recordings = [{"load": rng.normal(size=200), "hum": factor * rng.normal(size=200)} for factor in gain]
    task = {"windows": "state", "timeline": "activity"}.get(request.param, "wear")
    study = Study(task=task, target="y", group="tool", rate=100)
    preset = task_of(study).preset(study, has_changes=request.param == "timeline")
    dataset = load_dataset(study, task_of(study), preset, index_of(labels, recordings, None))
    assert type(trainer_of(build_examples(dataset).front)) is TRAINERS[request.param]
    return dataset


def test_each_row_has_its_label_and_group_and_the_same_front_end_gives_it_again(dataset):
    examples = build_examples(dataset)
    assert set(examples.labels.origin) == set(range(12))
    np.testing.assert_array_equal(examples.labels.y, dataset.y[examples.labels.origin])
    np.testing.assert_array_equal(examples.group, TOOL[examples.labels.origin])
    np.testing.assert_array_equal(build_examples(dataset, examples.front).rows.x, examples.rows.x)


def test_it_knows_when_a_folds_checks_would_give_other_rows(dataset):
    examples = build_examples(dataset)
    trainer = trainer_of(examples.front)
    assert trainer.gives_same_rows(dataset, trainer.relearned(dataset, TOOL >= 0))
    stricter = trainer.relearned(dataset, TOOL < 2)
    assert not trainer.gives_same_rows(dataset, stricter)
    np.testing.assert_array_equal(build_examples(dataset, stricter).rows.bad, examples.group == 2)


def test_it_knows_which_sensor_each_level_comes_from_and_gives_an_excerpt_of_all(dataset):
    examples = build_examples(dataset)
    trainer, features = (
        trainer_of(examples.front),
        [n for n in examples.rows.names if n not in examples.context.columns],
    )
    assert set(map(frozenset, trainer.sensors_behind(trainer.levels(features)).values())) == {
        frozenset(["load"]),
        frozenset(["hum"]),
    }
    plain = trainer.views(examples.context, features)["plain"]
    assert set(trainer.levels(features)) <= set(plain) if examples.front.time_scale else plain == features
    assert {piece.shape[1] for piece in trainer.excerpt(examples, np.arange(4), 0)} == {2}
