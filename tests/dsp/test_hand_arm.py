import numpy as np
import pytest
from scipy import signal

from grindsense.dsp.biquads import Biquads
from grindsense.dsp.hand_arm import TRUE_UP_TO, wh_gain, wh_sections

# ISO 5349-1's weighting factors at the third-octave bands from 4 Hz to 2 kHz.
FACTORS = [0.375, 0.545, 0.727, 0.873, 0.951, 0.958, 0.896, 0.782, 0.647, 0.519, 0.411, 0.324, 0.256, 0.202, 0.160]
FACTORS += [0.127, 0.101, 0.0799, 0.0634, 0.0503, 0.0398, 0.0314, 0.0245, 0.0186, 0.0135, 0.00894, 0.00536, 0.00295]


def analogue_wh(hz):
    w = 2 * np.pi * 15.915
    stages = [
        signal.butter(2, 2 * np.pi * 6.310, "high", analog=True),
        signal.butter(2, 2 * np.pi * 1258.9, analog=True),
        ([w, w * w], [1, w / 0.64, w * w]),
    ]
    return np.prod([abs(signal.freqs(*stage, 2 * np.pi * hz)[1]) for stage in stages], axis=0)


def test_the_curve_has_the_standards_factors():
    assert wh_gain(10 ** (np.arange(6, 34) / 10)) == pytest.approx(FACTORS, rel=0.004)


def test_the_filter_follows_the_curve_at_any_rate():
    for rate in np.geomspace(32, 200_000, 150):
        hz = np.geomspace(0.5, TRUE_UP_TO * rate, 200)
        gains = abs(signal.freqz_sos(wh_sections(rate), hz, fs=rate)[1])
        assert gains == pytest.approx(analogue_wh(hz), rel=0.01), rate


def test_biquads_in_pieces_equal_scipy_at_once():
    values, sections = np.random.default_rng(0).normal(size=(3, 500)), wh_sections(1000.0)
    biquads = Biquads(sections, 3)
    pieces = [biquads.push(piece) for piece in np.split(values, [0, 1, 7, 300], axis=1)]
    np.testing.assert_allclose(np.hstack(pieces), signal.sosfilt(sections, values), atol=1e-12)
