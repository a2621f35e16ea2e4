"""The self-test's vectors: the model's excerpt of its training data, and what Python makes of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from grindsense.embedded.fronts import in_c
from grindsense.embedded.layout import Layout
from grindsense.embedded.literals import array
from grindsense.frontends.causes import STATUSES
from grindsense.frontends.rows import FeatureRows
from grindsense.model.countdown import VERDICTS
from grindsense.model.life import ToolLife
from grindsense.model.model import Excerpt
from grindsense.model.predictor import Predictor

TOLERANCE = 0.001
"""The share of a target's range within which two estimates agree."""

_NUMBERS = ("estimate", "low", "high", "passes_left", "passes_left_low", "passes_left_high")


def vectors(layout: Layout) -> str:
    model, excerpt = layout.model, layout.model.excerpt
    assert excerpt is not None
    assert model.memory is not None
    pieces = list(excerpt.pieces)
    if not model.front.signals:
        pieces = [pieces[0][:, [model.front.sensors.index(sensor) for sensor in layout.sensors]]]
    estimates = Predictor(model).push(_rows(layout, excerpt)).to_dicts()
    count, y = len(model.targets), model.memory.y
    expected = [_result(layout, estimates[at : at + count]) for at in range(0, len(estimates), count)]
    sizes = {"PIECES": len(pieces), "RESULTS": len(expected), "CLASSIFIES": int(model.classifies)}
    arrays = {
        "double tolerances": (TOLERANCE * np.nan_to_num(np.fmax.reduce(y) - np.fmin.reduce(y))).tolist(),
        "double samples": [*(value for piece in pieces for value in piece.ravel().tolist()), 0],
        "grindsense_result expected": expected,
    }
    return "\n".join(
        [
            "".join(f"#define SELFTEST_{name} {size}\n" for name, size in sizes.items()),
            "static const double settings[] = GRINDSENSE_EXAMPLE_SETTINGS;",
            "typedef long shape[2]; /* Samples, and values in each. */",
            array("static const shape shapes", [piece.shape for piece in pieces]),
            *(array(f"static const {declaration}", values) for declaration, values in arrays.items()),
        ]
    )


def _rows(layout: Layout, excerpt: Excerpt) -> FeatureRows:
    """As one run of samples, or as the first passes of a fresh tool."""
    model, context = layout.model, layout.model.context
    rows = in_c(model.front).described(excerpt.pieces, model.features)
    rows = rows.with_columns(context.setting_columns, np.tile(excerpt.settings, (len(rows), 1)))
    first = np.arange(len(rows)) == 0
    rows = ToolLife(context.clock).follow(rows, np.full(len(rows), np.nan), starts=first, is_new=first)
    return replace(rows, fresh=rows.fresh | layout.stands_alone)


def _result(layout: Layout, rows: list[dict[str, Any]]) -> tuple[Any, ...]:
    """`rows` has one window's or pass's estimate of each target."""
    first, classifies = rows[0], layout.model.classifies
    label = first["estimate"] if classifies else first.get("recognised")
    targets = tuple(
        (*(_number(None if classifies else row.get(name)) for name in _NUMBERS), _place(row.get("verdict"), VERDICTS))
        for row in rows
    )
    status, confidence = STATUSES.index(first["status"]), _number(first.get("confidence"))
    unchecked = (0, -1, 0) if layout.model.front.time_scale else (0, -1)
    return status, _place(label, layout.heads[0].classes), confidence, targets, *unchecked


def _number(value: float | None) -> float:
    return np.nan if value is None else value


def _place(name: str | None, names: tuple[str, ...]) -> int:
    return -1 if name is None else names.index(name)
