"""What a column's name says: its unit, and whether it may be time. English and German."""

import re
from collections.abc import Iterable
from functools import lru_cache

from grindsense.core.names import folded

SECONDS = {
    word: seconds
    for seconds, words in {
        1.0: "s sec secs second seconds sek sekunde sekunden",
        1e-3: "ms msec msecs millis millisecond milliseconds millisekunden",
        1e-6: "us μs usec usecs micros microsecond microseconds mikrosekunden",
        1e-9: "ns nsec nanos nanosecond nanoseconds nanosekunden",
        60.0: "min mins minute minutes minuten",
        3600.0: "h hr hrs hour hours stunden",
        86400.0: "d days tage",
    }.items()
    for word in words.split()
}
"""The length of each unit of time, by its folded name."""

_TIME_WORDS = {"time", "timestamp", "timestamps", "datetime", "elapsed", "epoch", "millis", "micros", "uptime"}
_TIME_WORDS |= {"times", "seconds", "milliseconds", "microseconds", "zeit", "zeitstempel", "uhrzeit", "sekunden"}
_SYMBOL = (
    r"(?:[GMkhdcmuµμnp]?(?:m|g|s|A|V|N|Nm|W|Wh|Ah|J|Pa|Hz|T|K|Ω|bar|rad|l|L|S)|°[CF]?|%|‰|G|h|d|U|C|Ω|[µμu]ε|1(?=/)"
    r"|(?i:min|sec|sek|rpm|rev|deg[CF]?|grad|dps|dB[AV]?|psi|lbf?|kgf|in|inch|ft|ohms?|volts?|amps?|amperes?|watts?"
    r"|newtons?|counts?|lsb|raw|adc|ticks?|bits?|strain|gauss|lux|ppm|a\.u\.))(?:\^?-?\d|[²³]|⁻[¹²])?"
)
_UNIT = re.compile(rf"{_SYMBOL}(?: ?[/*·. -] ?{_SYMBOL}){{0,3}}|-")
_BRACKETED = re.compile(r"(.*?)[\s_]*(?:\[([^\[\]]*)\]|\(([^()]*)\))")
_WORDED = re.compile(r"(.+?)(?: / | in |, )(\S+)")


@lru_cache(maxsize=4096)
def is_unit(text: str) -> bool:
    return len(text) < 24 and (_UNIT.fullmatch(text) is not None or folded(text) in SECONDS)


@lru_cache(maxsize=4096)
def split_unit(label: str) -> tuple[str, str]:
    """("Force", "kN") from "Force [kN]", "Force (kN)", "Force / kN" or "Force in kN". "acc[0]" stays whole."""
    label = label.strip()
    if len(label) > 200:
        return label, ""
    if match := _BRACKETED.fullmatch(label):
        name, square, round_ = match.groups()
        if square is not None and not re.fullmatch(r"\d+|[xyzXYZ]|.*;.*", square):
            return name, square.strip()
        if round_ is not None and is_unit(round_.strip()):
            return name, round_.strip()
    elif (match := _WORDED.fullmatch(label)) and is_unit(match[2]):
        return match[1], match[2]
    return label, ""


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
    if any(part in _TIME_WORDS or part.endswith("zeit") for part in parts):
        return 2
    if parts[:1] in (["t"], ["ts"]):
        return 2 if timed or parts[-1] in SECONDS else 1
    return int((timed and unit != "S") or "".join(parts) in ("ms", "us", "ns", "sec", "secs", "date", "datum"))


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
