"""Telling `--compare windows` from the words that name sets of sensors."""

import re

from grindsense.core.errors import GrindsenseError
from grindsense.recipe.study import Study

_MOST_WINDOWS = 12
_WORD = re.compile(r"(?i)windows(?:\s*=([\d.+\s]+))?")


def sensor_words(study: Study) -> list[str]:
    """What `--compare` says beside windows."""
    return [word for word in study.compare if not _WORD.fullmatch(word)]


def windows_asked(study: Study) -> list[float] | None:
    """The lengths in `windows=1+0.1`, none for a bare `windows`, and None without either."""
    asked = [found for word in study.compare if (found := _WORD.fullmatch(word))]
    try:
        lengths = [float(part) for found in asked if found[1] for part in found[1].split("+")]
    except ValueError:
        lengths = [0]
    if 0 in lengths or len(lengths) > _MOST_WINDOWS:
        raise GrindsenseError(f"--compare takes up to {_MOST_WINDOWS} windows in seconds, as in windows=1+0.1+0.05.")
    return lengths if asked else None
