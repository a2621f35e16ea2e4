"""What a run left out or noticed, and why."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Note:
    """`subject` is a file, a channel or a class, or empty. A "caution" bears on how the score is to be read."""

    level: Literal["left out", "caution", "finding"]
    kind: str
    subject: str
    message: str
    channel: str | None = None

    def __str__(self) -> str:
        lead = f"{self.subject} is left out: " if self.level == "left out" else f"{self.subject}: "
        return lead + self.message if self.subject else self.message
