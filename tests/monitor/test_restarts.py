from dataclasses import replace

import numpy as np

from grindsense.core.recording import Channel, Recording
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
