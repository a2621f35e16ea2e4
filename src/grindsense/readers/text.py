"""Delimited text, as loggers, controls and spreadsheets write it."""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from grindsense.core.arrays import Ints
from grindsense.readers import source
from grindsense.readers.layout import Layout
from grindsense.readers.table import Request, Table
from grindsense.readers.tags import LATER_ROWS, SPREAD_ROWS, START_ROWS, STRETCHES, Rows, tables_of
from grindsense.readers.text_rows import excerpt_of, headings_of, tags_in
from grindsense.readers.text_table import layout_of, text_table
from grindsense.readers.turns import Excerpt

Blocks = Callable[[], Generator[bytes, None, None]]
Amend = Callable[[Layout], Layout]
"""What a maker's format adds to the layout: names, units or a rate that its preamble holds."""


def read_text(request: Request, amend: Amend | None = None) -> list[Table]:
    with closing(source.blocks(request.path)) as stream:
        first = next(stream, b"")
        layout = layout_of(first, request)
        if amend:
            return [text_table(first, stream, amend(layout).named(request.reading.columns, request.path), request)]
        return tables_of(_Lines(first, layout, request, partial(source.blocks, request.path), stream), request)


class _Lines:
    """`blocks` starts the text anew. `rest` holds the blocks after the first, if they are at hand."""

    def __init__(
        self, first: bytes, layout: Layout, request: Request, blocks: Blocks, rest: Iterator[bytes] | None = None
    ) -> None:
        self._first, self._layout = first, layout.named(request.reading.columns, request.path)
        # With no header, narrower or wider rows may stand above the first that the layout knows.
        self._start = layout.body_start(first) if layout.header.rows else 0
        self.headings = headings_of(self._layout, request.reading)
        # A tag may come late, so the file's start may not show every channel.
        is_enough = request.preview and self.headings.are_all_labels
        self._request = replace(request, preview=is_enough)
        self._blocks, self._rest = blocks, rest
        self._later: list[list[bytes]] = []
        self._noted = 0

    def table(self, request: Request) -> Table:
        with closing(self._blocks()) as anew:
            rest = self._rest or itertools.islice(anew, 1, None)
            if self.headings.suspects:
                self._note(self._first[self._start :])
                rest = map(self._note, rest)
            return text_table(self._first, rest, self._layout, replace(self._request, channels=request.channels))

    def _note(self, block: bytes) -> bytes:
        """Keep the block's share of the stretches. The last is its end."""
        step = max(self._request.path.stat().st_size, len(block)) // STRETCHES + 1
        stretches: list[list[bytes]] = []
        end = len(block)
        while end or not stretches:
            stretches.append(_lines(block, end, -LATER_ROWS))
            end = block.rfind(b"\n", 0, max(end - max(step, sum(map(len, stretches[-1])) + LATER_ROWS), 0)) + 1
        self._later += reversed([own for own in stretches if len(own) == LATER_ROWS] or stretches[:1])
        self._noted += 1
        return block

    def start(self) -> Excerpt:
        return excerpt_of(_lines(self._first, self._start, START_ROWS), self._layout)

    def later(self) -> list[Excerpt]:
        chosen = self._later[:: -max(len(self._later) // STRETCHES, 1)]
        return [excerpt_of(lines, self._layout) for lines in reversed(chosen)]

    def spread(self) -> Excerpt:
        share = SPREAD_ROWS // self._noted + 1
        with closing(self._bodies()) as bodies:
            parts = (block.split(b"\n") for block in bodies)
            lines = [line for part in parts for line in list(filter(None, part))[:: len(part) // share | 1]]
        return excerpt_of(lines, self._layout)

    def by_tag(self, place: int) -> dict[str, tuple[int, Callable[[], Rows]]]:
        codes: dict[str | None, int] = {None: 0}
        with closing(self._bodies()) as bodies:
            tags = (tags_in(block, self._layout, place) for block in bodies)
            coded = [np.array([codes.setdefault(tag, len(codes)) for tag in own], np.int32) for own in tags]
        counts = np.bincount(np.concatenate(coded))
        return {
            tag: (int(counts[code]), partial(self._only, coded, code)) for tag, code in codes.items() if tag is not None
        }

    def _only(self, coded: Sequence[Ints], code: int) -> "_Lines":
        # The layout is found in the first lines, so the text starts at the tag's first row.
        late = next(number for number, own in enumerate(coded) if code in own)
        start = int((coded[late] == code).argmax())

        def blocks() -> Generator[bytes, None, None]:
            """The other tags' lines become empty, so that messages still count lines as the file does."""
            head, skip = self._first[: self._start], start
            with closing(self._bodies()) as bodies:
                for block, own in itertools.islice(zip(bodies, coded, strict=False), late, None):
                    lines = np.array(block.split(b"\n")[: len(own)], dtype=object)
                    lines[(own != code) & (own != 0)] = b""
                    yield head + b"\n".join(lines[skip:])
                    head, skip = b"", 0

        with closing(blocks()) as stream:
            first = next(stream)
        skipped = self._layout.skipped + sum(len(own) - 1 for own in coded[:late]) + start
        layout, reading = replace(layout_of(first, self._request), skipped=skipped), self._request.reading
        # One list of names serves tags with fewer values too.
        given = reading.but(columns=reading.columns and reading.columns[: len(layout.header.kinds)])
        return _Lines(first, layout, replace(self._request, reading=given), blocks)

    def _bodies(self) -> Generator[bytes, None, None]:
        yield self._first[self._start :]
        with closing(self._blocks()) as blocks:
            yield from itertools.islice(blocks, 1, None)


def _lines(block: bytes, start: int, count: int) -> list[bytes]:
    """That many lines that are not empty from `start` on, or before it if negative. Little more is cut up."""
    size = 64 * abs(count)
    while True:
        part = block[start : start + size] if count > 0 else block[max(start - size, 0) : start]
        lines = list(filter(None, part.split(b"\n")))
        if len(lines) > abs(count) or len(part) < size:
            return lines[:count] if count > 0 else lines[count:]
        size *= 4
