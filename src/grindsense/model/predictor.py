"""From described rows to estimates. It is causal, so rows may arrive in pieces of any size."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError
from grindsense.features.history import History
from grindsense.frontends.rows import FeatureRows
from grindsense.model.countdown import VERDICTS, passes_left
from grindsense.model.head import Blend, Head, softmax
from grindsense.model.model import Model
from grindsense.runtime.kernel import KernelExpansion

STATUSES = ("ok", "idle", "unfamiliar", "bad-data")
Columns = dict[str, NDArray[Any]]
Labels = tuple[tuple[str, ...], NDArray[Any]]
_FEW_ROWS = 500


class Smoother:
    """The mean of the class scores of the last `length` rows that are not skipped."""

    def __init__(self, classes: int, length: int) -> None:
        names = [str(number) for number in range(classes)]
        self._history = History(names, [f"{name}|mean{length}" if length > 1 else name for name in names])

    def push(self, scores: Floats, fresh: Bools, skip: Bools) -> Floats:
        return np.where(skip[:, None], scores, self._history.push(scores, fresh, skip))


class Predictor:
    """Gives a frame with a row for each row and target. With `probabilities`, each class's has a column."""

    def __init__(self, model: Model, *, limit: float | None = None, probabilities: bool = False) -> None:
        self._model, self._probabilities = model, probabilities
        self._limit = model.study.limit if limit is None else limit
        if limit is not None and not (isinstance(limit, Real) and np.isfinite(limit)):
            raise GrindsenseError(f"--limit takes a number, in the target's unit, not {limit!r}.")
        if self._limit is not None and not all(head.curve for head in model.heads):
            raise GrindsenseError(
                "--limit needs a wear model that knows a tool's age. Train one with --group or --order."
            )
        self._inputs, self._columns = (*model.features, *model.context.columns), tuple(model.columns)
        self._history = History(self._inputs, model.columns)
        classifier = model.router or model.heads[0]
        self._smoother = Smoother(len(classifier.classes), classifier.smooth)
        self._tracks = np.full((len(model.heads), 1), np.nan)

    @property
    def state(self) -> dict[str, Floats]:
        """What is remembered of a tool's life. Writing into these arrays restores it."""
        return {"history": self._history.state, "tracks": self._tracks}

    def push(self, rows: FeatureRows) -> pl.DataFrame:
        model = self._model
        x = rows.columns(self._inputs)
        x[rows.bad, : len(model.features)] = 0
        rows = replace(rows, names=self._columns, x=self._history.push(x, rows.fresh, rows.bad))
        idle, unfamiliar = model.is_idle(rows), model.familiar.rejects(rows)
        status = np.where(rows.bad, 3, np.where(unfamiliar, 2, idle))
        head = model.router or model.heads[0]
        if head.classes:
            scores = self._smoother.push(head.scores(head.blends[0], rows), rows.fresh, rows.bad | idle)
            shares = softmax(scores)
            chosen = shares.argmax(axis=1)
            label = head.classes, chosen
        if model.study.classifies:
            columns = {"confidence": shares.max(axis=1)}
            if self._probabilities:
                columns |= {f"p_{name}": shares[:, number] for number, name in enumerate(head.classes)}
            return self._frame(rows, status, [columns], estimate=label)

        by_target: dict[str, Columns] = {target: {} for target in model.targets}
        for number, own in enumerate(model.heads):
            answers = np.ones(len(rows), bool) if own.when is None else chosen == head.classes.index(own.when)
            if own.when is not None and len(rows) and not answers.any():
                continue
            found = self._numbers(own, rows, answers & ~rows.bad, unfamiliar, self._tracks[number])
            for name, values in found.items():
                earlier = by_target[own.target].get(name)
                by_target[own.target][name] = values if earlier is None else np.where(answers, values, earlier)
        return self._frame(rows, status, list(by_target.values()), **({"recognised": label} if model.router else {}))

    def _numbers(self, head: Head, rows: FeatureRows, todo: Bools, unfamiliar: Bools, track: Floats) -> Columns:
        estimate, half = np.full((2, len(rows)), np.nan)
        for blend in head.blends:
            own = todo & (rows.known >= blend.needs)
            todo = todo & ~own
            part = rows if own.all() else rows[own]
            if len(part):
                estimate[own] = head.scores(blend, part)[:, 0]
            if blend.tracking and head.curve:
                curve = head.curve.predict(rows)[:, 0]
                estimate[own] = blend.tracking.follow(estimate, curve, rows.fresh, ~own | unfamiliar, track)[own]
            if len(part):
                half[own] = _half_width(head, blend, part, estimate[own])
        columns: Columns = {"estimate": estimate, "low": estimate - half, "high": estimate + half}
        if self._limit is not None and head.curve:
            life = passes_left(head.curve, rows, estimate, half, self._limit, head.pace_margin)
            columns |= zip(("passes_left", "passes_left_low", "passes_left_high", "verdict"), life, strict=True)
        return columns

    def _frame(self, rows: FeatureRows, status: NDArray[Any], targets: list[Columns], **labels: Labels) -> pl.DataFrame:
        count = len(targets)
        row = np.repeat(np.arange(len(rows)), count)
        frame = {
            "start_s": _floats(rows.start_s[row].round(9)),
            "end_s": _floats(rows.end_s[row].round(9)),
            "target": _named(self._model.targets, np.arange(len(row)) % count),
            "estimate": None,
            "status": _named(STATUSES, status[row]),
        }
        bad = rows.bad[row]
        for name in targets[0]:
            values = np.array([columns[name] for columns in targets]).T.ravel()
            is_label = name == "verdict"
            frame[name] = _labels(VERDICTS, values, bad) if is_label else _floats(np.where(bad, np.nan, values))
        frame |= {name: _labels(names, numbers[row], bad) for name, (names, numbers) in labels.items()}
        return pl.DataFrame([series.alias(name) for name, series in frame.items() if series is not None])


def _half_width(head: Head, blend: Blend, rows: FeatureRows, estimates: Floats) -> Floats:
    assert blend.band is not None
    first, half = head.members[0], blend.band.half_width(estimates)
    if blend.by_spread and isinstance(first.model, KernelExpansion):
        return half * first.model.spread(first.inputs(rows))
    return half


def _floats(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=True)


def _labels(names: tuple[str, ...], numbers: NDArray[Any], empty: Bools) -> pl.Series:
    return _named([*names, None], np.where(empty, len(names), numbers))


def _named(names: Sequence[str | None], numbers: NDArray[Any]) -> pl.Series:
    # `gather` starts Polars' query engine, which for a few rows costs far more than the work.
    if len(numbers) < _FEW_ROWS:
        return pl.Series([names[number] for number in numbers.tolist()], dtype=pl.String)
    return pl.Series(names, dtype=pl.String).gather(numbers)
