"""A serial port as a source. pyserial never reconnects, and raises when the device goes."""

import errno
import os
import sys

from grindsense.core.errors import GrindsenseError, optional
from grindsense.live.sources.feed import Break, Feed

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 5.0
_READ_S = 0.02


def read_port(name: str, baud: int, feed: Feed) -> None:
    serial = optional("serial", extra="live", purpose="Reading a serial port")
    wait_s, has_opened = _FIRST_WAIT_S, False
    while not feed.closed.is_set():
        try:
            with serial.Serial(name, baud, timeout=_READ_S, exclusive=True) as port:
                if sys.platform == "win32":
                    # The usual 4 kB overflow unnoticed within a short stall.
                    port.set_buffer_size(rx_size=1 << 20)
                if has_opened:
                    feed.send(Break(in_line=True))
                has_opened = True
                feed.trouble.found()
                while not feed.closed.is_set():
                    if data := port.read(1 << 16):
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
