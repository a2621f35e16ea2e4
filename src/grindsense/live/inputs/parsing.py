"""From a source's bytes to blocks of samples, with each break kept in its place."""

from collections.abc import Sequence
from itertools import pairwise

from grindsense.core.arrays import Floats
from grindsense.core.recording import Reading
from grindsense.live.sources.feed import Block, Break, log
from grindsense.readers.text.lines import LineParser


class SampleParser:
    """A source's items as blocks. `names` and `rate_hz` serve a source that has no header or no clock."""

    def __init__(self, owner: str, reading: Reading, names: Sequence[str] = (), rate_hz: float | None = None) -> None:
        self._arguments = reading, names, rate_hz, owner
        self._parser = LineParser(*self._arguments)
        self._skipped_before = 0
        self._pause_s: float | None = None
        self._assumes_names = bool(names) and reading.columns is None
        self._owner = owner

    @property
    def skipped(self) -> int:
        return self._skipped_before + self._parser.skipped

    def take(self, item: bytes | Block | Break) -> list[Block]:
        if isinstance(item, Block):
            return [item]
        if isinstance(item, bytes):
            return self._blocks(*self._parser.feed(item))
        self._parser.interrupt(resumes_in_line=item.in_line, seconds=item.seconds)
        if not item.anew:
            self._pause_s = item.seconds
            return []
        blocks = self.finish()
        self._skipped_before, self._parser, self._pause_s = self.skipped, LineParser(*self._arguments), None
        return blocks

    def finish(self) -> list[Block]:
        return self._blocks(*self._parser.finish())

    def _blocks(self, stamps: Floats | None, values: Floats) -> list[Block]:
        parser = self._parser
        if not parser.names:
            return []
        if self._assumes_names and not parser.has_header:
            log.warning(f"note: {self._owner} has no header, so its columns are taken to be {', '.join(parser.names)}.")
        self._assumes_names = False
        if parser.banner:
            log.warning(f"note: {self._owner}: {parser.banner[:80]!r} is taken for a banner, as --columns differs.")
            parser.banner = None
        if stamps is not None:
            return [Block(parser.names, parser.units, values, stamps, None)] if len(stamps) else []
        blocks = []
        for part, (start, stop) in enumerate(pairwise([0, *parser.restarts, values.shape[1]])):
            if part:
                self._pause_s = self._pause_s or 0.0
            if stop > start:
                piece = values[:, start:stop]
                blocks.append(Block(parser.names, parser.units, piece, None, parser.rate_hz, self._pause_s))
                self._pause_s = None
        return blocks
