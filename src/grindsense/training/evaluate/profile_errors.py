"""The load profile of each held-out recording's estimates, beside that of its measured loads."""

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats
from grindsense.model.profile_errors import FIGURES, PERCENTILES, ProfileErrors

_FEWEST_WINDOWS, _FEWEST_RECORDINGS = 10, 3


def profile_errors(held_out: pl.DataFrame, is_idle: Bools) -> dict[str, ProfileErrors]:
    """By target, where there are enough recordings. `is_idle` is the reference's word on each row of the examples."""
    in_contact = pl.Series(~is_idle[held_out["row"].to_numpy()])
    # The status of an unfamiliar window does not say whether the model took it for contact.
    seems_so = (pl.col("status") == "ok") | ((pl.col("status") == "unfamiliar") & pl.col("in_contact"))
    windows = held_out.with_columns(in_contact=in_contact).drop_nulls(["truth", "estimate"])
    windows = windows.select(
        "target", "file", "group", pl.when("in_contact").then("truth"), pl.when(seems_so).then("estimate")
    )
    counts = (pl.col(name).count().over("target", "file") >= _FEWEST_WINDOWS for name in ("truth", "estimate"))
    return {
        str(target): _errors(rows)
        for (target,), rows in windows.filter(*counts).partition_by("target", as_dict=True).items()
        if rows["file"].n_unique() >= _FEWEST_RECORDINGS and rows["group"].n_unique() > 1 and rows["truth"].std()
    }


def _errors(rows: pl.DataFrame) -> ProfileErrors:
    """Student's prediction interval, which is widened to hold the figure itself. Only groups are independent."""
    from scipy.special import stdtrit

    misses = np.array([_figures(one["truth"]) - _figures(one["estimate"]) for one in rows.partition_by("file")])
    groups = rows["group"].n_unique()
    reach = stdtrit(groups - 1, 0.95) * misses.std(axis=0, ddof=1) * np.sqrt(1 + 1 / groups)
    low, high = np.minimum(misses.mean(axis=0) - reach, 0), np.maximum(misses.mean(axis=0) + reach, 0)
    spread = rows.select(pl.col("estimate").std() / pl.col("truth").std()).item()
    bounds = dict(zip(FIGURES, zip(low.tolist(), high.tolist(), strict=True), strict=True))
    return ProfileErrors(recordings=len(misses), bounds=bounds, spread=spread)


def _figures(cells: pl.Series) -> Floats:
    loads = cells.drop_nulls().to_numpy()
    return np.array([loads.mean(), *np.percentile(loads, PERCENTILES), loads.min(), loads.max()])
