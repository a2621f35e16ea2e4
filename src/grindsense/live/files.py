"""Sources that can wait: a pipe, a growing file, and a replay."""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from grindsense.core.errors import GrindsenseError
from grindsense.live.feed import Block, Break, Feed, log

_READ_BYTES = 1 << 18
_POLL_S = 0.05
_MOST_REPLAYED_VALUES = 1 << 16


def pipe(descriptor: int, feed: Feed) -> None:
    while not feed.closed.is_set() and (data := os.read(descriptor, _READ_BYTES)):
        feed.send(data)


def named_pipe(path: Path, feed: Feed) -> None:
    with path.open("rb", buffering=0) as file:
        pipe(file.fileno(), feed)


def follow(path: Path, feed: Feed) -> None:
    """A file from its start and then as it grows. One that is replaced or cut back is read anew."""
    has_opened = False
    while not feed.closed.is_set():
        try:
            with path.open("rb", buffering=0) as file:
                has_opened = True
                feed.found()
                while not feed.closed.is_set():
                    now = path.stat() if path.exists() else None
                    pipe(file.fileno(), feed)
                    if now is None or not os.path.samestat(now, os.fstat(file.fileno())):
                        break
                    if os.fstat(file.fileno()).st_size < file.tell():
                        break
                    feed.closed.wait(_POLL_S)
        except OSError as error:
            if not has_opened:
                raise GrindsenseError(f"cannot read {path}: {error.strerror or error}.") from error
            feed.lost(str(error.strerror or error))
            feed.closed.wait(0.5)
        else:
            if not feed.closed.is_set():
                log.warning(f"note: {path} was replaced or cut back. It is read from its start.")
        feed.send(Break(anew=True))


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
        step = int(np.clip(_POLL_S * speed * block.rate_hz, 1, _MOST_REPLAYED_VALUES // len(block.names) + 1))
        for start in range(0, len(block.stamps), step):
            stamps = block.stamps[start : start + step]
            if feed.closed.wait(max(started + stamps[-1] / speed - time.monotonic(), 0)):
                return
            feed.send(replace(block, values=block.values[:, start : start + step], stamps=stamps))
