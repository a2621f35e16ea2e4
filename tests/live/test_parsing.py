"""A board that starts again in the middle of a stream."""

import numpy as np
import pytest

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.live.inputs.parsing import SampleParser
from grindsense.live.sources.feed import Break

OLD, NEW = "1,2\n" * 8, "3,4\n" * 8


def parsed(parser, text, at_once):
    pieces = [text] if at_once else text.splitlines(keepends=True)
    return [block for piece in pieces for block in parser.take(piece.encode())] + parser.finish()


def column(blocks, name):
    return [value for block in blocks for value in block.values[block.names.index(name)]]


@pytest.mark.parametrize("at_once", [True, False])
def test_a_header_after_old_rows_names_the_rows_that_follow(at_once):
    rows = "".join(f"{n / 10},5,6\n" for n in range(8))
    blocks = parsed(SampleParser("port", Reading(), ["b", "a"]), f"{rows}\nReady\ntime [s],a,b\n{rows}", at_once)
    assert (column(blocks, "a"), blocks[-1].stamps[-1]) == ([5] * 8, pytest.approx(0.7))


@pytest.mark.parametrize(("header", "first"), [("a,b", 3), ("b [N],a", 4), ("Hello, world", 3)])
def test_words_among_rows_that_took_the_models_names_are_a_gap_and_may_correct_them(header, first):
    blocks = parsed(SampleParser("port", Reading(), ["a", "b"], 100), f"{OLD}\n{header}\n{NEW}", at_once=False)
    assert column(blocks, "a") == [1] * 8 + [first] * 8
    assert sum(block.pause_s is not None for block in blocks) == 1


@pytest.mark.parametrize("at_once", [True, False])
def test_a_banner_neither_outweighs_the_given_names_nor_ends_the_stream(at_once):
    parser = SampleParser("port", Reading(columns=("a", "b"), rate=100))
    assert column(parsed(parser, f"Hello, world\n{OLD}1,2\n\nHello, time\n{NEW}", at_once), "b") == [2] * 9 + [4] * 8


def test_rows_that_cannot_be_named_are_refused_when_no_header_comes():
    with pytest.raises(GrindsenseError, match="--columns"):
        SampleParser("port", Reading(), ["a"]).take(OLD.encode() * 40)


def test_a_clock_that_starts_again_after_a_reconnection_jumps_by_the_time_away():
    parser, rows = SampleParser("port", Reading()), "".join(f"{n / 100},5\n" for n in range(100)).encode()
    blocks = [block for item in (b"time [s],a\n" + rows, Break(seconds=40), rows) for block in parser.take(item)]
    assert np.diff(np.concatenate([block.stamps for block in blocks])).max() == pytest.approx(40)
