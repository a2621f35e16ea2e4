import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from grindsense.core.errors import GrindsenseError
from grindsense.features import kernels
from grindsense.features.extractor import Extractor

CHANNELS = ["a", "b", "c"]
VALUES = np.random.default_rng(0).normal(size=(3, 3000)).cumsum(axis=1)


@pytest.fixture(scope="module")
def everything(every_stat):
    def extractor(size):
        features = [f"{channel}:{stat}" for channel in CHANNELS for stat in every_stat(size)]
        return Extractor(CHANNELS, [*features, "a~b:corr", "c~a:corr"], size, 1000)

    return extractor


@given(size=st.sampled_from([4, 37, 100, 256, 257, 1000]), seed=st.integers(0, 1000))
def test_a_window_gives_the_same_bits_alone_as_in_a_batch(everything, size, seed):
    extractor = everything(size)
    starts = np.random.default_rng(seed).integers(0, 3000 - size, 19)
    alone = [extractor(VALUES[:, start : start + size], [0])[0] for start in starts]
    assert_array_equal(alone, extractor(VALUES, starts))


@pytest.mark.parametrize("size", [100, 300])
def test_a_feature_gives_the_same_bits_alone_as_in_the_whole_bank(everything, size):
    extractor, starts = everything(size), np.arange(5) * 70
    whole = extractor(VALUES, starts)
    for feature, column in list(zip(extractor.features, whole.T, strict=True))[whole.shape[1] // 2 :]:
        assert_array_equal(Extractor(CHANNELS, [feature], size, 1000)(VALUES, starts)[:, 0], column, feature)


@given(size=st.sampled_from([100, 300]), seed=st.integers(0, 1000))
def test_features_come_in_the_order_asked_for(everything, size, seed):
    extractor, starts = everything(size), np.arange(11)
    chosen = np.random.default_rng(seed).integers(0, len(extractor.features), 7)
    few = Extractor(CHANNELS, [extractor.features[at] for at in chosen], size, 1000)
    assert_array_equal(few(VALUES, starts), extractor(VALUES, starts)[:, chosen])


@pytest.mark.parametrize("size", [100, 1000])
def test_tiles_and_threads_change_nothing(everything, monkeypatch, size):
    extractor, starts = everything(size), np.arange(43) * 9
    expected = extractor(VALUES, starts)
    monkeypatch.setattr("grindsense.features.extractor.TILE_SAMPLES", 1000)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: extractor(VALUES, starts), range(6)):
            assert_array_equal(result, expected)


@pytest.mark.parametrize("size", [100, 300])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_sample_blanks_only_its_own_channel_and_windows(everything, size, bad):
    extractor, starts = everything(size), np.arange(3) * size
    values = VALUES.copy()
    values[1, size + 7] = bad
    expected = extractor(VALUES, starts)
    expected[1, ["b" in feature.partition(":")[0] for feature in extractor.features]] = np.nan
    assert_array_equal(extractor(values, starts), expected)


def test_overlapping_windows_are_never_all_copied(monkeypatch):
    monkeypatch.setenv("GRINDSENSE_THREADS", "2")
    extractor = Extractor(CHANNELS, [f"{c}:{stat}" for c in CHANNELS for stat in ("median", "peak1_hz")], 1000, 1000)
    starts = np.arange(6000) % 2000
    extractor(VALUES, starts[:1])
    tracemalloc.start()
    extractor(VALUES, starts)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(starts) * 3 * 1000 * 8 / 4


def test_other_types_and_layouts_compile_nothing_more(everything):
    extractor, values = everything(100), VALUES.round()
    expected = extractor(values, np.arange(3))
    assert_array_equal(extractor(np.asfortranarray(values, np.int32), np.arange(3, dtype=np.int16)), expected)
    assert len(kernels.describe.signatures) == len(kernels.correlate.signatures) == 1


def test_no_windows_or_no_features_give_an_empty_table():
    assert Extractor(CHANNELS, ["a:mean"], 100, 1000)(VALUES[:, :5], []).shape == (0, 1)
    assert Extractor(CHANNELS, [], 100, 1000)(VALUES, [0, 1]).shape == (2, 0)


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ("a:meen", 'Did you mean "mean"'),
        ("d:mean", 'no channel "d"'),
        ("a~d:corr", 'no pair of channels "a~d"'),
        ("a~b:mean", "Two channels have only"),
        ("a:db4_d4_energy", "too short"),
        ("a:band_1_2hz", "holds no frequency"),
        ("a:band_600_700hz", "holds no frequency"),
    ],
)
def test_an_impossible_feature_is_refused(feature, message):
    with pytest.raises(GrindsenseError, match=message):
        Extractor(CHANNELS, [feature], 100, 1000)


@pytest.mark.parametrize(("values", "start"), [(VALUES, -1), (VALUES, 2901), (VALUES[:2], 0)])
def test_a_window_outside_the_samples_is_refused(values, start):
    with pytest.raises(GrindsenseError):
        Extractor(CHANNELS, ["c:mean"], 100, 1000)(values, [0, start])
