"""How far around each window a timeline's model looks, and so how long it waits."""

from pydantic import Field

from grindsense.core.frozen import Frozen

MOST_HOPS = 64


class TimeScale(Frozen):
    """All four count hops.

    A window is seen with those up to each of the `reaches` before and after it, but never more than `ahead` after.
    The decoder then waits for the scores of `lag` more. With under `fewest` sound windows in reach, itself among
    them, less is known of a moment than training ever had to go on.
    """

    reaches: tuple[int, ...] = Field(min_length=1)
    ahead: int = Field(ge=0, le=MOST_HOPS)
    lag: int = Field(ge=0, le=MOST_HOPS)
    fewest: int = Field(default=1, ge=1)

    @property
    def back(self) -> int:
        return max(self.reaches)

    @property
    def held(self) -> int:
        """How many hops, up to the latest, still bear on an estimate that is to come."""
        return self.ahead + max(self.back, self.lag) + 1

    @property
    def delay(self) -> int:
        """From the end of a window to its estimate."""
        return self.ahead + self.lag
