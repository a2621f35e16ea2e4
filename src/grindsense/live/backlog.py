"""A queue between two threads that never holds more than a set number of bytes."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

MOST_BYTES = 1 << 20
MOST_SPARED = 1000
_ITEM_BYTES = 200  # What Python spends on holding even an empty item.


class Backlog(Generic[T]):
    """When it is full, `put` waits, or drops the oldest items while `drops` says so. `closed` releases everyone.

    Of the items that are put as `spared`, the newest `MOST_SPARED` outlast their turn to be dropped.
    """

    def __init__(self, drops: Callable[[], bool]) -> None:
        self.closed = threading.Event()
        self._drops = drops
        self._items: deque[tuple[T, int, bool]] = deque()
        self._spared: deque[T] = deque(maxlen=MOST_SPARED)
        self._bytes = self._dropped = 0
        self._enough_bytes = 1
        self._changed = threading.Condition()

    def put(self, item: T, size: int = 0, *, spared: bool = False) -> None:
        size += _ITEM_BYTES
        with self._changed:
            while self._items and self._bytes + size > MOST_BYTES and not self.closed.is_set():
                if self._drops():
                    self._drop_oldest()
                else:
                    self._changed.wait(0.1)
            self._items.append((item, size, spared))
            self._bytes += size
            if self._bytes >= self._enough_bytes:
                self._changed.notify_all()

    def take(self, timeout_s: float, *, gathers: bool = False) -> tuple[list[T], int]:
        """All that is waiting, and how many items were dropped just before it.

        It waits for the first item or, if it `gathers`, until the backlog is a quarter full.
        """
        with self._changed:
            self._enough_bytes = MOST_BYTES // 4 if gathers else 1
            self._changed.wait_for(lambda: self._bytes >= self._enough_bytes, timeout_s)
            items, dropped = [*self._spared, *(item for item, _, _ in self._items)], self._dropped
            self._spared.clear()
            self._items.clear()
            self._bytes = self._dropped = 0
            self._changed.notify_all()
        return items, dropped

    def _drop_oldest(self) -> None:
        item, size, is_spared = self._items.popleft()
        self._bytes -= size
        self._dropped += not is_spared or len(self._spared) == MOST_SPARED
        if is_spared:
            self._spared.append(item)
