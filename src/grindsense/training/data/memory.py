"""How much memory training may take, and what that leaves room for."""

from contextlib import AbstractContextManager

from grindsense.core.errors import GrindsenseError
from grindsense.parallel.threads import at_most_threads

LIMIT_BYTES = 8_000_000_000

HELD_BYTES = 200_000_000
"""A study whose samples take no more is read only once."""

AMPLE_BYTES, AMPLE_ROWS = 300_000_000, 40_000
"""Windows are thinned to these. No learner of `auto` takes as many rows, and they are plenty for a score."""

_FEWEST_ROWS = 2000

_FOR_JOBS = 6_400_000_000
"""What is left of the limit beside the program, the held samples and the examples of a thinned study."""

_BYTES_PER_SAMPLE = 32
"""While a recording is checked, aligned or described."""

_COPIES_OF_ROWS, _COPIES_IN_A_FIT = 5, 3

MOST_SAMPLES = _FOR_JOBS // _BYTES_PER_SAMPLE
"""Over all the channels that are loaded for one recording."""

_OVER = f"Training stays within {LIMIT_BYTES / 1e9:g} GB of memory"


def most_windows(row_bytes: int) -> int:
    """Very wide rows take more than is ample, up to the limit."""
    return min(max(AMPLE_BYTES // row_bytes, _FEWEST_ROWS), AMPLE_ROWS)


def check_samples(name: str, samples: int) -> None:
    if samples > MOST_SAMPLES:
        raise GrindsenseError(
            f"{name} has about {samples / 1e6:,.0f} million samples. {_OVER}, which allows {MOST_SAMPLES / 1e6:,.0f} "
            "million in a recording, and any number of recordings. Split it, or name fewer channels in --inputs."
        )


def check_rows(count: int, row_bytes: int, what: str, remedy: str) -> None:
    if count > (most := _FOR_JOBS // _COPIES_OF_ROWS // max(row_bytes, 1)):
        raise GrindsenseError(f"the study has {count:,} {what}. {_OVER}, which allows {most:,} of this size. {remedy}")


def room_for_reading(samples: int) -> AbstractContextManager[None]:
    """Only as many threads as can each have a recording of so many samples."""
    return at_most_threads(MOST_SAMPLES // max(samples, 1))


def room_for_fitting(rows_bytes: int) -> AbstractContextManager[None]:
    """Only as many threads as can each fit a model to rows that take so much."""
    return at_most_threads((_FOR_JOBS - rows_bytes) // max(_COPIES_IN_A_FIT * rows_bytes, 1))
