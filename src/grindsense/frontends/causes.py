"""Why a row is not `ok`. The C runtime numbers the causes in the same way."""

from enum import IntEnum
from typing import NamedTuple

STATUSES = ("ok", "idle", "unfamiliar", "bad-data")


class Cause(IntEnum):
    NONE = 0
    IDLE = 1

    TOO_HIGH = 2
    TOO_LOW = 3
    TOO_LOUD = 4
    TOO_QUIET = 5
    NOVEL = 6
    SHORT_PAST = 7

    LOST = 8
    MISSING = 9
    CORRUPT = 10
    STUCK = 11
    COLLAPSED = 12
    TOO_SHORT = 13
    UNREADABLE = 14


FIRST_OF_STATUS = (Cause.NONE, Cause.IDLE, Cause.TOO_HIGH, Cause.LOST)
"""Each of the `STATUSES` has the causes from this one up to the next status's."""

_PHRASES = {
    Cause.IDLE: "the tool does no work",
    Cause.TOO_HIGH: "{} is far higher than in training",
    Cause.TOO_LOW: "{} is far lower than in training",
    Cause.TOO_LOUD: "{} varies far more than in training",
    Cause.TOO_QUIET: "{} varies far less than in training",
    Cause.NOVEL: "unlike any training example, most of all in {}",
    Cause.SHORT_PAST: "too little of the recording around it is known",
    Cause.LOST: "samples are lost",
    Cause.MISSING: "{} is missing",
    Cause.CORRUPT: "{} has corrupt values",
    Cause.STUCK: "{} is stuck at one value",
    Cause.COLLAPSED: "{} hardly moves, unlike in training",
    Cause.TOO_SHORT: "the pass has too few samples",
    Cause.UNREADABLE: "the file cannot be used",
}


class Fault(NamedTuple):
    """A cause, and the number of the channel or setting that it lies in, or -1."""

    cause: Cause
    channel: int = -1

    def reason(self, names: list[str]) -> str | None:
        """The text of the column `reason`. It holds no figures, so that equal reasons can be counted."""
        name = f'"{names[self.channel]}"' if self.channel >= 0 else "a channel"
        return _PHRASES[self.cause].format(name) if self.cause else None
