import numpy as np
import pytest

from grindsense.cut.contact import contact_spans

TIME = np.arange(20_000) / 1000


def force(*spans_s, sign=1):
    rng = np.random.default_rng(0)
    touch = sum((start <= TIME) & (stop > TIME) for start, stop in spans_s)
    load = sign * touch * (20 + 8 * np.sin(3 * TIME) + rng.normal(0, 2, len(TIME)))
    return np.array([500 + load + 0.05 * TIME, -80 + 0.3 * load]) + rng.normal(0, 0.2, (2, len(TIME)))


@pytest.mark.parametrize("sign", [1, -1])
def test_contact_is_found_under_offset_and_drift(sign):
    spans = contact_spans(force((3, 6), (7, 9), (14, 17), sign=sign), 1000)
    assert spans.tolist() == [[3000, 6000], [7000, 9000], [14_000, 17_000]]


@pytest.mark.parametrize(("span_s", "expected"), [((5, 20), [5000, 20_000]), ((0, 8), [0, 8000])])
def test_one_idle_end_is_enough(span_s, expected):
    assert contact_spans(force(span_s), 1000).tolist() == [expected]


def test_missing_and_corrupt_values_do_no_harm():
    load = force((5, 15))
    load[0, :30] = load[1, 9000:9500] = np.nan
    load[0, 2000] = 1e30
    assert contact_spans(load, 1000).tolist() == [[5000, 15_000]]


@pytest.mark.parametrize(
    "load", [force((0, 20)), force((0, 0)), np.sin(TIME)[None], np.ones((1, 50)), np.full((1, 5000), np.nan)]
)
def test_with_no_clear_idle_level_all_is_kept(load):
    assert contact_spans(load, 1000).tolist() == [[0, load.shape[1]]]
