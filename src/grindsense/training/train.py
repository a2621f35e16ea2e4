"""A whole training run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from grindsense.core.arrays import Bools, Ints
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.embedded.footprint import check_budget
from grindsense.frontends.windows import Windows
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.model.model import Model
from grindsense.monitor.monitor import Monitor
from grindsense.readers.index import read_index
from grindsense.recipe.study import Study
from grindsense.runtime.net import Net
from grindsense.tasks.preset import Preset
from grindsense.tasks.registry import check_keys, task_of
from grindsense.training.data.dataset import gather, read_material
from grindsense.training.data.examples import Examples
from grindsense.training.data.notes import Note
from grindsense.training.evaluate.budget_cost import budget_cost
from grindsense.training.evaluate.cautions import cautions
from grindsense.training.evaluate.fold_checks import folds_apart
from grindsense.training.evaluate.held_out import held_out_estimates
from grindsense.training.evaluate.run_scores import overview, with_scores
from grindsense.training.evaluate.sensor_sets import sensor_sets
from grindsense.training.excerpt import ready_for_export
from grindsense.training.fit.budget import allot
from grindsense.training.fit.folds import fold_of_rows, learnable_share, outer_trainings
from grindsense.training.fit.models import fit_models
from grindsense.training.fit.problems import problems_of
from grindsense.training.memory import memory_of
from grindsense.training.result import Result


def run_study(
    study: Study,
    index: Index | None = None,
    borrowed: Index | None = None,
    learners: Sequence[Learner | Literal["auto"]] = (),
) -> Result:
    """`index` and `borrowed` stand in for the files that the study names."""
    _check_keys(study)
    preset = task_of(study).preset(study, learners)
    index = index or _index(study.index, study)
    borrowed = borrowed or (_index(study.pretrain, study) if study.pretrain else None)
    material = read_material(study, index, borrowed)
    examples = gather(material, preset)
    _check_examples(examples)
    problems = problems_of(examples, preset)
    sets = _sets_to_compare(examples, preset)
    fold = fold_of_rows(examples.group, examples.kinds, preset.folds)
    trainings = outer_trainings(fold) if study.validated else []
    notes = [*examples.notes, *cautions(examples, index)]
    if trainings and (obstacle := _obstacle(problems, trainings, fold)):
        notes.append(Note("caution", "groups", "", obstacle))
        trainings = []
    apart, found = folds_apart(material, examples, preset, trainings, fold)
    notes += found
    # The recordings as they were read take as much memory again as the examples keep.
    del material
    if study.is_compact:
        preset, problems = allot(examples, preset, problems)

    *fits, final = fit_models(examples, preset, problems, [*trainings, fold >= 0], fold)
    model = _finished(final.model, examples, problems)
    if reason := model.why_unsavable:
        notes.append(Note("caution", "model", "", reason))
    metrics = overview(examples, final, notes)
    held_out = None
    if fits:
        held_out = held_out_estimates(examples, fits, apart)
        metrics = with_scores(metrics, examples, preset, problems, [*fits, final], held_out, fold, sets)
    if study.budget is not None:
        metrics = replace(metrics, budget=budget_cost(model, metrics, examples, fold, index, borrowed))
    return Result(
        _resolved(examples, preset),
        Monitor(model),
        metrics,
        examples,
        held_out,
        has_user_learners=any(one != "auto" for one in learners),
    )


def _sets_to_compare(examples: Examples, preset: Preset) -> dict[str, tuple[str, ...]]:
    asked = examples.study.compare
    if not asked and preset.compares_files and len({sensor.file for sensor in examples.front.sensors}) > 1:
        asked = ("files",)
    return sensor_sets(examples.front, asked) if asked else {}


def _finished(model: Model, examples: Examples, problems: Sequence[Problem]) -> Model:
    """The model as it is saved, with what `adapt` and `export` need."""
    if examples.study.limit is not None and not all(head.curve for head in model.heads):
        raise GrindsenseError(
            "--limit needs the age of each tool. Give --group, and --order unless rows are in order. "
            'A "dressed" column has to mark each first pass.'
        )
    only_windows = all(isinstance(member.model, Net) and member.channels for member in model.heads[0].members)
    model = model.but(memory=memory_of(examples, problems, with_windows=only_windows))
    check_budget(model, "Leave out --method paper, or raise the budget.")
    return ready_for_export(model, examples)


def _index(path: str | None, study: Study) -> Index:
    if path is None:
        raise GrindsenseError('the study names no index. Add index = "index.csv".')
    index = read_index(Path(path))
    return read_index(Path(path), study.sheet) if study.sheet and index.is_table else index


def _check_keys(study: Study) -> None:
    check_keys(study)
    if (study.compare or study.curves) and not study.validated:
        raise GrindsenseError("--compare and --curves are scores on held-out groups. Leave out --no-validate.")
    if study.curves and study.per:
        raise GrindsenseError("--curves studies one model, and --per makes several. Leave one of them out.")


def _check_examples(examples: Examples) -> None:
    for number, target in enumerate(examples.targets):
        values = np.unique(examples.facts.y[examples.scored(number), number])
        if len(values) < 2:
            lost = [note for note in examples.notes if note.kind in ("short", "bad-data", "alignment")]
            left_out = "".join(f" {note}" for note in lost[:2])
            found = listing(examples.classes[int(at)] if examples.classes else at for at in values) or "empty cells"
            raise GrindsenseError(f'the usable examples have only {found} for "{target}". Label some others.{left_out}')


def _obstacle(problems: Sequence[Problem], trainings: Sequence[Bools], fold: Ints) -> str | None:
    """Why groups cannot be held out, if they cannot."""
    for problem in problems:
        splits = [(training, (fold >= 0) & ~training) for training in trainings]
        if min(np.isfinite(problem.y[training]).sum() for training in trainings) < 4:
            where = f' for "{problem.when}"' if problem.when else ""
            return f"Holding out a group leaves too little to learn from{where}, so there is no score. Add groups."
        if learnable_share(problem, splits) < 0.5:
            return "Holding out a group takes its class away too, so there is no score. Record each class again."
    return None


def _resolved(examples: Examples, preset: Preset) -> Study:
    """The study with what the defaults came to."""
    study, front = examples.study, examples.front
    found: dict[str, object] = {"inputs": [sensor.name for sensor in front.sensors], "folds": preset.folds}
    if isinstance(front, Windows):
        found |= {"window": front.size / front.signal.rate_hz, "hop": front.hop / front.signal.rate_hz}
    return study.but(**found)
