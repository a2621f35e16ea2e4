import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from grindsense.algorithms.svc import TOLERANCE, fit_svc

rng = np.random.default_rng(0)
X = rng.normal(size=(240, 4))
LABELS = X[:, :3].argmax(axis=1)


def test_class_scores_are_those_of_the_dual_as_scipy_solves_it():
    gram, signs = rbf_kernel(X, gamma=1 / X.var(axis=0).sum()) + 1, np.where(LABELS == 1, 1, -1)
    signed = gram * np.outer(signs, signs)
    best = minimize(
        lambda a: (a @ signed @ a / 2 - a.sum(), signed @ a - 1), 0 * X[:, 0], jac=True, bounds=[(0, 3)] * 240
    )
    np.testing.assert_allclose(fit_svc(X, LABELS, 3).predict(X)[:, 1], gram @ (signs * best.x), atol=0.08)


def test_labels_match_scikit_learn_and_only_support_vectors_are_kept():
    peer = OneVsRestClassifier(SVC(C=3, gamma=1 / X.var(axis=0).sum())).fit(X, LABELS)
    model = fit_svc(X, LABELS, 3)
    assert (model.predict(X).argmax(axis=1) == peer.predict(X)).mean() > 0.99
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


def test_heavy_weights_on_overlapping_classes_are_solved_to_the_tolerance():
    """These take thousands of sweeps. A row with no coefficient must clear the margin, and a free one lie on it."""
    x, labels = X[:, :2], (X[:, 0] + X[:, 3] > 0).astype(int)
    model, signs, c = fit_svc(x, labels, 2, c=300), 2 * labels - 1, 300
    nearest = np.abs(((x - model.origin) / model.lengths)[None] - model.centres[:, None]).sum(axis=2).argmin(axis=1)
    alphas = np.zeros(len(x))
    alphas[nearest] = np.abs(model.coefficients[:, 1])
    slack = 1 - signs * model.predict(x)[:, 1]
    assert np.abs(np.clip(alphas + slack / 2, 0, c) - alphas).max() * 2 < 1.25 * TOLERANCE
    peer = SVC(C=c, gamma=1 / x.var(axis=0).sum()).fit(x, labels)
    assert (model.predict(x).argmax(axis=1) == peer.predict(x)).mean() > 0.98
