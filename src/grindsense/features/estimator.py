"""The feature engine as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, no_such
from grindsense.features import catalogue
from grindsense.features.extractor import Extractor


class WindowFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Features of ready-cut windows. `X` is [windows, samples], or [windows, channels, samples].

    `bank` is `auto`, `force`, `wear`, `activity` or `cheap`. `stats` names the statistics instead. `channels` names
    the channels, which are otherwise `x0`, `x1` and so on. Fitting learns nothing but the shape of a window.
    """

    def __init__(
        self,
        bank: str = "auto",
        *,
        stats: Sequence[str] | None = None,
        rate_hz: float = 1.0,
        channels: Sequence[str] | None = None,
    ) -> None:
        self.bank = bank
        self.stats = stats
        self.rate_hz = rate_hz
        self.channels = channels

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        _, count, size = self._windows(X, reset=True).shape
        channels = [f"x{at}" for at in range(count)] if self.channels is None else list(self.channels)
        if len(channels) != count or len(set(channels)) != count:
            raise GrindsenseError(f"X has {count} channels. Give as many different names in `channels`.")
        catalogue.check_window(size, self.rate_hz)
        stats = self._bank(size) if self.stats is None else self.stats
        features = [catalogue.feature_name(channel, stat) for channel in channels for stat in stats]
        self.extractor_ = Extractor(channels, features, size, self.rate_hz)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        windows = self._windows(X, reset=False)
        count, size = len(self.extractor_.channels), self.extractor_.size
        if windows.shape[1:] != (count, size):
            raise GrindsenseError(
                f"X has windows of shape {windows.shape[1:]}. Give {count} channels of {size} samples."
            )
        return self.extractor_(windows.transpose(1, 0, 2).reshape(count, -1), np.arange(len(windows)) * size)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """`CHANNEL:STAT` for each column. The input's columns are samples, so their names play no part."""
        check_is_fitted(self)
        return np.array(self.extractor_.features, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _windows(self, X: ArrayLike, *, reset: bool) -> Floats:
        windows: Floats = validate_data(self, X, reset=reset, dtype=np.float64, allow_nd=True)
        if windows.ndim > 3:
            raise GrindsenseError(
                f"X has {windows.ndim} axes. Give [windows, samples] or [windows, channels, samples]."
            )
        return windows if windows.ndim == 3 else windows[:, None]

    def _bank(self, size: int) -> Sequence[str]:
        banks = {
            "auto": catalogue.auto_bank(size, self.rate_hz),
            "force": catalogue.force_bank(size, self.rate_hz),
            "wear": catalogue.WEAR_STATS,
            "activity": catalogue.ACTIVITY_STATS,
            "cheap": catalogue.CHEAP_STATS,
        }
        if self.bank not in banks:
            raise no_such("WindowFeatures", "bank", self.bank, banks)
        return banks[self.bank]
