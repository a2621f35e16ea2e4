import json

import numpy as np

from grindsense.core.recording import Reading
from grindsense.readers.health import examine, summarise
from grindsense.readers.memory import from_table

ROWS = np.arange(5000)
NOISE = np.random.default_rng(0).normal(size=5000)


def test_each_fault_is_found_on_its_channel():
    data = {
        "time": ROWS / 100 + 3 * (ROWS > 2000),
        "fine": NOISE,
        "copy": NOISE,
        "clips": np.minimum(NOISE, 1.5),
        "dead": ROWS * 0,
        "spiky": np.where(ROWS == 77, 1e34, NOISE),
        "holed": np.where(ROWS % 100, NOISE[::-1], np.nan),
    }
    found = [(finding.kind, finding.channel) for finding in examine(from_table(data, Reading()))]
    kinds = ["gap", "duplicate", "clipped", "dead", "spikes", "missing"]
    assert found == list(zip(kinds, list(data)[1:], strict=True))


def test_healthy_signals_raise_nothing():
    data = {
        "sine": np.round(100 * np.sin(ROWS / 37)),
        "switch": ROWS // 500 % 2,
        "rests": np.maximum(NOISE, 0),
        "heavy tails": np.random.default_rng(1).laplace(size=5000),
    }
    assert examine(from_table(data, Reading(rate=100))) == ()


def test_the_summary_is_strict_json():
    recording = from_table({"a [N]": [np.inf, 2.0, 3.0, 4.0]}, Reading(rate=2))
    (summary,) = json.loads(json.dumps(summarise([recording]), allow_nan=False))["recordings"]
    assert summary["channels"] == [{"name": "a", "unit": "N", "rate_hz": 2, "samples": 4, "first": None}]
    assert (summary["duration_s"], [finding["kind"] for finding in summary["findings"]]) == (2, ["missing"])
