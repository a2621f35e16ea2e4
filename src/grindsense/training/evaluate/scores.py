"""Scores of held-out estimates, as they go into metrics.json."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats

_CONFIDENCE_BINS = 10


def number_errors(estimates: Floats, truth: Floats) -> dict[str, Any]:
    """rMAE is the MAE over the mean truth. It has no meaning, and is None, where that mean is near zero."""
    miss, centred = estimates - truth, truth - truth.mean()
    spread = float(np.sqrt((centred @ centred) * estimates.var() * len(truth)))
    mae, level = float(np.abs(miss).mean()), abs(float(truth.mean()))
    return {
        "examples": len(truth),
        "mae": mae,
        "rmse": float(np.sqrt(np.mean(miss**2))),
        "rmae": mae / level if level > 0.5 * np.abs(truth).mean() else None,
        "r": float(centred @ estimates / spread) if spread else None,
        "r2": float(1 - (miss @ miss) / (centred @ centred)) if centred.any() else None,
    }


def number_scores(rows: pl.DataFrame) -> dict[str, Any]:
    def summary(part: pl.DataFrame) -> dict[str, Any]:
        inside = part["truth"].is_between(part["low"], part["high"])
        errors = number_errors(part["estimate"].to_numpy(), part["truth"].to_numpy())
        return errors | {"coverage": inside.mean(), "interval_width": (part["high"] - part["low"]).mean()}

    scores = summary(rows) | {"baseline": number_errors(rows["baseline"].to_numpy(), rows["truth"].to_numpy())}
    return scores | {f"per_{key}": _by(rows, key, summary) for key in ("group", "file")}


def class_scores(rows: pl.DataFrame, classes: Sequence[str]) -> dict[str, Any]:
    """`confusion` has a row for each true class. `calibration_error` is the mean gap of confidence from accuracy."""
    truth, estimate = (
        rows[name].cast(pl.Enum(classes)).to_physical().to_numpy().astype(int) for name in ("truth", "estimate")
    )
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, estimate), 1)
    hits, true, said = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    shares = rows.select(pl.col(f"p_{name}") for name in classes).to_numpy()
    confidence, right = rows["confidence"].to_numpy(), truth == estimate
    level = np.minimum((confidence * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)

    def summary(part: pl.DataFrame) -> dict[str, Any]:
        return {"examples": len(part), "error": (part["estimate"] != part["truth"]).mean()}

    def verdict(part: pl.DataFrame) -> dict[str, Any]:
        votes = part["estimate"].value_counts(name="votes").sort("votes", "estimate", descending=[True, False])
        return summary(part) | {"estimate": votes[0, "estimate"], "share": votes[0, "votes"] / len(part)}

    return summary(rows) | {
        "accuracy": float(right.mean()),
        "balanced_accuracy": float((hits[true > 0] / true[true > 0]).mean()),
        "log_loss": float(-np.log(np.maximum(shares[np.arange(len(truth)), truth], 1e-15)).mean()),
        "calibration_error": float(np.abs(np.bincount(level, confidence - right)).sum() / len(right)),
        "beyond_neighbour": float((np.abs(truth - estimate) > 1).mean()),
        "classes": list(classes),
        "confusion": confusion.tolist(),
        "per_class": [
            {
                "class": name,
                "examples": count,
                "precision": hit / told if told else None,
                "recall": hit / count if count else None,
            }
            for name, hit, count, told in zip(classes, hits.tolist(), true.tolist(), said.tolist(), strict=True)
        ],
        # With even classes, the training rows' commonest would be the held-out rows' rarest: too easy to beat.
        "baseline": {"error": float(1 - true.max() / len(truth))},
        "per_group": _by(rows, "group", summary),
        "per_file": [
            {"file": file, "truth": label} | verdict(part)
            for (file, label), part in rows.partition_by("file", "truth", as_dict=True).items()
        ],
    }


def _by(rows: pl.DataFrame, key: str, summary: Any) -> list[dict[str, Any]]:
    return [{key: name} | summary(part) for (name,), part in rows.partition_by(key, as_dict=True).items()]
