import numpy as np
import pytest

from grindsense.cut.idle import working_spans

TIME = np.arange(20_000) / 1000
NOISE = np.random.default_rng(0).normal(size=(3, len(TIME)))
OFFSETS = np.array([[9.8], [-300], [0]])


def during(start_s, stop_s):
    return (start_s <= TIME) & (stop_s > TIME)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (NOISE * (1 + 20 * (during(0, 8) | during(12, 20))), [[0, 8000], [12_000, 20_000]]),
        (NOISE * (1 + during(3, 16)), [[3000, 16_000]]),
        (NOISE + np.outer([0, -15, 0], during(3, 16)), [[3000, 16_000]]),
        (NOISE * (1 + 100 * during(3, 9)) + 300 * during(3, 20), [[3000, 9000]]),
    ],
    ids=["a pause", "a running belt", "one channel's level", "a new offset afterwards"],
)
def test_idle_is_cut_away(values, expected):
    assert working_spans([values + OFFSETS], 1000).tolist() == expected
    assert working_spans(np.array_split(values + OFFSETS, 7, axis=1), 1000).tolist() == expected


@pytest.mark.parametrize(
    "values",
    [
        NOISE,
        NOISE - 100 * np.cos(2 * np.pi * TIME / 10),
        (NOISE + 5) * (1 - 0.8 * np.cos(2 * np.pi * TIME / 10)),
        (NOISE + 5) * (1 + 3 * during(8, 20)),
        (NOISE + 5) * (1 + TIME),
        NOISE * [1 - during(5, 9), TIME >= 0, TIME >= 0] + 0.0,
        NOISE[:, :300],
        0 * NOISE,
    ],
    ids=["steady", "level swings", "load swings", "light then heavy", "rising", "one drops out", "short", "flat"],
)
def test_a_recording_with_no_idle_is_kept_whole(values):
    assert working_spans([values + OFFSETS], 1000).tolist() == [[0, values.shape[1]]]


def test_real_rock_cuts_are_about_half_idle(shared):
    for path in sorted((shared / "data/limestone").glob("*/*"))[::30]:
        values = np.loadtxt(path)[:, 2:6].T
        ((start, stop),) = working_spans([values], 537.6)
        assert 0.35 < (stop - start) / values.shape[1] < 0.6
        assert working_spans([values[:, start:stop]], 537.6).tolist() == [[0, stop - start]]
