"""Random convolutions and ridge, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from grindsense.algorithms.random_kernels import fit_random_kernels
from grindsense.core.arrays import Floats

_INPUT = {"allow_nd": True, "dtype": [np.float64, np.float32]}


class RandomKernelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies windows, given as [n, channels, samples] or, for one channel, [n, samples].

    Each class is regressed on about `n_features` random convolution features, as +1 against -1 for the rest. By
    default there are 10,000, or 4,000 for one channel.
    """

    def __init__(self, n_features: int | None = None, random_state: int | np.random.RandomState | None = 0) -> None:
        self.n_features = n_features
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """With five or more `groups`, such as recordings, the ridge penalty is chosen on whole held-out groups."""
        x, labels = validate_data(self, X, y, **_INPUT)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.convolutions_, self.linear_ = fit_random_kernels(
            _with_channels(x),
            np.where(codes[:, None] == np.arange(len(self.classes_)), 1.0, -1.0),
            features=self.n_features,
            groups=None if groups is None else np.unique(groups, return_inverse=True)[1],
            seed=check_random_state(self.random_state).randint(2**31 - 1),
        )
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """A score for each class, or for the second of two."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        windows = _with_channels(validate_data(self, X, reset=False, **_INPUT))
        return self.convolutions_.into(self.linear_.predict, windows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _with_channels(x: Floats) -> Floats:
    return x[:, None] if x.ndim == 2 else x
