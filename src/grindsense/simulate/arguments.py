"""What a simulator or a plan is asked for: its seed, its sizes and its names."""

import math
import zlib
from collections.abc import Collection

import numpy as np

from grindsense.core.errors import GrindsenseError, no_such


def generator(seed: int, *identity: object) -> np.random.Generator:
    """The random stream of one thing, such as a machine or a trial. It stays the same when a study grows."""
    at_least("seed", seed, 0)
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in identity)])


def at_least(name: str, value: float, least: float) -> None:
    if not least <= value < math.inf:
        raise GrindsenseError(f"{name} is {value}. Give a number of at least {least:g}.")


def one_of(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise no_such("the simulator", kind, name, known)
