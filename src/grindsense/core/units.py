"""What counts as a unit in a heading, and when two units are the same."""

import re
from functools import lru_cache

from grindsense.core.errors import GrindsenseError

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

_ACCELERATIONS = {"m/s2": 1.0, "m/sec2": 1.0, "mm/s2": 1e-3, "g": 9.80665, "mg": 9.80665e-3}

_SYMBOL = (
    r"(?:[GMkhdcmuµμnp]?(?:m|g|s|A|V|N|Nm|W|Wh|Ah|J|Pa|Hz|T|K|Ω|bar|rad|l|L|S)|°[CF]?|%|‰|G|h|d|U|C|Ω|[µμu]ε|1(?=/)"
    r"|(?i:min|sec|sek|rpm|rev|deg[CF]?|grad|dps|dB[AV]?|psi|lbf?|kgf|in|inch|ft|ohms?|volts?|amps?|amperes?|watts?"
    r"|newtons?|counts?|lsb|raw|adc|ticks?|bits?|strain|gauss|lux|ppm|a\.u\.))(?:\^?-?\d|[²³]|⁻[¹²])?"
)
_PRODUCT = rf"{_SYMBOL}(?: ?[/*·. -] ?{_SYMBOL}){{0,3}}"
_UNIT = re.compile(rf"{_PRODUCT}(?:/\({_PRODUCT}\))?|-|no_units")
_SPELLINGS = {
    "A": ("amp", "amps", "ampere", "amperes", "a"),
    "V": ("volt", "volts", "v"),
    "N": ("newton", "newtons", "n"),
    "Nm": ("n.m", "n*m", "n·m"),
    "m/s2": ("m/s/s", "ms-2"),
    "deg/s": ("°/s", "dps"),
}
_SPELT = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings}
_BRACKETED = re.compile(r"(.*?)[\s_]*(?:\[([^\[\]]*)\]|\(([^()]*(?:\([^()]*\))?)\))")


@lru_cache(maxsize=4096)
def is_unit(text: str) -> bool:
    return len(text) < 24 and (_UNIT.fullmatch(text) is not None or text.strip().casefold() in SECONDS)


def seconds_in(unit: str, owner: object) -> float:
    """The length of the unit that a file gives for its time axis. With none it is seconds."""
    if (name := unit.strip().casefold() or "s") not in SECONDS and name not in ("time", "zeit", "time (s)"):
        raise GrindsenseError(f'{owner} runs over "{unit}", which is no unit of time. Export the time signal instead.')
    return SECONDS.get(name, 1.0)


def m_s2_in(unit: str) -> float | None:
    """The size of a unit of acceleration, or None if it is none that is known."""
    return next((size for known, size in _ACCELERATIONS.items() if unit and same_unit(known, unit)), None)


def bracketed_unit(label: str) -> tuple[str, str] | None:
    """("Force", "kN") from "Force [kN]" or "Force (kN)". "acc[0]" and "Force (mean)" have none."""
    if len(label) <= 200 and (match := _BRACKETED.fullmatch(label)):
        name, square, round_ = match.groups()
        if square is not None and not re.fullmatch(r"\d+|[xyzXYZ]|.*;.*", square):
            return name, square.strip()
        if round_ is not None and is_unit(round_.strip()):
            return name, round_.strip()
    return None


def same_unit(one: str, other: str) -> bool:
    """A unit that is not stated matches any. Letter case counts only where it tells milli from mega."""

    def plain(unit: str) -> str:
        unit = unit.translate({ord("²"): "2", ord("µ"): "u", ord("μ"): "u", ord("^"): None, ord(" "): None})
        unit = re.sub(r"/\((\w+)\)", r"/\1", unit)
        return _SPELT.get(unit.lower(), unit)

    one, other = plain(one), plain(other)
    milli_or_mega = {one[:1], other[:1]} == {"m", "M"} and one[1:] == other[1:] and one[1:] in ("N", "V", "W", "Pa")
    return not one or not other or (one.lower() == other.lower() and not milli_or_mega)
