"""Support vector regression: libsvm's solver, on a Gram matrix that one matrix product makes."""

import numpy as np
from sklearn.svm import SVR

from grindsense.algorithms.space import Kernel, column_scales
from grindsense.core.arrays import Floats
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.rows import sample_rows


def fit_svr(
    x: Floats, y: Floats, *, degree: int | None = None, scale: float | None = None, most_rows: int = 4000, seed: int = 0
) -> KernelExpansion:
    """ε-insensitive regression for y [n], with C = iqr(y) / 1.349 and ε = C / 10, on at most `most_rows` random rows.

    On standardised inputs the kernel is exp(-|a - b|² / scale²), or with a degree (1 + a · b / scale²)^degree.
    The scale defaults to the root of the number of columns.
    """
    origin, sd = column_scales(x)
    lengths = np.where(sd > 0, sd, 1.0) * (np.sqrt(len(sd)) if scale is None else scale)
    kernel = (
        Kernel("squared_exponential", origin, lengths / np.sqrt(2))
        if degree is None
        else Kernel("polynomial", origin, lengths, degree)
    )
    lower, middle, upper = np.percentile(y, [25, 50, 75], method="hazen")
    unit = float((upper - lower) / 1.349 or y.std() or 1.0)
    rows = np.sort(sample_rows(len(x), most_rows, seed))
    z = kernel.scaled(x[rows])
    # In units of C the solver's tolerance means the same for every target.
    machine = SVR(kernel="precomputed", C=1.0, epsilon=0.1, tol=3e-3)
    machine.fit(kernel.among(z), (y[rows] - middle) / unit)
    centres, coefficients = z[machine.support_], unit * machine.dual_coef_.T
    bias = middle + unit * machine.intercept_[None]
    if degree == 1:
        # The coefficients sum to zero, so a linear machine is its trend alone.
        return kernel.expansion(centres[:0], coefficients[:0], np.vstack([bias, centres.T @ coefficients]), "linear")
    return kernel.expansion(centres, coefficients, bias)
