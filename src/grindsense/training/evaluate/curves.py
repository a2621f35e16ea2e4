"""The hand-tool paper's studies: error by the amount of data, with a group left out or included, and by model size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Bools
from grindsense.learners.learner import Learner
from grindsense.learners.networks import FeatureNet
from grindsense.learners.problem import Problem
from grindsense.learners.trees import ExtraTrees
from grindsense.model.head import Blend
from grindsense.parallel.threads import each
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.experiment import Outcome, Run, carry_out, errors_by_group, pooled
from grindsense.training.evaluate.metrics import ByAmount, ByGroup, BySize, DataCurves
from grindsense.training.fit.choice import Choice, error_of
from grindsense.training.fit.folds import apart_by_run, progress_through
from grindsense.training.fit.models import Fit

SHARES = (0.1, 0.25, 0.5, 1.0)
_HIDDEN = (4, 16, 64, 256, 784)
_FORESTS = ((2, 8), (5, 16), (10, 64), (30, 256), (100, 1024))


def data_curves(examples: Examples, problem: Problem, number: int, fits: Sequence[Fit]) -> DataCurves:
    """Each figure is a mean over the study's `repeats` seeds, by default one."""
    problems = [replace(problem, seed=problem.seed + repeat) for repeat in range(examples.study.repeats or 1)]
    starts = {"from scratch": False} | ({"pre-trained": True} if (problem.group < 0).any() else {})
    through = progress_through(problem, examples.labels.origin)
    early, late = apart_by_run(problem, examples.labels.origin, examples.labels.file)

    def run(label: str, choices: Sequence[Choice], rows: Sequence[tuple[Bools, Bools]]) -> list[list[Outcome]]:
        runs = [Run(one, choice, *split) for one in problems for choice, split in zip(choices, rows, strict=True)]
        done = each(carry_out, runs, label)
        return [done[first : first + len(fits)] for first in range(0, len(done), len(fits))]

    def error(repeats: list[list[Outcome]]) -> float:
        return float(np.mean([error_of(problem, *pooled(problem, outcomes)) for outcomes in repeats]))

    amounts, groups = [], []
    for start, pretrained in starts.items():
        choices = [_with_pretraining(fit.choices[number], pretrained) for fit in fits]
        for share in SHARES:
            rows = [(fit.available & (through <= share), ~fit.available) for fit in fits]
            if min(np.isfinite(problem.y[available]).sum() for available, _ in rows) > 1:
                amounts.append(ByAmount(start, share, error(run("Amount of data", choices, rows))))
        for included in (False, True):
            rows = [(fit.available | (early & included & (problem.group >= 0)), ~fit.available & late) for fit in fits]
            repeats = [errors_by_group(problem, *pooled(problem, one)) for one in run("Each group", choices, rows)]
            groups += [ByGroup(start, included, examples.groups[group], _mean(repeats, group)) for group in repeats[0]]
    sizes = []
    for learner in _sized(fits[0].choices[number]):
        choices = [_only(fit.choices[number], learner) for fit in fits]
        repeats_of_size = run("Model size", choices, [(fit.available, ~fit.available) for fit in fits])
        sizes.append(BySize(learner.label, repeats_of_size[0][0].array_bytes, error(repeats_of_size)))
    return DataCurves(amounts, groups, sizes)


def _mean(repeats: list[dict[int, float]], group: int) -> float:
    return float(np.mean([errors[group] for errors in repeats]))


def _with_pretraining(choice: Choice, pretrained: bool) -> Choice:
    return replace(choice, learners=tuple(replace(learner, pretrained=pretrained) for learner in choice.learners))


def _only(choice: Choice, learner: Learner) -> Choice:
    head = choice.head.but(members=choice.head.members[:1], blends=(Blend(weights=(1.0,)),))
    return Choice(head, (learner,), {})


def _sized(choice: Choice) -> list[Learner]:
    if isinstance(net := choice.learners[0], FeatureNet):
        return [replace(net, hidden=size, label=f"{size} hidden units") for size in _HIDDEN]
    return [
        ExtraTrees(trees=trees, most_leaves=leaves, label=f"{trees} trees of {leaves} leaves")
        for trees, leaves in _FORESTS
    ]
