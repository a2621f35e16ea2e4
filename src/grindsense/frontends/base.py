"""What every front end can say about itself."""

from abc import abstractmethod
from typing import ClassVar

from grindsense.core.frozen import Frozen
from grindsense.features.catalogue import channels_of
from grindsense.frontends.conditioning import Signal
from grindsense.frontends.time_scale import TimeScale


class BaseFrontEnd(Frozen):
    """It turns a kind of input into `FeatureRows`, and holds the checks of that input that training learned.

    Each subclass has a `kind`, by which the model file names it and `monitor/runners.py` finds how to run it.
    """

    has_empty_cells: ClassVar[bool] = False
    """Whether a row that is not bad data may still lack features."""
    joins_restarts: ClassVar[bool] = False
    """Whether a file whose logger restarted is still one recording."""

    @property
    @abstractmethod
    def signals(self) -> tuple[Signal, ...]:
        """How the samples of each input file are conditioned. A table has none."""

    @property
    def channels(self) -> list[str]:
        """The sensors, and the channels that are derived from them."""
        return [name for signal in self.signals for name in signal.channels]

    @property
    def hop_s(self) -> float | None:
        """The time from one row to the next, where that is fixed."""
        return None

    @property
    def time_scale(self) -> TimeScale | None:
        """How far around each row its model looks, if it follows a timeline."""
        return None

    def channel_of(self, feature: str) -> str:
        """The channel that a feature describes, or the first of two."""
        return channels_of(feature, self.channels)[0]

    def is_spread(self, feature: str) -> bool:
        """Whether a feature is a channel's standard deviation."""
        return feature.endswith((":sd", ".sd"))
