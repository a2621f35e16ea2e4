"""Learning what is unlike the training data as a whole, with a threshold from held-out groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.embedded.packing import to_bytes
from grindsense.frontends.rows import FeatureRows
from grindsense.model.familiar import Novelty
from grindsense.runtime.rows import sample_rows
from grindsense.runtime.scaling import Scaling, compressed
from grindsense.selection.scale import standardise

_FEWEST_ROWS, _MOST_ROWS, _FOLDS = 24, 1200, 4
_SHRINKAGE, _LEAST_SCATTER = 0.3, 0.02
_USUAL_SQUARED_NORM = 30


@dataclass(frozen=True)
class Measure:
    """It reads up to `columns` features and keeps up to `centres` rows.

    Its threshold is `margin` times the squared distance that the share `passed` of held-out rows stay within.
    """

    by_direction: bool
    columns: int
    centres: int
    neighbours: int
    passed: float
    margin: float = 1.0


def measures_for(*, classifies: bool, is_compact: bool) -> list[Measure]:
    """Distance between whitened rows shows a sensor out of step with the others. Direction shows a new class."""
    if is_compact:
        apart, aside = Measure(False, 16, 40, 1, 0.98, 1.25), Measure(True, 24, 48, 1, 0.92)
    else:
        apart, aside = Measure(False, 64, 256, 3, 0.98, 1.25), Measure(True, 128, 400, 3, 0.93)
    return [apart, aside] if classifies else [apart]


def fit_novelty(
    measure: Measure, rows: FeatureRows, labels: Ints, group: Ints, is_original: Bools, seed: int
) -> Novelty | None:
    """From training rows of plain features. Without classes, all `labels` are 0. Copies are not calibrated on."""
    if not rows.x.size:
        return None
    # A quantity that is never negative varies by factors, so it is compared on a logarithmic scale.
    known = np.nan_to_num(rows.x[:: len(rows) // _MOST_ROWS + 1])
    knee = 0.1 * (known.min(axis=0) >= 0) * np.maximum(np.median(known, axis=0), 1e-3 * known.mean(axis=0))

    def fitted(training: Ints) -> Novelty | None:
        return _Space(rows.names, knee, rows.x[training], labels[training]).novelty(measure)

    return calibrated(fitted, rows, group, is_original, seed, measure.passed, measure.margin)


def calibrated(
    fitted: Callable[[Ints], Novelty | None],
    rows: FeatureRows,
    group: Ints,
    is_original: Bools,
    seed: int,
    passed: float,
    margin: float,
) -> Novelty | None:
    """What `fitted` makes of a shuffled sample of the rows, with a threshold from groups that it was fitted without."""
    fold = np.unique(group, return_inverse=True)[1] % _FOLDS
    if not fold.any():
        fold = np.argsort(np.argsort(rows.start_s, kind="stable")) * _FOLDS // max(len(rows), 1)
    sample = np.random.default_rng(seed).permutation(sample_rows(len(rows), _MOST_ROWS, seed))
    distances: list[float] = []
    for held in (fold[sample] == number for number in np.unique(fold)):
        if (~held).sum() > _FOLDS and (novelty := fitted(sample[~held])):
            distances += novelty.distances(rows[sample[held & is_original[sample]]].columns(novelty.columns)).tolist()
    if len(distances) < _FEWEST_ROWS or not (novelty := fitted(sample)):
        return None
    return novelty.but(most=margin * float(np.quantile(distances, passed, method="higher")))


def with_centres(novelty: Novelty, rows: FeatureRows, *, is_compact: bool) -> Novelty:
    """For `adapt`: the new rows become familiar. Under a budget, they take the place of up to a third of the old."""
    count = min(len(rows), max(len(novelty.centres) // 3, _FEWEST_ROWS // 2))
    new = novelty.places(rows.columns(novelty.columns)[np.linspace(0, len(rows) - 1, count).astype(int)])
    kept = novelty.centres[: len(novelty.centres) - count if is_compact else 4 * _MOST_ROWS]
    return novelty.but(centres=to_bytes(np.vstack([new, kept])))


class _Space:
    """Standardised features, and how they scatter within a class."""

    def __init__(self, names: Sequence[str], knee: Floats, x: Floats, labels: Ints) -> None:
        bent = compressed(x, knee)
        self._names, self._knee, self._x, self._plain = names, knee, x, standardise(bent)
        z = self._plain.apply(bent)
        members = np.equal.outer(labels, np.unique(labels)).astype(float)
        self._residuals = z - members @ (members.T @ z / members.sum(axis=0)[:, None])
        self._scatter = self._residuals.var(axis=0) + _LEAST_SCATTER
        # Single precision could not follow a feature that varies by less.
        varies = (z.std(axis=0) > 0.5) & (self._plain.scale > 1e-5 * np.abs(self._plain.centre))
        self._usable, self._has_classes = np.flatnonzero(varies), members.shape[1] > 1

    def novelty(self, measure: Measure) -> Novelty | None:
        """The features that tell the classes apart best count most. Without classes, they are taken evenly."""
        usable, count = self._usable, min(measure.columns, len(self._usable))
        if not count:
            return None
        evenly = np.linspace(0, len(usable) - 1, count).round().astype(int)
        kept = np.sort(usable[np.argsort(self._scatter[usable])[:count] if self._has_classes else evenly])
        mixing, weights = None, 1 / self._scatter[kept]
        if measure.by_direction:
            weights *= np.sqrt(_USUAL_SQUARED_NORM / (weights @ weights))
        else:
            weights = np.sqrt(weights)
            scaled = self._residuals[:, kept] * weights
            variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
            # Turning back after the scaling keeps each coordinate close to its feature, so that one can be blamed.
            floor = max(_SHRINKAGE * variances.mean(), 1e-3)
            mixing = ((axes / np.sqrt(variances + floor)) @ axes.T).astype(np.float32)
        unbounded = np.full(count, np.inf)
        scaling = Scaling(
            centre=self._plain.centre[kept],
            scale=self._plain.scale[kept] / weights,
            low=-unbounded,
            high=unbounded,
            knee=self._knee[kept] if self._knee[kept].any() else None,
        )
        x = self._x[: measure.centres, kept]
        novelty = Novelty(
            columns=tuple(self._names[at] for at in kept),
            scaling=scaling,
            mixing=mixing,
            by_direction=measure.by_direction,
            centres=x,
            neighbours=measure.neighbours,
        )
        return novelty.but(centres=to_bytes(novelty.places(x)))
