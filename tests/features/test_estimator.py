import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

from grindsense.core.errors import GrindsenseError
from grindsense.features.estimator import WindowFeatures

X = np.random.default_rng(0).normal(size=(6, 2, 100))


def test_it_follows_scikit_learns_protocol():
    check_estimator(WindowFeatures(), on_skip=None)


def test_columns_are_named_by_channel_and_statistic():
    transformer = WindowFeatures(stats=["mean", "max"], channels=["current", "accX"]).set_output(transform="pandas")
    table = transformer.fit_transform(X)
    assert list(table) == ["current:mean", "current:max", "accX:mean", "accX:max"]
    assert_allclose(table, np.stack([X.mean(axis=2), X.max(axis=2)], axis=2).reshape(6, 4))


def test_a_bank_follows_the_rate():
    assert "x1:band_80_150hz" in WindowFeatures("force", rate_hz=1000).fit(X).get_feature_names_out()


def test_windows_of_another_length_are_refused():
    with pytest.raises(GrindsenseError, match="2 channels of 100 samples"):
        WindowFeatures().fit(X).transform(X[..., :50])


@pytest.mark.parametrize("choice", [{"bank": "forse"}, {"channels": ["a"]}, {"channels": ["a", "a"]}, {"rate_hz": 0}])
def test_a_wrong_choice_is_refused(choice):
    with pytest.raises(GrindsenseError):
        WindowFeatures(**choice).fit(X)
