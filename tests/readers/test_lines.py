import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers import limits
from grindsense.readers.read import read
from grindsense.readers.text.lines import LineParser

HEAD = "millis;a [N];b\r\n"
ROWS = [f"{900 + 10 * row};{row / 7:.4f};{-row}\r\n".replace(".", ",") for row in range(30)]


def fed(parser, text, size):
    data = text.encode()
    pieces = [parser.feed(data[start : start + size]) for start in range(0, len(data), size)] + [parser.finish()]
    stamps, values = zip(*(piece for piece in pieces if piece[1].size), strict=True)
    return None if stamps[0] is None else np.concatenate(stamps), np.hstack(values)


@given(size=st.integers(7, 700))
def test_any_chunks_give_the_numbers_of_the_whole_file(tmp_path_factory, size):
    text = "Logger 2 starting\r\n" + HEAD + "".join([*ROWS[:9], "99\r\n", "x;y\r\n", *ROWS[9:]])
    (path := tmp_path_factory.mktemp("lines") / "log.csv").write_bytes(text.encode())
    recording, parser = read(path), LineParser(Reading(), ())
    stamps, values = fed(parser, text, size)
    assert (parser.names, parser.units, parser.skipped) == (["a", "b"], ["N", ""], 2)
    np.testing.assert_array_equal(values, [channel.values for channel in recording.channels])
    np.testing.assert_allclose(stamps, recording["a"].times)


def test_a_stream_joined_in_mid_line_takes_the_fallback_names():
    parser = LineParser(Reading(rate=100), ["a", "b", "c"])
    stamps, values = fed(parser, "5,3\n" + "1.5,2.5,3\n" * 9, 10)
    assert (stamps, values.shape, parser.names, parser.skipped) == (None, (3, 9), ["a", "b", "c"], 1)


def test_a_reboot_is_a_gap_and_a_wrap_is_not():
    parser = LineParser(Reading(), ())
    stamps, _ = fed(parser, (HEAD + "".join(ROWS)) * 2, 64)
    assert (np.flatnonzero(~np.isclose(np.diff(stamps), 0.01)).tolist(), parser.skipped) == ([29], 0)
    assert stamps[30] - stamps[29] > 0.05
    stamps, _ = fed(
        LineParser(Reading(), ()), "millis,a\n" + "".join(f"{(65400 + 10 * r) % 65536},1\n" for r in range(30)), 50
    )
    np.testing.assert_allclose(stamps, np.arange(30) / 100)


def test_a_constant_named_time_stays_a_channel():
    parser = LineParser(Reading(rate=250), ())
    fed(parser, "time,a\n" + "".join(f"2,{row}\n" for row in range(100)), 200)
    assert parser.names == ["time", "a"]


def test_an_endless_line_is_skipped_once():
    parser = LineParser(Reading(), ())
    _, values = fed(parser, HEAD + "".join(ROWS[:9]) + "7" * 3 * limits.LINE_BYTES + "\n" + ROWS[9], 1 << 19)
    assert (values.shape, parser.skipped) == ((2, 10), 1)


def test_a_stream_with_no_numbers_is_refused_in_the_end():
    with pytest.raises(GrindsenseError, match="no row of numbers"):
        LineParser(Reading(), ()).feed(b"hello\n" * 3000)
