"""Matching the names that users type to the names in their files."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from grindsense.core.errors import no_such


def folded(name: str) -> str:
    """The name without differences of letter case or spacing."""
    return " ".join(name.split()).casefold()


def find(name: str, known: Sequence[str]) -> str | None:
    """The exact name, or else the only one that differs in case or spacing."""
    if name in known:
        return name
    alike = [option for option in known if folded(option) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def expand(patterns: Iterable[str], known: Sequence[str], *, owner: object, kind: str) -> list[str]:
    """The known names that the patterns name, each once. `*` and `?` are wildcards."""
    chosen: list[str] = []
    for pattern in patterns:
        exact = find(pattern, known)
        glob = folded(pattern).replace("[", "[[]")
        matches = [exact] if exact is not None else [name for name in known if fnmatchcase(folded(name), glob)]
        if not matches:
            raise no_such(owner, kind, pattern, known)
        chosen += matches
    return list(dict.fromkeys(chosen))
