"""`--compare windows`: the held-out error with other lengths of window, as in the force paper's table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from grindsense.core.errors import GrindsenseError
from grindsense.frontends.windows import Windows
from grindsense.recipe.study import Study
from grindsense.training.evaluate.metrics import ByWindow, Metrics
from grindsense.training.evaluate.scores import errors_of
from grindsense.training.evaluate.validation import Validation

_PAPERS_S = (1.0, 0.1, 0.05)
_FACTORS = (2.0, 0.5)


def with_window_study(
    metrics: Metrics, validation: Validation, lengths_s: Sequence[float], validate: Callable[[Study], Validation]
) -> Metrics:
    """Each length is trained from the start, on the same folds. A hop that was given grows with the window."""
    examples, front = validation.examples, cast(Windows, validation.examples.front)
    usual = _PAPERS_S if examples.task.labels == "signal" else [factor * front.window_s for factor in _FACTORS]
    sizes = {round(length_s * front.signal.rate_hz): length_s for length_s in lengths_s or usual}
    found: dict[str, list[ByWindow]] = {target: [] for target in metrics.targets}
    for size, window_s in sorted((sizes | {front.size: front.window_s}).items(), reverse=True):
        hop_s, held_out = window_s * front.hop / front.size, validation.held_out
        problem = "Holding out a group leaves too few examples."
        try:
            if size != front.size:
                other = validate(examples.study.but(window=window_s, hop=examples.study.hop and hop_s, compare=()))
                hop_s, held_out = other.examples.front.hop_s or hop_s, other.held_out
        except GrindsenseError as refusal:
            held_out, problem = None, str(refusal)
        for target, entries in found.items():
            rows = None if held_out is None else held_out.filter("scored", target=target).drop_nulls("estimate")
            if rows is None or rows.is_empty():
                entries.append(ByWindow(window_s, hop_s, problem=problem))
            else:
                errors = errors_of(rows["estimate"].to_numpy(), rows["truth"].to_numpy(), examples.task.measure)
                entries.append(ByWindow(window_s, hop_s, errors))
    return replace(metrics, targets={name: replace(one, windows=found[name]) for name, one in metrics.targets.items()})
