import numpy as np
import pytest
from scipy.stats import iqr, zscore
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, SVR

from grindsense.models.svm import fit_svc, fit_svr

rng = np.random.default_rng(0)
X = rng.normal(size=(240, 4))
Y = 100 * (np.sin(X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=240)) + 900
LABELS = X[:, :3].argmax(axis=1)


@pytest.mark.parametrize("degree", [None, 1, 2, 3])
def test_regression_matches_scikit_learn_under_matlabs_conventions(degree):
    c = iqr(Y, interpolation="hazen") / 1.349
    kernel = {"kernel": "rbf"} if degree is None else {"kernel": "poly", "degree": degree, "coef0": 1}
    expected = SVR(C=c, epsilon=c / 10, gamma=1 / 3**2, **kernel).fit(zscore(X), Y).predict(zscore(X))
    x = X * [1, 10, 100, 0.1] + 7
    np.testing.assert_allclose(fit_svr(x, Y, degree=degree, scale=3).predict(x)[:, 0], expected, atol=0.02 * c)


@pytest.mark.parametrize("degree", [None, 1])
def test_a_constant_target_is_returned(degree):
    np.testing.assert_allclose(fit_svr(X, np.full(240, 4.0), degree=degree).predict(X), 4)


def test_class_scores_match_scikit_learn_and_only_support_vectors_are_kept():
    peer = OneVsRestClassifier(SVC(C=3, gamma=1 / X.var(axis=0).sum())).fit(X, LABELS)
    model = fit_svc(X, LABELS, 3)
    np.testing.assert_allclose(model.predict(X), peer.decision_function(X), atol=5e-3)
    assert len(model.centres) < 0.7 * len(X)


@pytest.mark.parametrize("labels", [np.full(240, 2), np.where(X[:, 0] > 0, 1, 3)])
def test_absent_classes_are_never_predicted(labels):
    predicted = fit_svc(X, labels, 4).predict(X).argmax(axis=1)
    assert set(predicted) == set(labels)
    assert (predicted == labels).mean() > 0.95


def test_thinning_keeps_a_rare_class_and_drops_rows_without_weight():
    labels = (np.arange(240) < 3).astype(int)
    x = X + 6 * labels[:, None]
    spoilt, weights = np.where(np.arange(240) < 140, labels, 1), (np.arange(240) < 140).astype(float)
    model = fit_svc(x, spoilt, 2, weights=weights, most_rows=40)
    assert len(model.centres) <= 40
    np.testing.assert_array_equal(model.predict(x).argmax(axis=1), labels)
