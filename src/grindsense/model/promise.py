"""What training measured on held-out groups, kept so that `evaluate` can hold the model to it."""

from grindsense.core.frozen import Frozen


class Promise(Frozen):
    """One target's held-out `error` and `coverage`, and how each varied from one of the `groups` to another."""

    error: float
    error_sd: float
    coverage: float | None = None
    coverage_sd: float | None = None
    groups: int
