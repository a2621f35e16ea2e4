import inspect

import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.learners.smooth import Ridge
from grindsense.recipe.study import ReadingKeys, Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.registry import TASKS, check_keys
from grindsense.tasks.task import Task


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_is_consistent(task):
    assert set(task.keys) <= set(Study.model_fields)
    assert task.classifies == (task.loss == "brier")
    assert task.preset(Study(task=task.name, target="y", budget=64_000)).learners


def test_a_key_of_other_tasks_is_refused_with_their_names():
    with pytest.raises(GrindsenseError, match="--window is for force, state and activity, not wear"):
        check_keys(Study(task="wear", target="y", window=1))


def test_a_task_that_is_only_registered_trains_reports_and_predicts(monkeypatch, make_force_trial, tmp_path):
    presets = {"auto": Preset(window_s=0.5, learners=(Ridge(),))}
    task = Task(name="roughness", title="Roughness model", labels="number", loss="absolute", presets=presets)
    monkeypatch.setitem(TASKS, task.name, task)
    levels = np.arange(1.0, 7)
    recordings = [
        make_force_trial(n, seconds=3).with_columns(pl.col("current [A]") + 5 * ra) for n, ra in enumerate(levels)
    ]
    result = grindsense.train("roughness", {"Ra": levels}, recordings=recordings, target="Ra", output=tmp_path)
    assert result.metrics["error_is"] == "mae"
    assert "Roughness model: Ra" in (tmp_path / "report.html").read_text("utf-8")
    assert grindsense.load(tmp_path).predict(recordings[2])["estimate"].mean() == pytest.approx(3, abs=0.3)


def test_every_study_key_is_a_documented_keyword_of_train():
    keys = {field.alias or name for name, field in Study.model_fields.items()}
    assert set(ReadingKeys.__annotations__) == set(Reading.model_fields)
    for key in keys - set(Reading.model_fields):
        assert key in inspect.signature(grindsense.train).parameters
        assert f"  {key}: " in grindsense.train.__doc__
