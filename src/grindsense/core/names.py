"""Matching the names that users type to the names in their files."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from unicodedata import normalize

from grindsense.core.errors import no_such

_WITH_UNIT = re.compile(r"(\[[^\[\]]*\]|\([^()]*\))$")


def folded(name: str) -> str:
    """The name without differences of letter case, spacing, or how an accent is encoded."""
    return normalize("NFC", " ".join(name.split())).casefold()


def by_number(name: object) -> list[str]:
    """A sort key by which pass9 comes before pass10."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", str(name).casefold())]


def find(name: str, known: Sequence[str]) -> str | None:
    """The exact name, or else the only one that differs in case or spacing."""
    if name in known:
        return name
    alike = [option for option in known if folded(option) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, known: Sequence[str]) -> str | None:
    """Like `find`, but `VB` also names the only column that is headed `VB [mm]` or `VB (mm)`."""
    if (found := find(name, known)) is not None:
        return found
    alike = [option for option in known if folded(_WITH_UNIT.sub("", option)) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def key_for(column: str | None, keys: Iterable[str]) -> str | None:
    """The one of the typed `keys` that names this column."""
    return next((key for key in keys if column and find_column(key, [column])), None)


def expand(patterns: Iterable[str], known: Sequence[str], *, owner: object, kind: str) -> list[str]:
    """The known names that the patterns name, each once. `*` and `?` are wildcards."""
    chosen: list[str] = []
    for pattern in patterns:
        exact = find_column(pattern, known)
        glob = folded(pattern).replace("[", "[[]")
        matches = [exact] if exact is not None else [name for name in known if fnmatchcase(folded(name), glob)]
        if not matches:
            raise no_such(owner, kind, pattern, known)
        chosen += matches
    return list(dict.fromkeys(chosen))
