"""A serial port as a source. pyserial never reconnects, and raises when the device goes."""

import errno
import os
import re
import sys
import time
from typing import Any

from grindsense.core.errors import GrindsenseError, optional
from grindsense.live.sources.feed import Break, Feed
from grindsense.readers.text.layout import stated_rate
from grindsense.readers.text.sniff import is_comment, is_header

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 5.0
_READ_S = 0.02
_READ_BYTES = 1 << 16
_RESTART_S = 2.0
"""Many boards restart when their port is opened, and take up to this long to send their header."""


def read_port(name: str, baud: int, feed: Feed) -> None:
    serial = optional("serial", extra="live", purpose="Reading a serial port")
    wait_s, has_opened = _FIRST_WAIT_S, False
    while not feed.closed.is_set():
        try:
            with serial.Serial(name, baud, timeout=_READ_S, exclusive=True) as port:
                if sys.platform == "win32":
                    # The usual 4 kB overflow unnoticed within a short stall.
                    port.set_buffer_size(rx_size=1 << 20)
                is_first, has_opened = not has_opened, True
                feed.trouble.found()
                if is_first:
                    _send_opening(port, feed)
                else:
                    feed.send(Break(in_line=True))
                while not feed.closed.is_set():
                    if data := port.read(_READ_BYTES):
                        wait_s = _FIRST_WAIT_S
                        feed.send(data)
        except (ValueError, OverflowError) as error:
            raise GrindsenseError(f"{name} cannot run at {baud} baud. Give the device's speed with --baud.") from error
        except Exception as error:
            # A port that goes while it is being set up raises termios's own error, which is no OSError.
            number = getattr(error, "errno", None)
            if number == errno.EACCES and not has_opened:
                raise GrindsenseError(f"{name} may not be opened. On Linux, join the group dialout.") from error
            is_taken = number in (errno.EAGAIN, errno.EBUSY)
            # On Windows, pyserial gives no number.
            cause = os.strerror(number) if number else "the port is absent, taken or does not answer"
            feed.trouble.lost("another program has the port" if is_taken else cause)
            feed.closed.wait(wait_s)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)


def _send_opening(port: Any, feed: Feed) -> None:
    """What comes first, in one piece, so that rows from before a restart can be told from those under the header."""
    data, until = b"", time.monotonic() + _RESTART_S
    lines: list[str] = []
    try:
        while not feed.closed.is_set() and len(data) < _READ_BYTES and (not lines or time.monotonic() < until):
            data += port.read(_READ_BYTES)
            lines = [line.decode(errors="replace").strip() for line in re.split(rb"[\r\n]", data)[:-1]]
            if any(map(is_header, lines)):
                break
    finally:
        # The port may have been opened in the middle of a row, and the rest of -512.25 would pass for 2.25.
        if lines and not (is_header(lines[0]) or is_comment(lines[0]) or stated_rate(lines[:1], ".")):
            data = re.split(rb"[\r\n]", data, maxsplit=1)[1]
        feed.send(data)
