"""What a column's name says: its unit, and whether it may be time. English and German."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from grindsense.core.names import folded
from grindsense.core.units import SECONDS, bracketed_unit, is_unit

_TIME_WORDS = {"time", "timestamp", "timestamps", "datetime", "elapsed", "epoch", "millis", "micros", "uptime"}
_TIME_WORDS |= {"times", "seconds", "milliseconds", "microseconds", "zeit", "zeitstempel", "uhrzeit", "sekunden"}
_WORDED = re.compile(r"(.+?)(?: / | in |, )(\S+)")


@lru_cache(maxsize=4096)
def split_unit(label: str) -> tuple[str, str]:
    """("Force", "kN") from "Force [kN]", "Force (kN)", "Force / kN" or "Force in kN". "acc[0]" stays whole."""
    label = label.strip()
    if (pair := bracketed_unit(label)) is not None:
        return pair
    match = _WORDED.fullmatch(label) if len(label) <= 200 else None
    return (match[1], match[2]) if match and is_unit(match[2]) else (label, "")


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=4096)
def time_rank(name: str, unit: str = "", chosen: str | None = None) -> int:
    """How surely a name means time: 4 the user's choice, 3 "Time", 2 "Back-end Time" or "t_ms", 1 a hint, 0 not."""
    if chosen is not None and folded(name) in (folded(chosen), folded(split_unit(chosen)[0])):
        return 4
    parts, timed = words(name), folded(unit) in SECONDS
    if unit and not timed and is_unit(unit) and unit.casefold() not in ("-", "ticks", "counts"):
        return 0
    if "".join(parts) in _TIME_WORDS or parts == ["x", "value"]:
        return 3
    if any(part.rstrip("0123456789") in _TIME_WORDS or part.endswith("zeit") for part in parts):
        return 2
    if parts[:1] in (["t"], ["ts"]) or re.fullmatch(r"t\d", name):
        return 2 if timed or parts[-1] in SECONDS else 1
    return int((timed and unit != "S") or "".join(parts) in ("ms", "us", "ns", "sec", "secs", "date", "datum"))


def qualifier(name: str) -> list[str]:
    """The words of a time column's name that say whose it is: `acc` in `time_acc_ms`."""
    return [word for word in _parts(name) if word not in (*_TIME_WORDS, *SECONDS, "t", "ts")]


def belongs(name: str, whose: Sequence[str]) -> bool:
    """Whether `accX` or `force_2` is meant by such words."""
    parts = _parts(name)
    return all(any(p == word or (word.isalpha() and word[2:] and p.startswith(word)) for p in parts) for word in whose)


def _parts(name: str) -> list[str]:
    return words(re.sub(r"\d+", r" \g<0> ", name))


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with `_2`, `_3` and so on after each repeat."""
    taken: dict[str, int] = {}
    for name in names:
        free = name
        while free in taken:
            taken[name] += 1
            free = f"{name}_{taken[name]}"
        taken[free] = 1
    return list(taken)
