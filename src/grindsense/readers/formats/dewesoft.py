"""DEWESoft, through dwdatareader. Each channel has its clock, and together they are one recording."""

import locale
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from grindsense.core.errors import optional
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request, left_out

_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def _locale_kept() -> Iterator[None]:
    """The library sets the process's locale to "C", after which Python would open the user's text files as ASCII."""
    with _ONE_AT_A_TIME:
        before = locale.setlocale(locale.LC_ALL)
        try:
            yield
        finally:
            locale.setlocale(locale.LC_ALL, before)


def read_dewesoft(request: Request) -> list[ColumnGroup]:
    library = optional("dwdatareader", extra="formats", purpose=f"Reading {request.path}")
    with _locale_kept(), library.DWFile(str(request.path)) as file:
        plain = {
            n: c for n, c in file.items() if c.data_type < library.DWDataType.dtComplexSingle and c.array_size == 1
        }
        signals = {name: channel for name, channel in plain.items() if channel.number_of_samples > 1}
        findings = left_out("Channels that are no series of real numbers", (n for n in file if n not in signals))
        wanted = {name: channel for name, channel in signals.items() if request.wants(name)}
        limits.check(request.path, "samples", sum(c.number_of_samples for c in wanted.values()), limits.SAMPLES)
        groups = [ColumnGroup([], findings=findings)]
        for name, channel in wanted.items():
            times, values = channel.scaled()
            groups.append(ColumnGroup([Column("time", times, "s", is_time=True), Column(name, values, channel.unit)]))
    return groups
