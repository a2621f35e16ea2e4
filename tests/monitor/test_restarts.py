from dataclasses import replace

import numpy as np
import pytest

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Channel, Recording
from grindsense.frontends.conditioning import Signal
from grindsense.frontends.passes import Passes, PassFile
from grindsense.frontends.sensors import Sensor
from grindsense.monitor.entries import Stretch, passes_of
from grindsense.monitor.restarts import across_restarts


def test_a_channel_that_is_empty_after_a_restart_is_missing_there_and_a_stub_takes_the_rate():
    parts = [
        Recording("a [part 1]", (Channel("fast", np.ones(200), 100), Channel("slow", np.ones(20), 10))),
        Recording("a [part 2]", (Channel("fast", np.ones(100), 100),)),
        Recording("a [part 3]", (Channel("fast", np.ones(1), None),)),
    ]
    [joined] = across_restarts([replace(part, part_of="a") for part in parts])
    np.testing.assert_allclose(joined["fast"].times, np.arange(301) / 100)
    np.testing.assert_allclose(joined["slow"].times, np.arange(30) / 10)
    np.testing.assert_array_equal(np.isnan(joined["slow"].values), np.arange(30) >= 20)


def test_sheets_stay_apart():
    wholes = {"a [one] [part 1]": "a [one]", "a [one] [part 2]": "a [one]", "a [two]": None}
    parts = [Recording(name, (Channel("load", np.ones(5), None),), part_of=whole) for name, whole in wholes.items()]
    assert [(own.name, len(own["load"].values)) for own in across_restarts(parts)] == [("a [one]", 10), ("a [two]", 5)]


def paired_passes(lost_s, stretch, split):
    """Three passes of 6 s in two files. The second file's logger restarts at 5 s, and loses some time."""
    load = np.concatenate([level * np.repeat([0.0, 1, 0], 200) for level in (4, 5, 6)])
    parts = [Recording("b", (Channel("b", own, 100),), part_of="b") for own in (load[:500], load[500 + 100 * lost_s :])]
    recordings = {"file": Recording("a", (Channel("a", load, 100),)), "file_b": across_restarts(parts)[0]}
    sensors = [
        Sensor(name=n, rate_hz=100, low=-9, high=9, typical=0, file=f) for n, f in zip("ab", recordings, strict=True)
    ]
    files = [PassFile(signal=Signal(sensors=(s,), rate_hz=100), load=s.name, least_spread=(0,)) for s in sensors]
    [passes] = passes_of(Passes(files=files, levels=(0, 4), longest_s=6), recordings, [stretch], "a", split=split)
    return [[part.values.max() for part in parts] for parts in passes]


@pytest.mark.parametrize(
    ("stretch", "split", "peaks"),
    [(Stretch(0), True, [4, 5, 6]), (Stretch(0), None, [4, 5, 6]), (Stretch(0, 6, 12), False, [5])],
)
def test_a_restart_never_pairs_a_pass_with_anothers_partner(stretch, split, peaks):
    assert paired_passes(0, stretch, split) == [[peak, peak] for peak in peaks]
    with pytest.raises(GrindsenseError, match=r"b restarted, and the files differ by 6\.0 s"):
        paired_passes(6, stretch, split)


def test_the_files_of_a_single_pass_may_differ_in_length_after_a_restart():
    assert paired_passes(6, Stretch(0), split=False) == [[6, 6]]
