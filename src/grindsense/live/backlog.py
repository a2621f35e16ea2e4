"""A queue between two threads that never holds more than a set number of bytes."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

MOST_BYTES = 1 << 20
_ITEM_BYTES = 200  # What Python spends on holding even an empty item.


class Backlog(Generic[T]):
    """When it is full, `put` waits, or drops the oldest items while `drops` says so. `closed` releases everyone."""

    def __init__(self, drops: Callable[[], bool]) -> None:
        self.closed = threading.Event()
        self._drops = drops
        self._items: deque[tuple[T, int]] = deque()
        self._bytes = self._dropped = 0
        self._changed = threading.Condition()

    def put(self, item: T, size: int = 0) -> None:
        size += _ITEM_BYTES
        with self._changed:
            while self._items and self._bytes + size > MOST_BYTES and not self.closed.is_set():
                if self._drops():
                    self._bytes -= self._items.popleft()[1]
                    self._dropped += 1
                else:
                    self._changed.wait(0.1)
            self._items.append((item, size))
            self._bytes += size
            self._changed.notify_all()

    def take(self, timeout_s: float) -> tuple[list[T], int]:
        """All that is waiting, and how many items were dropped just before it."""
        with self._changed:
            self._changed.wait_for(lambda: self._items, timeout_s)
            items, dropped = [item for item, _ in self._items], self._dropped
            self._items.clear()
            self._bytes = self._dropped = 0
            self._changed.notify_all()
        return items, dropped
