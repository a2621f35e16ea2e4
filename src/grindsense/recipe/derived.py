"""Channels that are computed from others, written `NAME = kind(a, b*)`."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.frozen import Frozen
from grindsense.core.names import expand
from grindsense.recipe.study import checked


class Derived(Frozen):
    name: str
    kind: Literal["sum", "magnitude", "shaft_speed"]
    of: tuple[str, ...]

    def resolved(self, known: Sequence[str], owner: object) -> "Derived":
        """With wildcards replaced by the channels that they name."""
        others = [name for name in known if name != self.name]
        return self.but(of=tuple(expand(self.of, others, owner=owner, kind="channel")))

    def combine(self, values: Floats) -> Floats:
        """The sum or the magnitude of `values` [channels, samples]. Shaft speed has a state: see `dsp.shaft`."""
        terms = values if self.kind == "sum" else values * values
        # Added channel by channel, so that the rounding does not depend on the number of samples.
        total: Floats = sum(terms[1:], terms[0])
        return total if self.kind == "sum" else np.sqrt(total)


def parse_derived(text: str) -> Derived:
    parts = re.fullmatch(r"\s*([^=]*[^=\s])\s*=\s*(\w+)\s*\((.+)\)\s*", text)
    if parts is None:
        raise GrindsenseError(f'cannot read the derived channel "{text}". Write it like Fz=sum(Fz1,Fz2,Fz3).')
    arguments = [name.strip() for name in parts[3].split(",")]
    return checked(Derived, {"name": parts[1], "kind": parts[2].lower(), "of": arguments}, text)


def triads(channels: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    """Three-axis sensors, known by names that differ only in x, y and z: `accX, accY, accZ` is `acc`."""
    found: dict[str, tuple[str, str, str]] = {}
    for name in channels:
        for letter in reversed(list(re.finditer("[xX]", name))):
            before, after = name[: letter.start()], name[letter.end() :]
            y, z = (before + axis + after for axis in ("yz" if letter[0] == "x" else "YZ"))
            if y in channels and z in channels:
                found.setdefault((before + after).strip(" _.-") or "xyz", (name, y, z))
                break
    return found
