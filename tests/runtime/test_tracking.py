import numpy as np
import pandas as pd

from grindsense.runtime.tracking import Tracking

NO = np.zeros(50, bool)
CURVE = np.linspace(0, 5, 50)


def follow(tracking, estimates, fresh=NO):
    return tracking.follow(estimates, CURVE, fresh, NO, np.full(1, np.nan))


def test_the_track_is_the_curve_plus_a_running_mean_of_the_distance():
    noise = np.random.default_rng(0).normal(size=50)
    expected = CURVE + pd.Series(noise).ewm(alpha=0.2, adjust=False).mean()
    np.testing.assert_allclose(follow(Tracking(up=0.2, down=0.2, most=np.inf), CURVE + noise), expected)


def test_one_wild_pass_moves_the_track_only_a_little():
    wild = CURVE + 1e9 * (np.arange(50) == 20)
    assert np.abs(follow(Tracking(up=0.2, down=0.2, most=1.0), wild) - CURVE).max() <= 0.2 + 1e-9


def test_the_track_starts_again_after_dressing():
    dressed = np.arange(50) == 30
    estimates = CURVE + 3.0 * (np.arange(50) < 30)
    np.testing.assert_allclose(follow(Tracking(up=0.1, down=0.1, most=1.0), estimates, dressed)[30:], CURVE[30:])
