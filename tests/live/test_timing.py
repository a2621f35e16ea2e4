import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grindsense.align.grid import gap_free
from grindsense.core.recording import Reading
from grindsense.live.inputs.parsing import SampleParser
from grindsense.live.sources.feed import Block, Break
from grindsense.live.timing import Timing
from grindsense.readers.clock.losses import Evener


def test_shared_stamps_are_spread_and_only_a_long_wait_is_a_gap():
    stamps = np.arange(1000) // 20 / 5 + 7.0 * (np.arange(1000) >= 600)
    blocks = [Block(["a"], [""], part[None], part, None) for part in np.split(stamps, [200, 333, 610])]
    timing = Timing(blocks[0], "port")
    evener = Evener(timing.rate_hz)
    parts = [*(evener.push(block.values, timing.times(block)) for block in blocks), evener.finish()]
    times = np.concatenate([part[1] for part in parts])
    assert (timing.rate_hz, gap_free(times, 100).tolist()) == (100, [[0, 600], [600, 1000]])
    np.testing.assert_allclose(times[600], 13, atol=0.2)


def test_without_stamps_a_break_or_a_repeated_header_is_a_gap_and_torn_halves_are_not_joined():
    intake, rows = SampleParser("port", Reading(rate=10)), b"1.5,2.5\n" * 10
    items = [b"a,b\n" + rows + b"1.5,2", Break(in_line=True, seconds=4), b"7,7\n" + rows + b"a,b\n" + rows]
    blocks = [block for item in items for block in intake.take(item)]
    timing = Timing(blocks[0], "port")
    times = np.concatenate([timing.times(block) for block in blocks])
    assert (gap_free(times, 10).tolist(), times[10], intake.skipped) == ([[0, 10], [10, 20], [20, 30]], 5, 1)


def test_a_rate_that_changes_later_is_reported_once(caplog):
    stamps = np.r_[np.arange(200) / 100, 2 + np.arange(2000) / 50]
    blocks = [Block(["a"], [""], part[None], part, None) for part in np.split(stamps, 11)]
    timing = Timing(blocks[0], "port")
    for block in blocks:
        timing.times(block)
    assert (round(timing.recent_hz), caplog.text.count("has gone from 100 to")) == (50, 1)


@given(size=st.integers(5, 400))
def test_small_pieces_of_plain_rows_are_read_as_one_large_piece_is(size):
    rows = b"".join(b"%.6f,%.3e\n" % (row / 7, -row / 3) for row in range(30))
    text = b"a,b\n" + rows + b"1.5\n\nnan,\n# note\n" + rows + b"time,x\n" + rows + b"a,b\n" + rows

    def read(size):
        intake = SampleParser("port", Reading(rate=10))
        blocks = [block for start in range(0, len(text), size) for block in intake.take(text[start : start + size])]
        return np.hstack([block.values for block in blocks]), intake.skipped

    np.testing.assert_equal(read(size), read(len(text)))
