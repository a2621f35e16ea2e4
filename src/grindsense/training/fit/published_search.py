"""`--method paper`: how each paper chooses its model, done inside each fold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from grindsense.algorithms.comparison import compare
from grindsense.algorithms.gp.fit import condition_gp
from grindsense.algorithms.gp.held_out import held_out_gp
from grindsense.algorithms.gp.search import choose_gp
from grindsense.algorithms.gp.tune import tune_gp
from grindsense.algorithms.kernel_ridge import fit_kernel_ridge
from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.learners.regressors import BEST_FEATURES, RankedGp, RankedRegressor, cleaned, ranked_by_f_test
from grindsense.model.head import Band, Blend, Member
from grindsense.parallel.threads import each
from grindsense.selection.choose import choose_ranking
from grindsense.selection.scale import standardise
from grindsense.tasks.preset import Preset
from grindsense.training.fit.calibration import covering
from grindsense.training.fit.choice import Choice, Plan, Search, error_of, plan_blends
from grindsense.training.fit.folds import inner_splits


def _per_training(choose: Callable[[Problem, Preset, Ints, Bools], Choice]) -> Search:
    def search(problem: Problem, preset: Preset, trainings: Sequence[Bools], fold: Ints) -> list[Choice]:
        return each(partial(choose, problem, preset, fold), trainings, f"Fitting {problem.target}")

    return search


def _with_pretraining(problem: Problem, learner: Learner) -> Learner:
    return replace(learner, pretrained=bool((problem.group < 0).any()))


def _training_rows(problem: Problem, available: Bools) -> Ints:
    return np.flatnonzero((available | (problem.group < 0)) & np.isfinite(problem.y))


def _single(problem: Problem, preset: Preset, fold: Ints, available: Bools) -> Choice:
    """A network, whose softmax is taken as it is."""
    learner = _with_pretraining(problem, next(one for one in preset.learners if one.can_run(problem)))
    plan = Plan((learner,), (Blend(weights=(1.0,)),), {})
    return plan.carried_out(problem, available, [learner.fit_available(problem, available)])


def _gaussian_process(problem: Problem, preset: Preset, fold: Ints, available: Bools) -> Choice:
    """The ranking, then the kernel and basis. The predictive sd is scaled to hold 90% of held-out groups."""
    rows = _training_rows(problem, available)
    (names, x), y, seed = cleaned(problem, rows), problem.y[rows], problem.seed
    part = np.zeros(len(fold), int)
    for number, (_, test) in enumerate(inner_splits(problem, available, fold), 1):
        part[test] = number
    ranking, best = choose_ranking(standardise(x).apply(x), y, part[rows], _quick_gp, BEST_FEATURES, seed)
    scaling = standardise(x[:, best])
    z = scaling.apply(x[:, best])
    kernel = choose_gp(z, y, part[rows], seed)
    tuned = tune_gp(z, y, seed=seed, **kernel._asdict())
    means, sds = held_out_gp(z, y, part[rows], tuned, seed=seed)

    label = f"GP ({'ARD ' * kernel.ard}{kernel.shape}, {kernel.basis} basis, {ranking})".replace("_", " ")
    learner = _with_pretraining(problem, RankedGp(ranking=ranking, kernel=kernel, label=label))
    model = condition_gp(z, y, tuned, seed=seed)
    member = Member(name=learner.name, columns=tuple(names[at] for at in best), scaling=scaling, model=model)
    judged = problem.judged[rows]
    misses = np.abs(means - y)[judged]
    factor = covering(misses / sds[judged], len(np.unique(problem.group[rows])))
    blend = Blend(weights=(1.0,), band=Band(knots=np.zeros(1), half_widths=np.full(1, factor)), by_spread=True)
    return Plan((learner,), (blend,), {learner.name: float(misses.mean())}).carried_out(problem, available, [member])


def _quick_gp(x: Floats, y: Floats, new: Floats) -> Floats:
    """The mean of a Gaussian process with fixed hyperparameters, by which the rankings are compared."""
    return fit_kernel_ridge(x, y[:, None]).predict(new)


def _leaderboard(problem: Problem, preset: Preset, fold: Ints, available: Bools) -> Choice:
    """The best of the 48 regressors."""
    splits = [
        (_training_rows(problem, training), np.flatnonzero(test & problem.original))
        for training, test in inner_splits(problem, available, fold)
    ]
    x = problem.x(np.arange(len(fold)), "plain")
    held_out = compare(x, problem.y, [split for split in splits if len(split[0]) > 1], ranked_by_f_test, problem.seed)
    judged = problem.judged & np.isfinite(next(iter(held_out.values())))
    errors = {
        name: error_of(problem, estimates[:, None], judged) if judged.any() else 0
        for name, estimates in held_out.items()
    }
    best = min(errors, key=lambda name: np.nan_to_num(errors[name], nan=np.inf))
    learner = _with_pretraining(problem, RankedRegressor(regressor=best, label=best))
    plan = replace(plan_blends(problem, [learner], [held_out[best][:, None]]), leaderboard=errors)
    return plan.carried_out(problem, available, [learner.fit_available(problem, available)])


search_single = _per_training(_single)
search_gp = _per_training(_gaussian_process)
search_leaderboard = _per_training(_leaderboard)
