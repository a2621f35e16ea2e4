import numpy as np
import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers.lines import LineParser
from grindsense.readers.read import read


def log(form, tags=("ACC", "GYR")):
    """The first tag at 100 Hz with x = 1, 2, 3..., the second at 50 Hz with x = -1, -3, -5..."""
    rows = [(tag, n / 100, sign * (n + 1)) for n in range(60) for tag, sign in zip(tags, (1, -1), strict=True)]
    return "".join(form.format(tag=tag, t=t, x=x) + "\n" for tag, t, x in rows if x > 0 or x % 2)


@pytest.mark.parametrize("tags", [("ACC", "GYR"), ("A", "G")])
@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " "])
@pytest.mark.parametrize("form", ["{tag},{t},{x}", "{t},{tag},{x}", "{t},{x},{tag}\r", '"{tag}",{t},{x}'])
def test_each_tag_has_its_own_channels_and_clock(write, form, separator, tags):
    text = form.format(tag="kind", t="time", x="x") + "\n" + log(form, tags)
    fast, slow = read(write(text.replace(",", separator))).channels
    assert [(c.name, c.rate_hz) for c in (fast, slow)] == [(f"{tags[0]}_x", 100), (f"{tags[1]}_x", 50)]
    np.testing.assert_array_equal(fast.values, np.arange(1, 61))
    np.testing.assert_array_equal(slow.values, -np.arange(1, 61, 2))


def test_tags_may_lack_a_header_differ_in_width_or_start_late(write):
    late = "".join(f"TMP,{0.6 + n / 10:.1f},{20 + n}\n" for n in range(5))
    path = write(log("{tag},{t},{x},7") + late + "ERR,1.1,5,5\n")
    recording = grindsense.read(path, columns="tag,time,x,y")
    assert recording.names == ["ACC_x", "ACC_y", "GYR_x", "GYR_y", "TMP_x"]
    assert recording["TMP_x"].times[0] == pytest.approx(0.6)
    assert any("ERR" in finding.message for finding in recording.findings)
    assert read(path, Reading(columns=("tag", "time", "x", "y")), ["GYR_x"]).names == ["GYR_x"]


@pytest.mark.parametrize("states", [np.arange(400) // 20 % 2, np.random.default_rng(0).random(400) < 0.2])
def test_a_phase_or_a_flickering_state_is_no_tag(write, states):
    rows = "".join(f"{n / 100},{'cut' if state else 'idle'},{n}\n" for n, state in enumerate(states))
    assert len(read(write("time,phase,x\n" + rows))["x"].values) == 400


@pytest.mark.parametrize("form", ["{tag},{t},{x}", "{t},{tag},{x}"])
def test_a_live_stream_of_tagged_rows_is_refused(form):
    parser = LineParser(Reading())
    with pytest.raises(GrindsenseError, match="tagged rows"):
        list(map(parser.feed, log(form).encode().splitlines(keepends=True)))
