"""Scores of held-out estimates. Each takes one target's rows of `predictions.csv`, so any model's can be scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.core.arrays import Bools, Floats
from grindsense.model.life import sequences
from grindsense.tasks.task import Measure
from grindsense.training.evaluate.metrics import (
    ClassPart,
    ClassScore,
    Errors,
    Life,
    LifeScore,
    NumberErrors,
    NumberPart,
    NumberScore,
    OneClass,
    Timing,
    Vote,
)
from grindsense.training.fit.calibration import true_passes_left

_CONFIDENCE_BINS = 10


def errors_of(estimates: NDArray[Any], truth: NDArray[Any], measure: Measure) -> Errors:
    return (
        Errors(error=float(np.mean(estimates != truth))) if measure == "error" else _errors(estimates, truth, measure)
    )


def _errors(estimates: Floats, truth: Floats, measure: Measure) -> NumberErrors:
    miss, centred = estimates - truth, truth - truth.mean()
    spread = float(np.sqrt((centred @ centred) * estimates.var() * len(truth)))
    mae, rmse, level = float(np.abs(miss).mean()), float(np.sqrt(np.mean(miss**2))), abs(float(truth.mean()))
    return NumberErrors(
        error=mae if measure == "mae" else rmse,
        examples=len(truth),
        mae=mae,
        rmse=rmse,
        rmae=mae / level if level > 0.5 * np.abs(truth).mean() else None,
        r=float(centred @ estimates / spread) if spread else None,
        r2=float(1 - (miss @ miss) / (centred @ centred)) if centred.any() else None,
    )


def number_score(rows: pl.DataFrame, measure: Measure) -> NumberScore:
    """It reads `estimate`, `low`, `high`, `truth`, `baseline`, `group` and `file`."""

    def summary(part: pl.DataFrame) -> dict[str, Any]:
        inside = part["truth"].is_between(part["low"], part["high"])
        errors = _errors(part["estimate"].to_numpy(), part["truth"].to_numpy(), measure)
        return vars(errors) | {"coverage": inside.mean(), "interval_width": (part["high"] - part["low"]).mean()}

    return NumberScore(
        **summary(rows),
        baseline=_errors(rows["baseline"].to_numpy(), rows["truth"].to_numpy(), measure),
        per_group=[NumberPart(group=part["group"][0], **summary(part)) for part in rows.partition_by("group")],
        per_file=[NumberPart(file=part["file"][0], **summary(part)) for part in rows.partition_by("file")],
    )


def class_score(rows: pl.DataFrame, classes: Sequence[str]) -> ClassScore:
    """It reads `estimate`, `confidence`, each class's probability, `truth`, `group` and `file`."""
    truth, estimate = (
        rows[name].cast(pl.Enum(classes)).to_physical().to_numpy().astype(int) for name in ("truth", "estimate")
    )
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, estimate), 1)
    hits, true, said = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    shares = rows.select(pl.col(f"p_{name}") for name in classes).to_numpy()
    confidence, right = rows["confidence"].to_numpy(), truth == estimate
    level = np.minimum((confidence * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)

    return ClassScore(
        examples=len(rows),
        error=_wrong(rows),
        accuracy=float(right.mean()),
        balanced_accuracy=float((hits[true > 0] / true[true > 0]).mean()),
        log_loss=float(-np.log(np.maximum(shares[np.arange(len(truth)), truth], 1e-15)).mean()),
        calibration_error=float(np.abs(np.bincount(level, confidence - right)).sum() / len(right)),
        beyond_neighbour=float((np.abs(truth - estimate) > 1).mean()),
        classes=list(classes),
        confusion=confusion.tolist(),
        per_class=[
            OneClass(
                name=name, examples=count, precision=hit / told if told else None, recall=hit / count if count else None
            )
            for name, hit, count, told in zip(classes, hits.tolist(), true.tolist(), said.tolist(), strict=True)
        ],
        # With even classes, the training rows' commonest would be the held-out rows' rarest: too easy to beat.
        baseline=Errors(error=float(1 - true.max() / len(truth))),
        per_group=[
            ClassPart(group=part["group"][0], examples=len(part), error=_wrong(part))
            for part in rows.partition_by("group")
        ],
        per_file=[_vote(part) for part in rows.partition_by("file", "truth")],
    )


def _wrong(rows: pl.DataFrame) -> float:
    return float((rows["estimate"] != rows["truth"]).sum() / len(rows))


def _vote(rows: pl.DataFrame) -> Vote:
    votes = rows["estimate"].value_counts(name="votes").sort("votes", "estimate", descending=[True, False])
    (winner, count), (file, truth) = votes.row(0), rows.select("file", "truth").row(0)
    return Vote(
        file=file, truth=truth, examples=len(rows), error=_wrong(rows), estimate=winner, share=count / len(rows)
    )


def life_score(rows: pl.DataFrame, fresh: Bools, limit: float, *, rising: bool) -> LifeScore:
    """How the advice fared on the lives whose measured wear reached the limit. The rows go along each life.

    Advice is late if the first pass at or past the limit was made before it came. Otherwise it wasted the whole
    passes that could still have been made, as a share of the life.
    """
    truth = true_passes_left(rows["truth"].fill_null(np.nan).to_numpy(), fresh, limit, rising=rising)
    warned = (rows["verdict"] != "fine").fill_null(False).to_numpy()
    told = (rows["verdict"] == "dress now").fill_null(False).to_numpy()
    lives, spans, unfinished, false_alarms = [], [], 0, 0
    for start, stop in sequences(fresh).tolist():
        if np.isnan(truth[start]):
            unfinished, false_alarms = unfinished + 1, false_alarms + bool(told[start:stop].any())
        else:
            passes = int(np.ceil(truth[start]))
            sound = slice(start, start + passes)
            timings = _timing(warned[sound], passes), _timing(told[sound], passes)
            lives.append(
                Life(rows["group"][start], passes, *timings, _first(warned[start:stop]), _first(told[start:stop]))
            )
            spans.append(sound)
    left, low, high = rows.select("passes_left", "passes_left_low", "passes_left_high").to_numpy().T
    judged = (truth > 0) & np.isfinite(left)
    by_clock, lengths = np.full(len(truth), np.nan), [truth[span.start] for span in spans]
    for number, span in enumerate(spans if len(spans) > 1 else []):
        by_clock[span] = np.maximum(np.median(np.delete(lengths, number)) - np.arange(span.stop - span.start), 0)
    return LifeScore(
        limit=limit,
        lives=len(lives),
        unfinished_lives=unfinished,
        unfinished_told_to_dress=false_alarms,
        warning=_over_lives([life.warning for life in lives]),
        dress_now=_over_lives([life.dress_now for life in lives]),
        mae_passes=float(np.abs(left - truth)[judged].mean()) if judged.any() else None,
        clock_mae_passes=float(np.abs(by_clock - truth)[judged].mean()) if judged.any() and len(spans) > 1 else None,
        coverage=float(((low <= truth) & (truth <= high))[judged].mean()) if judged.any() else None,
        per_life=lives,
    )


def _first(said: Bools) -> int | None:
    return int(said.argmax()) + 1 if said.any() else None


def _timing(said: Bools, passes: int) -> Timing:
    return Timing(False, (passes - 1 - int(said.argmax())) / passes) if said.any() else Timing(True, None)


def _over_lives(timings: Sequence[Timing]) -> Timing:
    wasted = [timing.wasted for timing in timings if timing.wasted is not None]
    return Timing(len(timings) - len(wasted), float(np.mean(wasted)) if wasted else None)
