"""Handing freed memory back to the system."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def hand_back() -> None:
    """glibc keeps what each thread has freed for that thread, which after large jobs comes to hundreds of MB."""
    if _trim:
        _trim(0)
