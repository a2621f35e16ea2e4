"""Whether a model has drifted: whether it does worse than the variety of its training groups can explain."""

from collections.abc import Iterator
from math import inf, sqrt

from scipy.special import stdtrit

from grindsense.evaluation.figures import Fared
from grindsense.model.promise import Promise
from grindsense.training.evaluate.verdict import amount
from grindsense.training.fit.calibration import COVERAGE

_SURE = 0.975
_WORSE, _WORSE_POINTS, _LOST_COVERAGE = 1.4, 0.02, 0.2
"""A change must also be at least this large, however sure it is."""

_UNKNOWN_SD = 0.2
"""How much a share is taken to vary by group, for a model that holds no promise."""

_MOSTLY = 0.5
_FEWEST_DEGREES = 4


def signs_of_drift(found: Fared, groups: int, promise: Promise | None, unit: str) -> Iterator[str]:
    """A clause for each sign, in rows from this number of `groups`."""
    luck = sqrt(1 / groups + (1 / promise.groups if promise else 0))
    # The spread among a few groups is itself uncertain. With very few, the bound would rule out nothing.
    sds = float(stdtrit(max(promise.groups - 1, _FEWEST_DEGREES) if promise else inf, _SURE))
    if found.expected_error is not None:
        usual, sd = (promise.error, promise.error_sd) if promise else (found.expected_error, _UNKNOWN_SD / 2)
        if found.error > max(usual + sds * _share_sd(usual, sd * luck, found), _WORSE * usual + _WORSE_POINTS):
            source = "training promised" if promise else "its confidence implies"
            yield f"{found.error:.1%} of its labels are wrong, where {source} {usual:.1%}"
    elif promise:
        scatter = sqrt((promise.error_sd * luck) ** 2 + promise.error**2 / (2 * found.examples))
        if found.error > max(promise.error + sds * scatter, _WORSE * promise.error):
            yield f"its error is {amount(found.error, unit)}, where training promised {amount(promise.error, unit)}"
    if found.coverage is not None:
        usual = min(promise.coverage, COVERAGE) if promise and promise.coverage is not None else COVERAGE
        sd = promise.coverage_sd if promise and promise.coverage_sd is not None else _UNKNOWN_SD
        if found.coverage < usual - max(sds * _share_sd(usual, sd * luck, found), _LOST_COVERAGE):
            yield f"its 90% interval holds {found.coverage:.0%} of the measurements"
    if found.unfamiliar > _MOSTLY:
        yield f"{found.unfamiliar:.0%} of the examples are unlike its training data"


def _share_sd(share: float, among_groups: float, found: Fared) -> float:
    return sqrt(among_groups**2 + max(share * (1 - share), 0.01) / found.examples)
