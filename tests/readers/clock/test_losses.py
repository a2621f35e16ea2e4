"""Simulated loggers, whose true rate and lost rows are known."""

import numpy as np
import pytest

from grindsense.readers.clock.losses import Evener
from grindsense.readers.clock.rate import clock_of

ROWS = np.arange(12_000)


def random():
    return np.random.default_rng(0)


def in_packets(rate_hz, sizes, apart_s):
    """Each packet is sent when its last sample is taken, and unpacked a sample every `apart_s`."""
    ends = np.cumsum(sizes)
    packet = np.searchsorted(ends, ROWS, side="right")
    stamps = ends[packet] / rate_hz + random().uniform(0, 3e-4, len(sizes))[packet]
    return np.maximum.accumulate(stamps - ROWS * apart_s) + ROWS * apart_s if apart_s else stamps


STAMPS = {
    "exact": (1000, ROWS / 1000),
    "slight jitter": (1000, (ROWS + random().normal(0, 0.05, len(ROWS))) / 1000),
    "rounded": (400, np.round(ROWS / 400, 3)),
    "jitter": (100, np.sort(ROWS + random().normal(0, 0.4, len(ROWS))) / 100),
    "late": (100, np.maximum.accumulate(ROWS + random().exponential(1, len(ROWS))) / 100),
    "coarse": (797, np.round(ROWS / 797, 3)),
    "coarser": (3160, np.round(ROWS / 3160, 3)),
    "whole seconds": (50, (ROWS + 7) // 50.0),
    "bursts": (100, ROWS // 10 / 10 + ROWS % 10 * 1e-5),
    "packets": (3160, in_packets(3160, random().integers(3, 29, 1000), 0)),
    "slow packets": (3160, in_packets(3160, random().integers(3, 29, 1000), 1 / 4431)),
}
KEPT = {
    "all": ROWS >= 0,
    "gaps": (ROWS % 5000 < 3000) | (ROWS % 5000 >= 3600),
    "a fifth": random().random(len(ROWS)) > 0.2,
    "a twentieth": random().random(len(ROWS)) > 0.05,
    "every fifth": ROWS % 5 != 3,
    "half rate": (ROWS % 2 == 0) | (ROWS // 2000 != 3),
    "mostly half rate": (ROWS % 2 == 0) | (ROWS < 3000),
    "dropouts": ROWS % 300 < 290,
}
FINE = ["exact", "slight jitter", "rounded"]
CASES = [(stamps, kept) for stamps in STAMPS for kept in (KEPT if stamps in FINE else ["all", "gaps"])]


def streamed(stamps, rate_hz, size):
    evener = Evener(rate_hz)
    parts = [evener.push(stamps[None, at : at + size], stamps[at : at + size]) for at in range(0, len(stamps), size)]
    parts.append(evener.finish())
    np.testing.assert_array_equal(np.concatenate([values.ravel() for values, _ in parts]), stamps)
    return np.concatenate([times for _, times in parts])


def assert_losses(times, rate_hz, kept, is_fine):
    steps, true = np.diff(times) * rate_hz, np.diff(ROWS[kept])
    assert np.abs(steps[true == 1] - 1).max() < 0.21
    np.testing.assert_allclose(np.rint(steps), true, rtol=0 if is_fine else 0.1)


@pytest.mark.parametrize(("stamps", "kept"), CASES)
def test_a_file_gives_the_true_rate_and_only_the_rows_that_were_lost(stamps, kept):
    rate_hz, times = STAMPS[stamps]
    clock = clock_of(times[KEPT[kept]], 1.0)
    assert clock.rate_hz == pytest.approx(rate_hz, rel=1e-3)
    evened = np.arange(KEPT[kept].sum()) / rate_hz if clock.stamps is None else clock.stamps
    assert_losses(evened, clock.rate_hz, KEPT[kept], stamps in FINE)
    np.testing.assert_array_equal(streamed(evened, clock.rate_hz, 1000), evened)


@pytest.mark.parametrize(("stamps", "kept"), CASES)
def test_a_stream_finds_the_same_losses_in_pieces_of_any_size(stamps, kept):
    rate_hz, times = STAMPS[stamps]
    times = times[KEPT[kept]]
    evened = streamed(times, rate_hz, len(times))
    assert_losses(evened, rate_hz, KEPT[kept], stamps in FINE)
    np.testing.assert_allclose(streamed(times[:3300], rate_hz, 37)[:3000], evened[:3000], rtol=0, atol=1e-12)


def test_pauses_that_do_not_depend_on_the_packets_size_are_no_losses_either():
    rng = random()
    steps = np.where(rng.random(60_000) < 0.02, rng.uniform(1e-3, 9e-3, 60_000), rng.normal(2.2e-4, 2e-5, 60_000))
    clock = clock_of(np.cumsum(steps), 1.0)
    assert clock.rate_hz == pytest.approx(1 / steps.mean(), rel=0.02)
    assert clock.stamps is None or np.diff(clock.stamps[100:]).max() * clock.rate_hz < 1.5
    assert "uneven" in clock.findings[0].message


def test_bouts_with_long_pauses_keep_their_gaps():
    steps = np.where(ROWS % 100 == 99, random().uniform(0.3, 6, len(ROWS)), 1 / 102.29)
    clock = clock_of(np.cumsum(steps), 1.0)
    assert clock.rate_hz == 102.29
    np.testing.assert_allclose(np.diff(clock.stamps), steps[1:])


def test_a_stream_whose_clock_is_set_back_starts_afresh():
    times = np.r_[ROWS[:50], 52, ROWS[:50]] / 100
    np.testing.assert_array_equal(streamed(times, 100, 20), times)


@pytest.mark.parametrize("slow_hz", [700, 250])
def test_a_stretch_at_any_lower_rate_counts_as_lost_rows(slow_hz):
    times = np.r_[ROWS[:500] / 1000, 0.5 + ROWS[:4000] / slow_hz]
    clock = clock_of(times, 1.0)
    assert (clock.rate_hz, "rate changes" in clock.findings[0].message) == (1000, True)
    np.testing.assert_allclose(clock.stamps, times, atol=0.000501)
    np.testing.assert_allclose(clock.stamps * 1000, np.rint(clock.stamps * 1000))
