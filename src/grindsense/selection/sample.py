"""The rows that a ranking looks at."""

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.runtime.rows import sample_rows
from grindsense.selection.scale import standardise


def standard_sample(x: Floats, y: Floats, most_rows: int, seed: int) -> tuple[Floats, Floats]:
    """At most `most_rows` rows in random order, standardised. Unknown values and constant columns become 0."""
    rows = sample_rows(len(x), most_rows, seed)
    return _standard(x[rows]), _standard(y[rows, None])[:, 0]


def _standard(x: Floats) -> Floats:
    z = standardise(x).apply(x)
    z[np.isinf(z)] = 0
    z[:, np.ptp(z, axis=0) < 1] = 0
    return z
