"""How far the load profile from a force model's estimates lay from the measured one, on held-out recordings."""

from grindsense.core.frozen import Frozen

PERCENTILES = (5, 50, 95, 99)
FIGURES = ("mean", *(f"p{percent}" for percent in PERCENTILES), "least", "greatest")


class ProfileErrors(Frozen):
    """For each of the `FIGURES`, the `bounds` hold the true figure less the estimated one in 90% of new recordings."""

    recordings: int
    bounds: dict[str, tuple[float, float]]
    spread: float
    """The standard deviation of the estimates in contact, as a share of the true loads'."""
