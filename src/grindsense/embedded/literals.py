"""Python values as C literals. Numbers keep every bit, and text stays text."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _-+=.,:;()[]")
_LINE = 8


def string(text: str) -> str:
    """Every other byte of the UTF-8 is an octal escape, so no name can end a string or a comment, or be a trigraph."""
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in text.encode()) + '"'


def literal(value: Any) -> str:
    """A tuple is a structure, and a `str` is C already."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return "{" + ", ".join(map(literal, value)) + "}"
    if not isinstance(value, float | np.floating):
        return str(int(value))
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return f"{value!s}f" if isinstance(value, np.float32) else repr(float(value))


def array(declaration: str, values: Iterable[Any]) -> str:
    """`declaration` ends with the array's name. C has no empty arrays, so callers leave those out."""
    items = [literal(value) for value in values]
    each = 1 if items[0].startswith(("{", '"')) else _LINE
    lines = (", ".join(items[at : at + each]) for at in range(0, len(items), each))
    return f"{declaration}[] = {{\n    " + ",\n    ".join(lines) + ",\n};\n"
