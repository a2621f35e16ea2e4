"""A whole training run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import stdev
from typing import Literal

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.embedded.footprint import check_budget, flash_bytes, ram_bytes
from grindsense.embedded.processors import processor_named
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.model.model import Model
from grindsense.model.promise import Promise
from grindsense.monitor.monitor import Monitor
from grindsense.readers.index import read_index
from grindsense.recipe.study import Study
from grindsense.runtime.net import Net
from grindsense.tasks.registry import check_keys, task_of
from grindsense.training.data.build import trainer_of
from grindsense.training.data.dataset import load_dataset
from grindsense.training.data.examples import Examples
from grindsense.training.data.memory import room_for_fitting
from grindsense.training.data.notes import Note
from grindsense.training.data.stretches import has_changes
from grindsense.training.evaluate.cautions import cautions
from grindsense.training.evaluate.metrics import BudgetCost, ClassScore, NumberScore
from grindsense.training.evaluate.profile_errors import profile_errors
from grindsense.training.evaluate.run_scores import overview, with_scores
from grindsense.training.evaluate.scores import errors_of
from grindsense.training.evaluate.validation import Validation, cross_validate
from grindsense.training.evaluate.window_study import with_window_study
from grindsense.training.evaluate.window_words import windows_asked
from grindsense.training.fit.budget import within_ram
from grindsense.training.kept_data import ready_for_export, replay_sample
from grindsense.training.result import Result


def run_study(
    study: Study,
    index: Index | None = None,
    pretraining: Index | None = None,
    learners: Sequence[Learner | Literal["auto"]] = (),
) -> Result:
    """`index` and `pretraining` stand in for the files that the study names."""
    _check_keys(study)
    task = task_of(study)
    index = index or _index(study.index, study)
    changes = task.classifies and has_changes(study, index)
    preset = task.preset(study, learners, has_changes=changes)
    pretraining = pretraining or (_index(study.pretrain, study) if study.pretrain else None)
    if (windows_s := windows_asked(study)) is not None and (index.is_table or task.front_end != "windows"):
        raise GrindsenseError("--compare windows is for recordings that are cut into windows. Leave it out.")
    if study.align_files and len(index.file_columns) < 2:
        raise GrindsenseError(f"--align-files aligns file_* columns, and {index.name} has none. Leave it out.")
    validation = cross_validate(load_dataset(study, task, preset, index, pretraining))
    while validation.final and (narrower := within_ram(preset, validation.final.model)):
        preset = narrower
        validation = cross_validate(load_dataset(study, task, preset, index, pretraining))

    def on_the_same_folds(other: Study) -> Validation:
        dataset = load_dataset(other, task, task.preset(other, learners, has_changes=changes), index, pretraining)
        return cross_validate(dataset, validation.fold_of_groups)

    examples, final = validation.examples, validation.final
    assert final is not None
    model = _finished(final.model, examples, validation.problems)
    if model.estimates_load and validation.held_out is not None:
        model = model.but(profile_errors=profile_errors(validation.held_out, examples.labels.idle))
    notes = [*examples.notes, *cautions(examples, index), *validation.notes]
    if reason := model.why_unsavable:
        notes.append(Note("caution", "model", "", reason))
    with room_for_fitting(examples.bytes):
        metrics = with_scores(overview(examples, final, notes), validation, final)
    model = model.but(promises={name: _promise(t.score) for name, t in metrics.targets.items() if t.score})
    if windows_s is not None and metrics.validated:
        metrics = with_window_study(metrics, validation, windows_s, on_the_same_folds)
    if study.budget is not None:
        errors = unconstrained = _errors(validation)
        # A paper's model that fits is the same as without a budget.
        if errors and study.is_compact:
            unconstrained = _errors(on_the_same_folds(study.but(budget=None, ram=None)))
        sizes, processor = (study.budget, flash_bytes(model), ram_bytes(model)), processor_named(study.processor)
        metrics = replace(metrics, budget=BudgetCost(*sizes, errors, unconstrained, processor.name, study.ram))
    resolved = examples.study.but(**trainer_of(examples.front).resolved_keys(), folds=preset.folds)
    has_user_learners = any(learner != "auto" for learner in learners)
    return Result(resolved, Monitor(model), metrics, examples, validation.held_out, has_user_learners)


def _promise(score: NumberScore | ClassScore) -> Promise:
    groups = len(score.per_group)
    promise = Promise(
        error=score.error,
        error_sd=stdev(part.error for part in score.per_group) if groups > 1 else score.error,
        groups=groups,
    )
    if isinstance(score, ClassScore) or groups < 2:
        return promise
    return promise.but(coverage=score.coverage, coverage_sd=stdev(part.coverage for part in score.per_group))


def _errors(validation: Validation) -> dict[str, float]:
    """The held-out error, by target."""
    if validation.held_out is None:
        return {}
    scored, measure = validation.held_out.filter("scored").drop_nulls("estimate"), validation.examples.task.measure
    return {
        target: errors_of(rows["estimate"].to_numpy(), rows["truth"].to_numpy(), measure).error
        for target in validation.examples.targets
        for rows in [scored.filter(target=target)]
    }


def _finished(model: Model, examples: Examples, problems: Sequence[Problem]) -> Model:
    """The model as it is saved, with what `adapt` and `export` need."""
    if examples.study.limit is not None and not all(head.curve for head in model.heads):
        raise GrindsenseError(
            "--limit needs the age of each tool. Give --group, and --order unless rows are in order. "
            'A "dressed" column has to mark each first pass.'
        )
    only_windows = all(isinstance(member.model, Net) and member.channels for member in model.heads[0].members)
    model = model.but(memory=replay_sample(examples, problems, with_windows=only_windows))
    check_budget(model, "Leave out --method paper, or raise the budget.")
    return ready_for_export(model, examples)


def _index(path: str | None, study: Study) -> Index:
    if path is None:
        raise GrindsenseError('the study names no index. Add index = "index.csv".')
    index = read_index(Path(path))
    return read_index(Path(path), study.sheet) if study.sheet and index.is_table else index


def _check_keys(study: Study) -> None:
    check_keys(study)
    processor_named(study.processor)
    if study.ram and not study.budget:
        raise GrindsenseError("--ram goes with --budget. Give the flash too, such as --budget 64kB.")
    if (study.compare or study.curves) and not study.validated:
        raise GrindsenseError("--compare and --curves are scores on held-out groups. Leave out --no-validate.")
    if study.curves and study.per:
        raise GrindsenseError("--curves studies one model, and --per makes several. Leave one of them out.")
