"""Fitting a fold's chosen learners again under changed conditions, and scoring them on rows that they did not see."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grindsense.core.arrays import Bools, Floats
from grindsense.learners.problem import Problem
from grindsense.model.head import Head, softmax
from grindsense.training.fit.calibration import smoothed
from grindsense.training.fit.choice import Choice, mean_error, misses_of


@dataclass(frozen=True, eq=False)
class Run:
    """Learn from the `available` rows, and estimate the `test` rows."""

    problem: Problem
    choice: Choice
    available: Bools
    test: Bools


@dataclass(frozen=True, eq=False)
class Outcome:
    test: Bools
    scores: Floats
    train_s: float
    test_s: float
    array_bytes: int


def carry_out(run: Run) -> Outcome:
    started = time.perf_counter()
    head = run.choice.refitted(run.problem, run.available)
    return outcome_of(run.problem, head, run.test, time.perf_counter() - started)


def outcome_of(problem: Problem, head: Head, test: Bools, train_s: float) -> Outcome:
    test = test & problem.original & (problem.rows.known >= head.blends[0].needs)
    started = time.perf_counter()
    scores = head.scores(head.blends[0], problem.rows[test])
    test_s = time.perf_counter() - started
    tensors: dict[str, Floats] = {}
    head.model_dump_json(context=tensors)
    return Outcome(test, scores, train_s, test_s, sum(tensor.nbytes for tensor in tensors.values()))


def pooled(problem: Problem, outcomes: Sequence[Outcome]) -> tuple[Floats, Bools]:
    """The scores of all rows, NaN where no run tested one, and the rows that can be judged."""
    scores = np.full((len(problem.y), len(problem.classes) or 1), np.nan)
    for outcome in outcomes:
        scores[outcome.test] = outcome.scores
    return scores, problem.judged & np.isfinite(scores[:, 0])


def errors_by_group(problem: Problem, scores: Floats, judged: Bools) -> dict[int, float]:
    by_group = np.argsort(problem.group[judged], kind="stable")
    groups, starts = np.unique(problem.group[judged][by_group], return_index=True)
    misses = np.split(misses_of(problem, scores, judged)[by_group], starts)[1:]
    return {int(group): mean_error(problem, some) for group, some in zip(groups, misses, strict=True)}


def log_loss(problem: Problem, scores: Floats, judged: Bools) -> float:
    shares = softmax(smoothed(problem, scores)[judged])[np.arange(judged.sum()), problem.y[judged].astype(int)]
    return float(-np.log(np.maximum(shares, 1e-15)).mean())
