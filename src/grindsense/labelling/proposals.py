"""What a model makes of a recording. None of it is a label until the user accepts it."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from grindsense.monitor.monitor import Monitor
from grindsense.monitor.timeline import timeline

UNSURE_BELOW = 0.7


def proposals(monitor: Monitor, row: Mapping[str, object], target: str, reading: Mapping[str, Any]) -> dict[str, Any]:
    """The model's stretches, the spans in which it is unsure and why, and the step between its estimates.

    `row` is an index row for the whole recording, with its files and settings.
    """
    estimates = monitor.predict(index=pl.DataFrame([row]), **reading)
    estimates = estimates.filter(pl.col("target") == target).drop_nulls("start_s")
    status = pl.col("status").cast(pl.String)
    doubt = (
        pl.when(status.is_in(["ok", "idle"]).not_())
        .then(status)
        .when(pl.col("confidence") < UNSURE_BELOW, status == "ok")
        .then(pl.lit("unsure"))
        .otherwise(pl.lit(""))
    )
    # A status that stands in for a class is no proposal, though a class may have the same name.
    classes = pl.when(status.is_in(["idle", "bad-data"])).then(pl.lit("")).otherwise(pl.col("estimate").cast(pl.String))
    return {
        "stretches": _stretches(estimates, classes),
        "doubts": _stretches(estimates, doubt),
        "step_s": estimates["start_s"].diff().median() or 0.0,
    }


def _stretches(estimates: pl.DataFrame, label: pl.Expr) -> list[dict[str, Any]]:
    found = timeline(estimates.with_columns(estimate=label, status=pl.lit("ok"))).filter(pl.col("estimate") != "")
    return found.select("start_s", "end_s", pl.col("confidence").fill_nan(None), label="estimate").to_dicts()
