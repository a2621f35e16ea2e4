"""The sensor study: which sensors or axes are worth buying."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.learners.problem import Problem
from grindsense.parallel.threads import each
from grindsense.tasks.preset import Preset
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.experiment import (
    Outcome,
    Run,
    carry_out,
    errors_by_group,
    log_loss,
    outcome_of,
    pooled,
)
from grindsense.training.evaluate.metrics import Comparison, SensorSet
from grindsense.training.evaluate.sensor_sets import sensors_of_channels, sensors_of_columns
from grindsense.training.evaluate.validation import Validation
from grindsense.training.fit.choice import error_of
from grindsense.training.fit.models import Fit, search
from grindsense.training.fit.problems import problems_for

_LEADERS = 5


def compare_sensors(validation: Validation, target: str, refused: Bools) -> Comparison:
    """Each set is scored on the same folds, but for the `refused` rows, once for each seed.

    A paper's search runs anew for each set. `auto` refits what each fold chose, since its search costs far more.
    A set is within noise of the best if its excess error is at most one standard error: that of the paired
    differences over groups, or the spread over seeds if that is larger.
    """
    examples, problems = validation.examples, problems_for(target, validation.problems)
    preset, scored, by_group = examples.preset, [], []
    for name, sensors in validation.sets.items():
        repeats = []
        for repeat in range(preset.repeats):
            parts = []
            for number, problem in problems.items():
                restricted = replace(_restricted(examples, problem, set(sensors)), seed=problem.seed + repeat)
                outcomes, leaders = _outcomes(restricted, number, preset, validation.folds, validation.fold, name)
                parts.append((restricted.unjudged(refused), outcomes))
            repeats.append(_as_one(parts))
        tested = [(problem, *pooled(problem, outcomes)) for problem, outcomes in repeats]
        by_group.append(np.mean([list(errors_by_group(*one).values()) for one in tested], axis=0))
        scored.append(
            SensorSet(
                name=name,
                sensors=sensors,
                leaders=leaders,
                error=[error_of(*one) for one in tested],
                loss=[log_loss(*one) for one in tested] if examples.classes else None,
                train_s=[float(np.mean([one.train_s for one in outcomes])) for _, outcomes in repeats],
                test_s=[float(np.mean([one.test_s for one in outcomes])) for _, outcomes in repeats],
            )
        )
    return _ranked(scored, by_group)


def _ranked(sets: list[SensorSet], by_group: list[Floats]) -> Comparison:
    means = np.array([np.mean(one.error) for one in sets])
    best, judged = int(means.argmin()), []
    for one, mean, errors in zip(sets, means, by_group, strict=True):
        over_groups = np.std(errors - by_group[best], ddof=len(errors) > 1) / np.sqrt(len(errors))
        judged.append(replace(one, within_noise=bool(mean - means[best] <= max(over_groups, np.std(sets[best].error)))))
    smallest = min((one for one in judged if one.within_noise), key=lambda one: (len(one.sensors), np.mean(one.error)))
    return Comparison(judged, sets[best].name, smallest.name)


def _restricted(examples: Examples, problem: Problem, sensors: set[str]) -> Problem:
    sources = dict(zip(problem.rows.names, sensors_of_columns(examples.front, problem.rows.names), strict=True))
    views = {view: [name for name in columns if sources[name] <= sensors] for view, columns in problem.views.items()}
    behind = sensors_of_channels(examples.front)
    return replace(
        problem, views=views, channels=tuple(at for at in problem.channels if behind[at] <= sensors), pretrained_nets={}
    )


def _outcomes(
    problem: Problem, number: int, preset: Preset, fits: Sequence[Fit], fold: Ints, name: str
) -> tuple[list[Outcome], dict[str, float]]:
    """Each fold's outcome and, from a search, the models that did best inside the folds."""
    if not preset.searches_each_set:
        runs = [Run(problem, fit.choices[number], fit.available, ~fit.available) for fit in fits]
        return each(carry_out, runs, f"Comparing {name}"), {}
    started = time.perf_counter()
    choices = search(problem, preset, [fit.available for fit in fits], fold)
    train_s = (time.perf_counter() - started) / len(fits)
    shared = set.intersection(*(set(choice.leaderboard) for choice in choices))
    errors = {model: float(np.mean([choice.leaderboard[model] for choice in choices])) for model in shared}
    outcomes = [
        outcome_of(problem, choice.head, ~fit.available, train_s) for choice, fit in zip(choices, fits, strict=True)
    ]
    return outcomes, dict(sorted(errors.items(), key=lambda pair: pair[1])[:_LEADERS])


def _as_one(parts: list[tuple[Problem, list[Outcome]]]) -> tuple[Problem, list[Outcome]]:
    """Under `per`, the heads' rows are scored together, each by the head of its true class."""
    if len(parts) == 1:
        return parts[0]
    problems = [problem for problem, _ in parts]
    y, judged = np.fmax.reduce([one.y for one in problems]), np.any([one.judged for one in problems], axis=0)
    outcomes = [
        replace(outcome, test=outcome.test & problem.judged, scores=outcome.scores[problem.judged[outcome.test]])
        for problem, found in parts
        for outcome in found
    ]
    return replace(problems[0], y=y, judged=judged), outcomes
