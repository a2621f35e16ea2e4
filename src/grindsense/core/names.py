"""Matching the names that users type to the names in their files."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from unicodedata import normalize

from grindsense.core.errors import GrindsenseError, no_such
from grindsense.core.units import bracketed_unit, same_unit

MISSING = ["", "-", "--", "---", "?", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "ovf", "#n/a", "#nv"]
MISSING += ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#wert!", "#zahl!", "inf", "-inf", "+inf", "infinity"]
"""What people and programs write for a missing value, in lower case."""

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
    """Like `find`, but `VB` also names the only column that is headed `VB [mm]` or `VB (mm)`, and the reverse."""
    if (found := find(name, known)) is not None:
        return found
    alike = [option for option in known if folded(_WITH_UNIT.sub("", option)) == folded(name)]
    if not alike and (wanted := _name_and_unit(name))[1]:
        alike = [option for option in known if _is_same(_name_and_unit(option), wanted)]
        alike = alike or [option for option in known if folded(option) == wanted[0]]
    return alike[0] if len(alike) == 1 else None


def refuse_other_unit(name: str, known: Sequence[str], owner: object) -> None:
    """Where `feed [mm/min]` is wanted, and there is only `feed [mm/s]`."""
    bare, unit = _name_and_unit(name)
    if unit and find_column(name, known) is None:
        for option in known:
            if (other := _name_and_unit(option))[0] == bare and not same_unit(other[1], unit):
                raise GrindsenseError(f'{owner}: "{option}" is in another unit than "{name}". Convert it to that.')


def _name_and_unit(heading: str) -> tuple[str, str]:
    name, unit = bracketed_unit(heading.strip()) or (heading, "")
    return folded(name), unit


def _is_same(one: tuple[str, str], other: tuple[str, str]) -> bool:
    return one[0] == other[0] and bool(one[1]) and same_unit(one[1], other[1])


def key_for(column: str | None, keys: Iterable[str]) -> str | None:
    """The one of the typed `keys` that names this column."""
    return next((key for key in keys if column and find_column(key, [column])), None)


def expand(patterns: Iterable[str], known: Sequence[str], *, owner: object, kind: str) -> list[str]:
    """The known names that the patterns name, each once. `*` and `?` are wildcards."""
    chosen: list[str] = []
    for pattern in patterns:
        # A channel's unit is no part of its name, so one that is typed could not be checked.
        exact = find_column(pattern, known) if kind == "column" or not bracketed_unit(pattern) else find(pattern, known)
        glob = folded(pattern).replace("[", "[[]")
        matches = [exact] if exact is not None else [name for name in known if fnmatchcase(folded(name), glob)]
        if not matches:
            refuse_other_unit(pattern, known, owner)
            raise no_such(owner, kind, pattern, known)
        chosen += matches
    return list(dict.fromkeys(chosen))
