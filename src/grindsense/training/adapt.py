"""Tuning a model to one operator or machine, from the model file and a few new recordings."""

from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.embedded.footprint import check_budget
from grindsense.frontends.rows import FeatureRows
from grindsense.learners.problem import Problem
from grindsense.model.model import Files, Model, ReplaySample
from grindsense.monitor.monitor import Monitor
from grindsense.training.adapt_head import adapt_head
from grindsense.training.data.build import examples_for
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.metrics import Adaptation
from grindsense.training.evaluate.run_scores import overview
from grindsense.training.fit.choice import Choice
from grindsense.training.fit.folds import halves
from grindsense.training.fit.models import Fit
from grindsense.training.fit.problems import problems_of, with_views
from grindsense.training.fit.status_checks import widened_checks
from grindsense.training.kept_data import merged, ready_for_export, replay_sample
from grindsense.training.result import Result

_COPIES = 8


def adapt_model(model: Model, index: Index, files: Files) -> Result:
    if model.memory is None:
        raise GrindsenseError("this model keeps no sample of its training rows, so it cannot be adapted. Train anew.")
    examples = _new_examples(model.but(files=files), index)
    problems = _on_columns(with_views(problems_of(examples), examples, model.memory.columns), model.memory.columns)
    heads = []
    evidence: dict[str, Adaptation] = {}
    for problem, head in zip(problems, model.all_heads, strict=True):
        early, late = (np.pad(half, (0, len(model.memory.y))) for half in halves(problem, examples.labels.origin))
        adapted, found = adapt_head(_with_replay(problem, model.memory, model), head, early, late)
        heads.append(adapted)
        if found:
            evidence.setdefault(problem.target, found)
    router = heads.pop(0) if model.router else None
    sample = replay_sample(examples, problems, with_windows=model.memory.windows is not None)
    adapted_model = model.but(heads=heads, router=router, memory=merged(model.memory, sample), profile_errors={})
    adapted_model = widened_checks(model, adapted_model, examples, problems[0].rows)
    check_budget(adapted_model, "Train with --budget on all the recordings.")
    adapted_model = ready_for_export(adapted_model, examples)
    choices = tuple(Choice(head, (), {}) for head in adapted_model.all_heads)
    notes = [note for note in examples.notes if note.kind != "groups"]
    metrics = overview(examples, Fit(adapted_model, examples.original, choices), notes)
    targets = {name: replace(target, adaptation=evidence.get(name)) for name, target in metrics.targets.items()}
    return Result(
        examples.study,
        Monitor(adapted_model),
        replace(metrics, targets=targets),
        examples,
        None,
        has_user_learners=bool(adapted_model.why_unsavable),
    )


def _new_examples(model: Model, index: Index) -> Examples:
    known_per = model.router.classes if model.router else ()
    examples = examples_for(model, index, copies=_COPIES)
    if unknown := examples.per_classes[len(known_per) :]:
        raise GrindsenseError(
            f'{index.name}: the model knows no {model.study.per} "{unknown[0]}", only {listing(known_per)}.'
        )
    if not any(examples.scored(number).any() for number in range(len(examples.targets))):
        raise GrindsenseError(f"{index.name} gives no labelled example. Fill in {listing(examples.targets)}.")
    return examples


def _on_columns(problems: list[Problem], columns: tuple[str, ...]) -> list[Problem]:
    """The replay sample has only the views that the model's learners had, which need not be today's preset's."""
    rows, known = replace(problems[0].rows, names=columns, x=problems[0].rows.columns(columns)), set(columns)
    views = {view: names if known.issuperset(names) else [] for view, names in problems[0].views.items()}
    return [replace(problem, rows=rows, views=views) for problem in problems]


def _with_replay(problem: Problem, memory: ReplaySample, model: Model) -> Problem:
    """The replayed rows follow the new ones, in the group -1."""
    count, windows = len(memory.y), problem.rows.windows
    if windows is not None:
        windows = np.zeros((count, *windows.shape[1:]), np.float32) if memory.windows is None else memory.windows
    old = replace(memory.rows, names=problem.rows.names, x=memory.rows.columns(problem.rows.names), windows=windows)
    y: Floats
    if model.router and problem.classes:
        y = memory.per.astype(float)
    else:
        y = memory.y[:, model.targets.index(problem.target)]
        y = np.where(memory.per == model.router.classes.index(str(problem.when)), y, np.nan) if model.router else y
    no: Bools = np.zeros(count, bool)
    return replace(
        problem,
        rows=FeatureRows.joined([problem.rows, old]),
        y=np.r_[problem.y, y],
        judged=np.r_[problem.judged, no],
        original=np.r_[problem.original, no],
        idle=np.r_[problem.idle, no],
        group=np.r_[problem.group, np.full(count, -1)],
    )
