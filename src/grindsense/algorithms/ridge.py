"""Ridge regression whose penalty is chosen by held-out error, in closed form."""

from contextlib import nullcontext

import numpy as np

from grindsense.algorithms.cholesky import Cholesky, eigen
from grindsense.core.arrays import Floats, Ints
from grindsense.parallel.blas_threads import one_blas_thread
from grindsense.runtime.linear import Linear
from grindsense.runtime.rows import fold_numbers, sample_rows

FOLDS = 10
_THREADED_SIZE = 3000
NARROW = 500
NARROW_ROWS = 20_000
WIDE_ROWS = 800
"""The penalty is chosen on at most NARROW_ROWS rows up to NARROW columns, and by default on WIDE_ROWS beyond."""


def fit_ridge(
    x: Floats,
    y: Floats,
    *,
    groups: Ints | None = None,
    weights: Floats | None = None,
    noise: float = 0.0,
    overwrite: bool = False,
    wide_rows: int = WIDE_ROWS,
    penalty_share: float | None = None,
) -> Linear:
    """Minimise Σ w |y - x W - b|² + penalty |W|² for y [n, outputs]. Float32 features are worked on as float32.

    The penalty is the best on at most ten folds of whole groups, or else by leaving out each row. It is at least
    n noise², which is what an error of sd `noise` in each column adds to the loss. A `penalty_share` saves that search:
    the penalty is then this share of the columns' total variance. With `overwrite`, x is worked on in place.
    """
    weights = np.ones(len(x)) if weights is None else weights / weights[weights > 0].mean()
    weighty = np.flatnonzero(weights)
    if penalty_share is not None:
        problem = _Problem(x, y, weights, overwrite=overwrite)
        return problem.solve(penalty_share * float(problem.gram.trace()) / len(weighty) or 1.0)
    rows = weighty[np.sort(sample_rows(len(weighty), NARROW_ROWS if x.shape[1] <= NARROW else wide_rows, seed=0))]
    sample = None if len(rows) == len(x) else _Problem(x[rows], y[rows], weights[rows], overwrite=True)
    problem = _Problem(x, y, weights, overwrite=overwrite)
    sample = sample or problem
    least = noise**2 * len(weighty)
    if groups is None or len(np.unique(groups[rows])) < 2:
        return problem.solve(sample.best_penalty(None, least))
    # More rows average out noise but not the differences between groups, so this penalty grows with the rows.
    growth = len(weighty) / len(rows)
    return problem.solve(growth * sample.best_penalty(fold_numbers(len(rows), groups[rows], FOLDS), least / growth))


class _Problem:
    """Centred, weighted rows and the smaller of their two Gram matrices."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, *, overwrite: bool) -> None:
        x = np.asarray(x, np.result_type(x, np.float32))
        shares = weights / weights.sum()
        self.root = np.sqrt(weights)[:, None]
        # Taking away one row first leaves a constant column exactly 0, and a large offset harmless in float32.
        rough = x[weights.argmax()].copy()
        self.x = np.subtract(x, rough, out=x if overwrite else None)
        rest = shares.astype(x.dtype) @ self.x
        self.x -= rest
        if np.ptp(weights):
            self.x *= self.root.astype(x.dtype)
        self.x_mean, self.y_mean = rough.astype(np.float64) + rest, shares @ y
        self.y = (y - self.y_mean) * self.root
        self.is_wide = x.shape[1] > len(x)
        self.gram = self.x @ self.x.T if self.is_wide else self.x.T @ self.x

    def solve(self, penalty: float) -> Linear:
        # NumPy's threads still spin after the Gram matrix, and on a short job SciPy's would only wait for them.
        with one_blas_thread() if len(self.gram) < _THREADED_SIZE else nullcontext():
            factor = Cholesky(self.gram, penalty, self.gram.dtype)
            slopes = self._project(factor.solve(self.y)) if self.is_wide else factor.solve(self._project(self.y))
        return Linear(weights=slopes, bias=self.y_mean - self.x_mean @ slopes)

    def best_penalty(self, folds: Ints | None, least: float) -> float:
        """With the hat matrix H = U diag(s / (s + penalty)) Uᵀ, a fold's held-out errors are (I - H_ff)⁻¹ r_f."""
        variances, u = eigen(self.gram)
        if not variances[-1] > np.finfo(self.x.dtype).tiny or len(self.x) < 3:
            return max(1.0, least, float(variances[-1]))
        decades = 6 if self.x.dtype == np.float32 else 10
        penalties = variances[-1] * np.logspace(2, -decades, 2 * decades + 5)
        kept = variances > penalties[-1] / 100
        variances, u, penalties = variances[kept], u[:, kept], np.unique(np.maximum(penalties, least))[::-1]
        u = u if self.is_wide else self.x @ (u / np.sqrt(variances))
        intercept = self.root / np.linalg.norm(self.root)
        u = u.astype(np.float64, copy=False)
        u -= intercept @ (intercept.T @ u)
        u = np.hstack([intercept, u])
        loadings = u.T @ self.y
        # Every third penalty is tried, and then those beside the best.
        errors, tried = np.full(len(penalties), np.inf), np.arange(0, len(penalties), 3)
        for _ in range(2):
            gains = np.column_stack([np.ones(len(tried)), variances / (variances + penalties[tried, None])])
            fitted = np.hsplit(u @ np.hstack(list(gains[:, :, None] * loadings)), len(gains))
            errors[tried] = _held_out_errors(u, gains, self.y - np.array(fitted), folds)
            tried = np.unique((errors.argmin() + np.array([-2, -1, 1, 2])).clip(0, len(errors) - 1))
        return float(penalties[errors.argmin()])

    def _project(self, values: Floats) -> Floats:
        return np.asarray(values.T.astype(self.x.dtype) @ self.x, np.float64).T


def _held_out_errors(u: Floats, gains: Floats, residuals: Floats, folds: Ints | None) -> Floats:
    """For each row of gains, from its residuals [gains, rows, outputs]."""
    if folds is None:
        free = np.maximum(1 - gains @ np.square(u).T, 1e-15)
        return np.asarray((np.square(residuals).sum(axis=2) / free**2).sum(axis=1))
    held_out = (folds == fold for fold in range(folds.max() + 1))
    return np.asarray(np.sum([_fold_errors(u[rows], gains, residuals[:, rows]) for rows in held_out], axis=0))


@one_blas_thread()
def _fold_errors(u: Floats, gains: Floats, residuals: Floats) -> Floats:
    """|(I - U G Uᵀ)⁻¹ r|² for each row of gains, through the smaller of the two systems."""
    overlap = u.T @ u if len(u) > u.shape[1] else None
    errors = np.empty(len(gains))
    for index, (gain, residual) in enumerate(zip(gains, residuals, strict=True)):
        if overlap is None:
            shrunk = u * np.sqrt(gain)
            held_out = Cholesky(-(shrunk @ shrunk.T), 1.0).solve(residual)
        else:
            held_out = residual + u @ Cholesky(-overlap, 1 / gain).solve(u.T @ residual)
        errors[index] = np.square(held_out).sum()
    return errors
