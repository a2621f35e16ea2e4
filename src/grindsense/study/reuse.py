"""Features from the cache, where an earlier run described the same samples in the same way."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.core.cache import cached
from grindsense.core.digests import digest
from grindsense.core.entries import Arrays
from grindsense.monitor.passes import Passes
from grindsense.monitor.rows import Rows
from grindsense.monitor.windows import WindowCutter, Windows

_STORED = ("x", "start_s", "end_s", "bad", "fresh", "known")


class CachedCutter:
    """`WindowCutter.whole` with a memory. Raw windows are quicker to cut again than to store."""

    def __init__(self, front: Windows, features: Sequence[str], source_hz: float, *, raw: bool) -> None:
        self._front, self._features, self._source_hz, self._raw = front, tuple(features), source_hz, raw
        self._recipe = digest([front, "\0".join(features), source_hz])

    def whole(self, values: Floats, times: Floats) -> Rows:
        computed: list[Rows] = []

        def compute() -> Arrays:
            computed.append(self._cutter.whole(values, times))
            return _arrays(computed[0])

        rows = _rows(self._features, cached([self._recipe, values, times], compute))
        if computed:
            return computed[0]
        return replace(rows, windows=self._raw_cutter.whole(values, times).windows) if self._raw else rows

    @cached_property
    def _cutter(self) -> WindowCutter:
        return WindowCutter(self._front, self._features, self._source_hz, raw=self._raw)

    @cached_property
    def _raw_cutter(self) -> WindowCutter:
        return WindowCutter(self._front, (), self._source_hz, raw=True)


def cached_pass(front: Passes, files: Sequence[Samples], features: Sequence[str]) -> tuple[Rows, str, bool]:
    """The pass's row, why it is bad data if it is, and whether all its phases are clear."""

    def compute() -> Arrays:
        row, cleaned = front.describe(files, features)
        fault = cleaned if isinstance(cleaned, str) else ""
        clear = not isinstance(cleaned, str) and all(one.phases.clear for one in cleaned)
        return _arrays(row) | {"fault": np.frombuffer(fault.encode(), np.uint8), "clear": np.array([clear])}

    samples = [part for file in files for part in (file.values, file.times, file.rate_hz)]
    arrays = cached([*front.files, "\0".join(features), *samples], compute)
    return _rows(features, arrays), arrays["fault"].tobytes().decode(), bool(arrays["clear"][0])


def _arrays(rows: Rows) -> Arrays:
    return {name: getattr(rows, name) for name in _STORED}


def _rows(features: Sequence[str], arrays: Arrays) -> Rows:
    return Rows(tuple(features), **{name: arrays[name] for name in _STORED})
