"""A run's `Metrics`: what was trained, and how it fared on held-out groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from grindsense.algorithms.nets import Curves
from grindsense.core.arrays import Bools
from grindsense.frontends.windows import Windows
from grindsense.learners.networks import NetworkMember
from grindsense.learners.problem import Problem
from grindsense.model.countdown import is_rising
from grindsense.training.data.examples import Examples
from grindsense.training.data.notes import Note
from grindsense.training.evaluate.compare import compare_sensors
from grindsense.training.evaluate.curves import data_curves
from grindsense.training.evaluate.held_out import random_split_estimates, refused_rows
from grindsense.training.evaluate.importance import importance
from grindsense.training.evaluate.metrics import Chosen, ChosenScale, Errors, Input, Metrics, TargetMetrics, Unscored
from grindsense.training.evaluate.scores import class_score, errors_of, life_score, number_score
from grindsense.training.evaluate.timeline_score import timeline_score
from grindsense.training.evaluate.validation import Validation
from grindsense.training.evaluate.without_age import without_age
from grindsense.training.fit.choice import Choice
from grindsense.training.fit.models import Fit
from grindsense.training.fit.problems import problems_for

_MANY_ROWS = 2000
"""Beyond this, two fifths of the rows are enough to show how a random split flatters."""


def overview(examples: Examples, fit: Fit, notes: Sequence[Note]) -> Metrics:
    """What was trained on and what was chosen, with no score."""
    study, sensors = examples.study, examples.front.sensors
    targets = {
        name: TargetMetrics(unit=unit, models=[_chosen(choice) for choice in fit.choices if choice.head.target == name])
        for name, unit in zip(examples.targets, examples.units, strict=True)
    }
    channels = {sensor.called or sensor.name for sensor in sensors}
    channels |= set(examples.targets if examples.task.labels == "signal" else ())
    return Metrics(
        task=study.task,
        method=study.method,
        error_is=examples.task.measure,
        simulated=study.simulated,
        group=study.group or ("file" if examples.signals else "row"),
        groups=len(examples.groups),
        per=study.per,
        has_clock=fit.model.heads[0].curve is not None,
        examples=int(examples.scored().sum()),
        inputs=[Input(sensor.name, sensor.unit, sensor.rate_hz or None) for sensor in sensors],
        features_used=len(fit.model.features),
        targets=targets,
        alignments=examples.alignments,
        notes=[note for note in notes if note.channel is None or note.channel in channels],
        time_scale=_chosen_scale(examples),
    )


def _chosen_scale(examples: Examples) -> ChosenScale | None:
    front, true = examples.front, examples.timeline
    if not (isinstance(front, Windows) and front.scale) or true is None:
        return None
    return ChosenScale(
        median_stretch_s=float(np.median(true["end_s"] - true["start_s"])),
        window_s=front.window_s,
        hop_s=front.hop_s,
        back_s=front.scale.back * front.hop_s,
        ahead_s=front.scale.ahead * front.hop_s,
        delay_s=front.delay_s,
    )


def _chosen(choice: Choice) -> Chosen:
    weights = np.array(choice.head.blends[0].weights)
    shares = zip(choice.head.members, (weights / weights.sum()).tolist(), strict=True)
    leaderboard = dict(sorted(choice.leaderboard.items(), key=lambda pair: pair[1]))
    return Chosen(choice.head.when, {member.name: share for member, share in shares if share}, leaderboard)


def with_scores(metrics: Metrics, validation: Validation, final: Fit) -> Metrics:
    """What stands beside a score leaves out the rows that it does."""
    if (held_out := validation.held_out) is None:
        return metrics
    examples, problems, folds, preset = (
        validation.examples,
        validation.problems,
        validation.folds,
        validation.examples.preset,
    )
    refused, study, targets = refused_rows(examples, held_out), examples.study, {}
    judged = [problem.unjudged(refused) for problem in problems]
    for number, target in enumerate(examples.targets):
        heads = problems_for(target, judged)
        first, rows = min(heads), held_out.filter(target=target)
        scored = rows.filter("scored").drop_nulls("estimate")
        parts = (
            min(preset.random_folds, preset.random_folds_if_large) if len(scored) > _MANY_ROWS else preset.random_folds
        )
        life = comparison = None
        if "verdict" in rows.columns and study.limit is not None:
            fresh, rising = examples.rows.fresh[rows["row"].to_numpy()], is_rising(final.model.heads[number].curve)
            life = life_score(rows, fresh, study.limit, rising=rising)
        if validation.sets:
            comparison = compare_sensors(validation, target, refused)
        targets[target] = replace(
            metrics.targets[target],
            score=class_score(scored, examples.classes)
            if examples.classes
            else number_score(scored, examples.task.measure),
            timeline=None if examples.timeline is None else timeline_score(examples.timeline, rows),
            unscored=_unscored(examples, number, refused, scored),
            random_split=_random_split(examples, number, heads, final, parts),
            importance=_importance(examples, heads, folds),
            life=life,
            without_age=without_age(examples, folds, number, rows) if metrics.has_clock else None,
            learning_curves=_learning_curves(first, folds) or None,
            comparison=comparison,
            curves=data_curves(examples, heads[first], first, folds) if study.curves else None,
        )
    recognition = Errors(error=_recognition_error(examples, judged[0], held_out)) if final.model.router else None
    return replace(metrics, validated=True, folds=len(folds), targets=targets, recognition=recognition)


def _unscored(examples: Examples, target: int, refused: Bools, scored: pl.DataFrame) -> Unscored:
    lost, present = refused & examples.labelled(target), set(scored["group"].unique())
    groups = (examples.groups[group] for group in np.unique(examples.group[lost]))
    return Unscored(int(lost.sum()), [name for name in groups if name not in present])


def _random_split(
    examples: Examples, target: int, problems: dict[int, Problem], final: Fit, parts: int
) -> Errors | None:
    by_head = [random_split_estimates(problem, final.choices[at], parts) for at, problem in problems.items()]
    estimates = np.fmax.reduce(by_head)
    tested = np.isfinite(estimates)
    return (
        errors_of(estimates[tested], examples.labels.y[tested, target], examples.task.measure) if tested.any() else None
    )


def _importance(examples: Examples, problems: dict[int, Problem], fits: Sequence[Fit]) -> dict[str, float]:
    by_head = [importance(examples, problem, at, fits) for at, problem in problems.items()]
    return {name: float(np.mean([rises.get(name, 0) for rises in by_head])) for name in by_head[0]}


def _recognition_error(examples: Examples, router: Problem, held_out: pl.DataFrame) -> float:
    rows = held_out.filter(target=examples.targets[0])
    row = rows["row"].to_numpy()
    wrong = rows["recognised"].to_numpy() != np.array(examples.per_classes)[examples.per[row]]
    return float(wrong[router.judged[row]].mean())


def _learning_curves(number: int, fits: Sequence[Fit]) -> list[Curves]:
    members = (member for fit in fits for member in fit.choices[number].head.members)
    return [member.curves for member in members if isinstance(member, NetworkMember)]
