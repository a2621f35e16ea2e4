"""The one error that users see, and the phrases that it shares."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class GrindsenseError(ValueError):
    """Bad input. The message names the file, the place and the remedy, in one or two lines."""


def listing(names: Iterable[object], most: int = 12) -> str:
    words = [str(name) for name in names]
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 row` or `1,200 rows`. Give `plural` where more than an s changes, as for "row was"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """` Did you mean "F_z"?`, or nothing when no known name is close."""
    by_folded = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""


def no_such(owner: object, kind: str, name: str, known: Iterable[str]) -> GrindsenseError:
    names = list(known)
    return GrindsenseError(f'{owner} has no {kind} "{name}". It has: {listing(names)}.{suggestion(name, names)}')


def optional(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import a library of an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        remedy = f'In the grindsense folder, run: pip install ".[{extra}]"'
        raise GrindsenseError(f"{purpose} needs {module.partition('.')[0]}. {remedy}") from error
