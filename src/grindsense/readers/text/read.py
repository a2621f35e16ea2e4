"""Delimited text, as loggers, controls and spreadsheets write it. Only the columns asked for stay in memory."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.threads import thread_stream
from grindsense.readers import limits
from grindsense.readers.columns import Column, ColumnGroup, Request, is_empty
from grindsense.readers.source import is_file
from grindsense.readers.tags import LOOKED_AT
from grindsense.readers.text import blocks
from grindsense.readers.text.body import Block, Body
from grindsense.readers.text.cells import Kind, text_findings
from grindsense.readers.text.instruments import instrument_layout
from grindsense.readers.text.layout import Layout, find_layout

_MOST_AT_ONCE = 3
"""Polars uses every core for a block, but leaves them idle at its start and end."""

_MARKUP = re.compile(rb'\s*(?:(?P<xml><\?xml|<!DOCTYPE|<html)|\[\s*[\[{]|\{\s*"[^\n]*(?:\n\s*["{\[]|\s*$))')
_WRAPPED = re.compile(r"""(?:[^"\n]*+(?<![^,;\t])"[^"\n]*+(?:\n[^"\n]*+){0,2}+"(?![^,;\t\r\n]))++[^"\n]*+(?!")""")


def read_text(request: Request) -> list[ColumnGroup]:
    with closing(blocks.blocks(request.path)) as stream:
        first = next(stream, b"")
        if markup := _MARKUP.match(first):
            kind, suffix = ("XML", ".xml") if markup["xml"] else ("JSON", ".json")
            raise GrindsenseError(
                f"{request.path} holds {kind}, not a text table. End its name in {suffix}, or export it as CSV."
            )
        return [text_columns(first, stream, layout_of(first, request), request)]


def text_columns(first: bytes, stream: Iterator[bytes], layout: Layout, request: Request) -> ColumnGroup:
    path, given = request.path, request.reading.columns
    if request.reading.tag_columns:
        layout = layout.tagged(0 if layout.header.rows else len(given or ()))
    layout = layout.named(given, path)
    header = layout.header
    places = [
        place
        for place, (name, unit, kind) in enumerate(zip(header.names, header.units, header.kinds, strict=True))
        if kind is Kind.DATE
        or place == layout.time_column
        or (name and (request.needs_words(name) if kind is Kind.TEXT else request.needs(name, unit)))
    ]
    body = Body(layout, places, path)
    start = layout.body_start(first)
    findings = list(header.findings)
    if header.text_names:
        lines = first[start : start + (1 << 16)].decode(errors="replace").split("\n", LOOKED_AT)
        findings += layout.untagged(lines, request.reading, path)
    file_bytes = (
        path.stat().st_size if len(first) >= blocks.BLOCK_BYTES and not request.preview and is_file(path) else 0
    )
    arrays = _gather(body, itertools.chain([first[start:]], () if request.preview else stream), file_bytes, request)
    if not body.rows:
        raise _no_table(request)

    findings += body.dropped.of_lines()
    text = [name for place, name in header.text_names.items() if place not in places]
    columns = []
    for place, values in zip(places, arrays, strict=True):
        name, tally = header.names[place], body.unreadable[place]
        if tally.count and is_empty(values):
            text.append(name)
            continue
        findings += tally.of_cells(name)
        is_date = header.kinds[place] is Kind.DATE
        is_time = place == layout.time_column
        columns.append(Column(name, values, header.units[place], is_time, is_date, body.words.get(place)))
    findings += text_findings(name for name in text if request.wants(name))
    findings += header.nameless
    names = [name for name in header.names if name]
    return ColumnGroup(columns, layout.rate_hz, breaks=tuple(body.breaks), findings=tuple(findings), names=names)


def layout_of(block: bytes, request: Request) -> Layout:
    for size in (1 << 15, limits.PREAMBLE_BYTES):
        end = block.find(b"\n", size) + 1 or len(block)
        lines = block[:end].decode(errors="replace").removesuffix("\n").split("\n")
        layout = instrument_layout(lines) or find_layout(_unwrapped(lines), request.path)
        # A table that starts with a word, or late, may yet be part of a long preamble.
        sure = layout and layout.header.kinds[0] is not Kind.TEXT and len(lines) > 2 * layout.header.body + 8
        if sure or end == len(block):
            break
    if layout is None:
        raise _no_table(request)
    return layout


def _unwrapped(lines: list[str]) -> list[str]:
    """A spreadsheet writes a heading of two lines in quotes. The header moves onto the last of its lines."""
    start = next((place for place, line in enumerate(lines[:50]) if line.count('"') % 2), None)
    if start is None or not (match := _WRAPPED.match("\n".join(lines[start : start + 500]))):
        return lines
    count = match[0].count("\n")
    return [*lines[:start], *[""] * count, re.sub(r"\r?\n", " ", match[0]), *lines[start + count + 1 :]]


def _no_table(request: Request) -> GrindsenseError:
    return GrindsenseError(
        f"{request.path} holds no rows of numbers, or is in a format that cannot be read. "
        "Export it as CSV, with a column for each channel."
    )


def _gather(body: Body, stream: Iterable[bytes], file_bytes: int, request: Request) -> list[Floats]:
    """A block's values are copied into place while the next few are parsed. `file_bytes` is 0 for a lone block."""
    spools = request.spools(len(body.places))
    with closing(thread_stream(partial(_tried, body), stream, _MOST_AT_ONCE if file_bytes else 1)) as parsed:
        for block, torn in parsed:
            columns = body.take(block)
            if torn:
                body.drop(torn.decode(errors="replace"))
            limits.check(body.owner, "samples", body.rows * len(columns), limits.SAMPLES, "Ask for fewer channels.")
            for spool, values in zip(spools, columns, strict=True):
                expected = len(values) * file_bytes * 1.05 / (len(block.text) or 1)
                spool.add(values, min(expected, limits.SAMPLES // len(spools)))
    return [spool.array() for spool in spools]


def _tried(body: Body, text: bytes) -> tuple[Block, bytes]:
    whole, torn = _without_torn_end(text)
    return body.tried(whole), torn


def _without_torn_end(block: bytes) -> tuple[bytes, bytes]:
    """The block's whole lines, and a last line whose final number has fewer decimals than all those above it."""
    if block.endswith((b"\n\n", b"\n\r\n")) and len(block) < 1 << 22:
        return block.rstrip(b"\r\n") + b"\n", b""
    if not block or block.endswith(b"\n"):
        return block, b""
    *above, last = block[-(1 << 14) :].split(b"\n")[-21:]
    decimals = [
        len(m[1]) if (m := re.search(rb"[.,](\d+|$)[\t,;|]?\r?$", line[-40:])) else -1 for line in (*above[1:], last)
    ]
    if len(decimals) > 8 and len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]:
        return block[: -len(last)], last
    return block + b"\n", b""
