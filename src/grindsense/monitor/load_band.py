"""The range of loads that is wanted, as `--band` gives it to `usage` and `watch`."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.names import find
from grindsense.model.model import Model

_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?"
_BAND = re.compile(rf"(?:(.+?)\s*=\s*)?({_NUMBER})?\s*(?:\.\.|:|to|(?<=\d)\s*[-–])\s*({_NUMBER})?", re.IGNORECASE)

GivenBands: TypeAlias = str | Sequence[str] | Sequence[float] | Mapping[str, Sequence[float]]
"""Such as "20..30", "Fz=20..30, Fy=..8", (20, 30) or {"Fz": (20, 30)}."""


class LoadBand(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        if math.isinf(self.low) or math.isinf(self.high):
            return f"up to {self.high:g}" if math.isinf(self.low) else f"from {self.low:g}"
        return f"{self.low:g} to {self.high:g}"


def load_bands(given: GivenBands, model: Model | None) -> dict[str, LoadBand]:
    """By target. A band needs no name where the model has only one."""
    if not len(given):
        return {}
    if model is None or not model.estimates_load:
        raise GrindsenseError("--band is a range of loads, which needs a force model. Give one, or leave it out.")
    bands: dict[str, LoadBand] = {}
    for word in _words(given):
        name, band = _parsed(word)
        if name is None and len(model.targets) > 1:
            example = f"{model.targets[0]}={word}"
            raise GrindsenseError(f'the model estimates {listing(model.targets)}. Name one, as in --band "{example}".')
        if (target := find(name or model.targets[0], model.targets)) is None:
            raise no_such("the model", "target", str(name), model.targets)
        if target in bands:
            raise GrindsenseError(f'--band is given twice for "{target}". Keep one of them.')
        bands[target] = band
    return bands


def _words(given: GivenBands) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={word}" for name, edges in given.items() for word in _words(edges)]
    parts: Sequence[str | float] = [given] if isinstance(given, str) else given
    if all(isinstance(part, str) for part in parts):
        return [word.strip() for part in parts for word in re.split(r",(?=[^,=]+=)", str(part))]
    return ["..".join("" if edge in (None, math.inf, -math.inf) else str(edge) for edge in parts)]


def _parsed(word: str) -> tuple[str | None, LoadBand]:
    parts = _BAND.fullmatch(word)
    if parts is None or not (parts[2] or parts[3]):
        raise GrindsenseError(f'--band takes LOW..HIGH in the target\'s unit, such as 20..30 or ..30, not "{word}".')
    band = LoadBand(float(parts[2] or -math.inf), float(parts[3] or math.inf))
    if band.low >= band.high:
        raise GrindsenseError(f'--band "{word}" holds no load. Put the lower edge first.')
    return parts[1], band
