import numpy as np
import pytest
from scipy.stats import arcsine
from sklearn.utils.estimator_checks import check_estimator

from grindsense.algorithms import random_kernels
from grindsense.algorithms.random_kernel_classifier import RandomKernelClassifier
from grindsense.algorithms.random_kernels import fit_convolutions, fit_random_kernels
from grindsense.core.errors import GrindsenseError


def tones(labels, size=100, seed=0):
    """Noise on two channels; the second also holds a tone whose pitch is the class."""
    random = np.random.default_rng(seed)
    windows = 0.3 * random.normal(size=(len(labels), 2, size))
    windows[:, 1] += np.sin((0.4 + labels[:, None]) * np.arange(size) + random.uniform(0, 7, (len(labels), 1)))
    return windows


LABELS = np.arange(150) % 3


@pytest.mark.parametrize("size", [10, 100, 4000])
def test_pitch_is_learned_in_short_and_long_windows(size):
    kernels, linear = fit_random_kernels(tones(LABELS, size), np.eye(3)[LABELS], features=500)
    scores = linear.predict(kernels.transform(tones(LABELS, size, seed=1)))
    assert (scores.argmax(axis=1) == LABELS).mean() > 0.95
    np.testing.assert_allclose(scores.sum(axis=1), 1, atol=1e-2)


def test_columns_beside_the_kernels_tell_what_the_windows_do_not():
    hidden = np.arange(150) // 3 % 2
    beside, y = (2.0 * hidden - 1)[:, None], np.column_stack([np.eye(3)[LABELS], hidden])
    kernels, linear = fit_random_kernels(tones(LABELS), y, features=500, beside=beside, penalty_share=0.02)
    scores = linear.predict(np.hstack([kernels.transform(tones(LABELS, seed=1)), beside]))
    assert (scores[:, :3].argmax(axis=1) == LABELS).mean() > 0.95
    np.testing.assert_allclose(scores[:, 3], hidden, atol=0.05)


def test_a_class_that_differs_only_in_level_is_learned():
    def windows(seed):
        return np.random.default_rng(seed).normal(size=(150, 1, 100)) + 2 * LABELS[:, None, None]

    assert RandomKernelClassifier(500).fit(windows(0), LABELS).score(windows(1), LABELS) > 0.9


def test_units_and_offsets_of_the_channels_do_not_matter():
    windows = tones(LABELS)
    moved = windows * np.array([[1e6], [1e-6]]) + np.array([[-1e12], [1.0]])
    plain, other = (fit_convolutions(x, features=500).transform(x) for x in (windows, moved))
    assert (plain != other).mean() < 1e-3


def test_thresholds_are_quantiles_that_follow_the_arcsine_law():
    windows = np.random.default_rng(0).normal(size=(20, 3, 400))
    shares = fit_convolutions(windows).transform(windows).mean(axis=0)
    np.testing.assert_allclose(np.quantile(shares, [0.25, 0.5, 0.75]), arcsine.ppf([0.25, 0.5, 0.75]), atol=0.03)


def test_a_dead_channel_does_no_harm():
    windows = tones(LABELS)
    windows[:, 0] = 0.1
    assert RandomKernelClassifier(500).fit(windows[:90], LABELS[:90]).score(windows[90:], LABELS[90:]) == 1


def test_the_seed_decides_the_kernels():
    first, again, other = (fit_convolutions(tones(LABELS), features=100, seed=seed).thresholds for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_a_rare_heavy_class_survives_the_bound_on_rows(monkeypatch):
    monkeypatch.setattr(random_kernels, "MOST_ROWS", 40)
    labels = (np.arange(1000) % 200 == 0).astype(int)
    weights = 1 / np.bincount(labels)[labels]
    kernels, linear = fit_random_kernels(
        tones(labels), np.eye(2)[labels], features=200, weights=weights, groups=np.arange(1000) // 200
    )
    assert (linear.predict(kernels.transform(tones(LABELS % 2, seed=1))).argmax(axis=1) == LABELS % 2).all()


def test_two_groups_that_disagree_do_not_flatten_the_model():
    groups = np.arange(150) // 75
    y = np.eye(3)[(LABELS + groups) % 3]
    windows = tones(LABELS)
    kernels, linear = fit_random_kernels(windows, y, features=500, groups=groups)
    assert linear.predict(kernels.transform(windows)).std() > 0.15


def test_a_missing_sample_is_refused_with_its_place():
    windows = tones(LABELS)
    windows[7, 1, 3] = np.nan
    with pytest.raises(GrindsenseError, match="window 7, channel 1"):
        fit_convolutions(windows)


def test_the_classifier_takes_named_classes_and_groups():
    names = np.array(["new", "used", "worn"])[LABELS]
    model = RandomKernelClassifier(500).fit(tones(LABELS), names, groups=np.repeat(list("abcde"), 30))
    assert (model.predict(tones(LABELS, seed=1)) == names).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_classifier_keeps_the_scikit_learn_protocol():
    results = check_estimator(RandomKernelClassifier(n_features=200))
    assert sum(result["status"] == "passed" for result in results) > 40
