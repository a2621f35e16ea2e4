"""From described rows to estimates. Rows may arrive in pieces of any size."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError
from grindsense.features.history import History
from grindsense.frontends.causes import FIRST_OF_STATUS, STATUSES, Cause, Fault
from grindsense.frontends.rows import FeatureRows
from grindsense.model.countdown import VERDICTS
from grindsense.model.head import softmax
from grindsense.model.measurements import measurements_of
from grindsense.model.model import Model
from grindsense.model.past import Past
from grindsense.model.status import causes_of, refusing_empty
from grindsense.model.waiting import Decoding, Surrounder
from grindsense.model.wear import WearFollower

Columns = dict[str, NDArray[Any]]
Labels = tuple[tuple[str, ...], NDArray[Any]]
_FEW_ROWS = 500
_STATUS_OF = np.searchsorted(FIRST_OF_STATUS, list(Cause), side="right") - 1


class Smoother:
    """The mean of the class scores of the last `length` rows that are not skipped, or that a gap has not taken."""

    def __init__(self, classes: int, length: int) -> None:
        self._length = length
        names = [str(number) for number in range(classes)]
        self._history = History(names, [f"{name}|mean{length}" if length > 1 else name for name in names])

    def push(self, scores: Floats, rows: FeatureRows, skip: Bools) -> Floats:
        fresh = rows.fresh | (rows.missed >= self._length)
        return np.where(skip[:, None], scores, self._history.push(scores, fresh, skip))


class Predictor:
    """Gives a frame with a row for each row and target. With `probabilities`, each class's has a column.

    With `marks_idle`, a number's column `idle` says where the tool does no work, which a worse status would hide.
    A timeline's rows come out in the same order, but only once their delay has passed.
    """

    def __init__(
        self, model: Model, *, limit: float | None = None, probabilities: bool = False, marks_idle: bool = False
    ) -> None:
        self._model, self._probabilities, self._marks_idle = model, probabilities, marks_idle
        self._limit = model.study.limit if limit is None else limit
        if limit is not None and not (isinstance(limit, Real) and np.isfinite(limit)):
            raise GrindsenseError(f"--limit takes a number, in the target's unit, not {limit!r}.")
        if self._limit is not None and not all(head.curve for head in model.heads):
            raise GrindsenseError(
                "--limit needs a wear model that knows a tool's age. Train one with --group or --order."
            )
        self._inputs, self._columns = (*model.features, *model.context.columns), tuple(model.columns)
        scale, classifier = model.front.time_scale, model.router or model.heads[0]
        self._history = History(self._inputs, self._inputs if scale else model.columns)
        self.remembered = self._history.remembered
        self._surrounder = scale and Surrounder(scale, self._inputs, model.columns)
        self._decoding = (
            Decoding(classifier.decoder, scale.lag, len(classifier.classes)) if scale and classifier.decoder else None
        )
        self._past = Past()
        self._smoother = Smoother(len(classifier.classes), classifier.smooth)
        self._tracks = np.full((len(model.heads), 1), np.nan)
        self.wear = WearFollower(model.heads, self._limit)

    @property
    def state(self) -> dict[str, Floats]:
        """What is remembered of a tool's life. Writing into these arrays restores it."""
        return {"history": self._history.state, "tracks": self._tracks, **self.wear.state}

    def provisional(self, rows: FeatureRows) -> pl.DataFrame:
        """What `push` would give if these were the last rows. Nothing is remembered of them."""
        unchanging = (self._model, *self._model.heads)
        return deepcopy(self, {id(part): part for part in unchanging}).push(rows)

    def push(self, rows: FeatureRows, *, last: bool = True) -> pl.DataFrame:
        """Unless these are the `last` rows of their recording, a timeline's latest rows wait for more."""
        model = self._model
        measured = measurements_of(model, rows) if model.estimates_wear else None
        rows = self._viewed(refusing_empty(model, rows), last=last)
        idle, outside = model.is_idle(rows), model.familiar.rejects(rows)
        causes = causes_of(model, rows, idle, outside)
        head = model.router or model.heads[0]
        if head.classes:
            scores = self._smoother.push(head.scores(head.blends[0], rows), rows, rows.bad | idle)
            if self._decoding:
                rows, scores, causes = self._decoding.push(rows, scores, causes, last=last)
            shares = softmax(scores)
            chosen = shares.argmax(axis=1)
            label = head.classes, chosen
        if model.classifies:
            columns = {"confidence": shares.max(axis=1)}
            if self._probabilities:
                columns |= {f"p_{name}": shares[:, number] for number, name in enumerate(head.classes)}
            return self._frame(rows, causes, [columns], estimate=label)

        by_target: dict[str, Columns] = {target: {} for target in model.targets}
        for number, answering in enumerate(model.heads):
            when = answering.when
            answers = np.ones(len(rows), bool) if when is None else chosen == head.classes.index(when)
            if when is not None and len(rows) and not answers.any():
                continue
            columns = by_target[answering.target]
            for name, values in self._numbers(number, rows, answers & ~rows.bad, outside, measured).items():
                columns[name] = np.where(answers, values, columns[name]) if name in columns else values
        frame = self._frame(rows, causes, list(by_target.values()), **({"recognised": label} if model.router else {}))
        return frame.with_columns(idle=idle.repeat(len(by_target))) if self._marks_idle else frame

    def _viewed(self, rows: FeatureRows, *, last: bool) -> FeatureRows:
        """The rows with the model's columns, among them the views of their past or their surroundings."""
        model = self._model
        if model.start:
            rows = self._past.push(rows, ~model.start.rejects(rows))
        x = rows.columns(self._inputs)
        x[rows.bad, : len(model.features)] = 0
        if self._surrounder:
            return self._surrounder.push(replace(rows, names=self._inputs, x=x), last=last)
        return replace(rows, names=self._columns, x=self._history.push(x, rows.fresh, rows.bad))

    def _numbers(self, number: int, rows: FeatureRows, todo: Bools, outside: Bools, measured: Floats | None) -> Columns:
        """Each row goes to the first blend of that head whose needs it meets, or else to the last."""
        head, track = self._model.heads[number], self._tracks[number]
        estimate, half = np.full((2, len(rows)), np.nan)
        for blend in head.blends:
            served = todo if blend is head.blends[-1] else todo & (rows.known >= blend.needs)
            todo = todo & ~served
            part = rows if served.all() else rows[served] if served.any() else None
            if part:
                estimate[served] = head.scores(blend, part)[:, 0]
            if blend.tracking and head.curve:
                curve = head.curve.predict(rows)[:, 0]
                estimate[served] = blend.tracking.follow(estimate, curve, rows.fresh, ~served | outside, track)[served]
            if part:
                half[served] = head.half_width(blend, part, estimate[served])
        if measured is None:
            return {"estimate": estimate, "low": estimate - half, "high": estimate + half}
        values = measured[:, self._model.targets.index(head.target)].copy()
        return self.wear.columns(number, rows, estimate, half, values, outside)

    def _frame(
        self, rows: FeatureRows, causes: tuple[Ints, Ints], targets: list[Columns], **labels: Labels
    ) -> pl.DataFrame:
        count, (cause, subject) = len(targets), causes
        row = np.repeat(np.arange(len(rows)), count)
        frame = {
            "start_s": _floats(rows.start_s[row].round(9)),
            "end_s": _floats(rows.end_s[row].round(9)),
            "target": _named(self._model.targets, np.arange(len(row)) % count),
            "estimate": None,
            "status": _named(STATUSES, _STATUS_OF[cause[row]]),
        }
        bad = rows.bad[row]
        for name in targets[0]:
            values = np.array([columns[name] for columns in targets]).T.ravel()
            is_label = name == "verdict"
            frame[name] = (
                _labels(VERDICTS, values.astype(int), bad) if is_label else _floats(np.where(bad, np.nan, values))
            )
        frame |= {name: _labels(names, numbers[row], bad) for name, (names, numbers) in labels.items()}
        frame["reason"] = self._reasons(cause[row], subject[row])
        return pl.DataFrame([series.alias(name) for name, series in frame.items() if series is not None])

    def _reasons(self, cause: Ints, subject: Ints) -> pl.Series:
        if not cause.any():
            return _named([None], cause)
        codes, which = np.unique(cause + len(Cause) * (subject + 1), return_inverse=True)
        faults = (Fault(Cause(code % len(Cause)), code // len(Cause) - 1) for code in codes.tolist())
        return _named([fault.reason(self._model.subjects) for fault in faults], which)


def _floats(values: Floats) -> pl.Series:
    return pl.Series(values, nan_to_null=True)


def _labels(names: tuple[str, ...], numbers: NDArray[Any], empty: Bools) -> pl.Series:
    return _named([*names, None], np.where(empty, len(names), numbers))


def _named(names: Sequence[str | None], numbers: NDArray[Any]) -> pl.Series:
    # `gather` starts Polars' query engine, which for a few rows costs far more than the work.
    if len(numbers) < _FEW_ROWS:
        return _texts(tuple([names[number] for number in numbers.tolist()]))
    return pl.Series(names, dtype=pl.String).gather(numbers)


@lru_cache(maxsize=256)
def _texts(cells: tuple[str | None, ...]) -> pl.Series:
    """A stream gives the same few columns of words again and again. A frame takes a copy."""
    return pl.Series(cells, dtype=pl.String)
