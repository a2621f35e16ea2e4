"""Errors of estimates whose truth is known: in all, by group or period, and between two models."""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from grindsense.core.arrays import Floats
from grindsense.evaluation.figures import Difference, Fared
from grindsense.tasks.task import Measure

_MOST_PERIODS, _FEWEST_IN_A_PERIOD = 8, 5
_ROW = ("index_row", "start_s")


def with_periods(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that are in the order of time, each with the number of its period. Periods have equally many rows."""
    count = min(max(len(rows) // _FEWEST_IN_A_PERIOD, 1), _MOST_PERIODS)
    return rows.with_columns(period=(pl.int_range(pl.len()) * count // pl.len() + 1).cast(pl.String))


def fared(rows: pl.DataFrame, measure: Measure, name: str = "all") -> Fared:
    miss = pl.col("estimate") - pl.col("truth")
    extras = {"bias": miss.mean(), "coverage": pl.col("truth").is_between("low", "high").mean()}
    if measure == "error":
        extras = {"expected_error": 1 - pl.col("confidence").mean()}
    found = rows.select(loss=_loss(measure).mean(), unfamiliar=(pl.col("status") == "unfamiliar").mean(), **extras)
    figures = found.row(0, named=True)
    return Fared(name=name, examples=len(rows), error=float(_error(figures.pop("loss"), measure)), **figures)


def fared_by(rows: pl.DataFrame, column: str, measure: Measure) -> list[Fared]:
    return [fared(part, measure, part[column][0]) for part in rows.partition_by(column)]


def paired_difference(first: pl.DataFrame, other: pl.DataFrame, measure: Measure) -> Difference | None:
    """On the rows that both models scored, or where their windows differ, on the groups that both did.

    Rows of one group are alike, so the interval comes from leaving out whole groups in turn: a jackknife.
    """
    both = first.join(other, _ROW, how="semi", nulls_equal=True)
    if len(both) >= 0.5 * max(len(first), len(other)):
        first, other = both, other.join(first, _ROW, how="semi", nulls_equal=True)
    over = "group" if first["group"].n_unique() > 2 else "period"
    totals = [rows.group_by(over).agg(loss=_loss(measure).sum(), count=pl.len()) for rows in (first, other)]
    sums = totals[0].join(totals[1], over).sort(over).drop(over).to_numpy().astype(float)
    if not len(sums):
        return None

    def difference(sums: Floats) -> Floats:
        return _error(sums[..., 2] / sums[..., 3], measure) - _error(sums[..., 0] / sums[..., 1], measure)

    middle, pairs = float(difference(sums.sum(axis=0))), len(sums)
    reach = None
    if pairs > 1:
        reach = float(stdtrit(pairs - 1, 0.975) * difference(sums.sum(axis=0) - sums).std() * np.sqrt(pairs - 1))
    return Difference(
        model=other["model"][0],
        against=first["model"][0],
        target=first["target"][0],
        difference=middle,
        low=None if reach is None else middle - reach,
        high=None if reach is None else middle + reach,
        over=over,
        pairs=pairs,
    )


def _loss(measure: Measure) -> pl.Expr:
    estimate, truth = pl.col("estimate"), pl.col("truth")
    return (
        (estimate != truth).cast(float) if measure == "error" else (estimate - truth).abs() ** (1 + (measure == "rmse"))
    )


def _error(mean_loss: Floats, measure: Measure) -> Floats:
    return np.sqrt(mean_loss) if measure == "rmse" else mean_loss
