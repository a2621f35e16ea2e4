"""Sources that can wait and that end: a pipe and a replay."""

import codecs
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from grindsense.live.sources.feed import Block, Break, Feed

READ_BYTES = 1 << 18
POLL_S = 0.05
_MOST_REPLAYED_VALUES = 1 << 16


class Recoder:
    """Lines are found by their bytes, so UTF-16, which Windows programs write, must become UTF-8 first."""

    def __init__(self) -> None:
        self._is_wide: bool | None = None
        self._decoder = codecs.getincrementaldecoder("utf_16")("replace")

    def utf8(self, data: bytes) -> bytes:
        if self._is_wide is None:
            self._is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return self._decoder.decode(data).encode() if self._is_wide else data


def pipe(descriptor: int, feed: Feed) -> None:
    recoder = Recoder()
    while not feed.closed.is_set() and (data := os.read(descriptor, READ_BYTES)):
        feed.send(recoder.utf8(data))


def named_pipe(path: Path, feed: Feed) -> None:
    with path.open("rb", buffering=0) as file:
        pipe(file.fileno(), feed)


def replay(blocks: Iterable[Block | Break], speed: float, feed: Feed) -> None:
    """Stamped blocks in small pieces, each when it is due at `speed` times real time."""
    started = time.monotonic()
    for block in blocks:
        if isinstance(block, Break):
            feed.send(block)
            started = time.monotonic()
            continue
        assert block.stamps is not None
        assert block.rate_hz is not None
        step = int(
            np.clip(
                max(POLL_S, feed.gather_s / 2) * speed * block.rate_hz, 1, _MOST_REPLAYED_VALUES // len(block.names) + 1
            )
        )
        for start in range(0, len(block.stamps), step):
            stamps = block.stamps[start : start + step]
            if feed.closed.wait(max(started + stamps[-1] / speed - time.monotonic(), 0)):
                return
            feed.send(replace(block, values=block.values[:, start : start + step], stamps=stamps))
