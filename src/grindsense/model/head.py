"""What estimates one target: fitted models, their weights, and the calibration of their blend."""

from collections.abc import Callable
from typing import Annotated, Literal, Self
from uuid import uuid4

import numpy as np
from pydantic import Field, model_validator

from grindsense.core.arrays import Floats
from grindsense.core.frozen import Array, Frozen
from grindsense.frontends.rows import NOTHING, FeatureRows
from grindsense.runtime.convolutions import Convolutions
from grindsense.runtime.correction import Correction
from grindsense.runtime.countdown import Countdown
from grindsense.runtime.curve import Curve
from grindsense.runtime.decoder import Decoder
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.linear import Linear
from grindsense.runtime.net import Net
from grindsense.runtime.scaling import Scaling
from grindsense.runtime.tracking import Tracking
from grindsense.runtime.trees import Trees
from grindsense.runtime.votes import Votes


class InMemory(Frozen):
    """A user's estimator that has no form as arrays, so it cannot be saved. The `token` tells one fit from another."""

    kind: Literal["in memory"] = "in memory"
    predict: Callable[[Floats], Floats] = Field(exclude=True)
    token: str = Field(default_factory=lambda: uuid4().hex)


Fitted = Annotated[Linear | KernelExpansion | Trees | Votes | Net | Curve | InMemory, Field(discriminator="kind")]


class Member(Frozen):
    """A model on the named `columns`, or on the raw windows of the numbered `channels`. It adds to its `base`."""

    name: str
    columns: tuple[str, ...] = ()
    channels: tuple[int, ...] = ()
    convolutions: Convolutions | None = None
    scaling: Scaling | None = None
    model: Fitted
    base: "Member | None" = None

    def inputs(self, rows: FeatureRows) -> Floats:
        if self.channels and rows.windows is not None:
            everything = len(self.channels) == rows.windows.shape[1]
            x = rows.windows if everything else np.take(rows.windows, self.channels, axis=1)
        else:
            x = rows.columns(self.columns)
        return x if self.scaling is None else self.scaling.apply(x)

    def predict(self, rows: FeatureRows) -> Floats:
        """[rows, 1] for a number, and a score per class otherwise."""
        x = self.inputs(rows)
        scores = self.convolutions.into(self.model.predict, x) if self.convolutions else self.model.predict(x)
        return scores if self.base is None else scores + self.base.predict(rows)


class Band(Frozen):
    """Half the width of the 90% interval, linear in the estimate between the knots."""

    knots: Array
    half_widths: Array

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.knots.ndim != 1 or not len(self.knots) or self.knots.shape != self.half_widths.shape:
            raise ValueError("a band needs a width at each knot")
        return self

    def half_width(self, estimates: Floats) -> Floats:
        half: Floats = np.interp(estimates, self.knots, self.half_widths)
        return half


class Blend(Frozen):
    """A weighted sum of the members, for rows of which at least `needs` is known.

    Numbers are tracked, if there is `tracking`, and get the `band`: with `by_spread`, in units of the first member's
    predictive sd. Class scores are averaged over the head's `smooth` rows, decoded if it has a `decoder`, and then go
    through a softmax.
    """

    needs: int = NOTHING
    weights: tuple[float, ...]
    band: Band | None = None
    by_spread: bool = False
    tracking: Tracking | None = None


class Head(Frozen):
    """`blends` go from the most demanding to the least. With `when`, the head answers for that recognised class only.

    For wear, the `countdown` gives the life that is left at the `curve`'s settings, and a tool may age `pace_margin`
    times faster or slower than that. Beyond the `oldest` age in training, the interval widens. No estimate or bound
    is under the `floor`.
    """

    target: str
    unit: str = ""
    when: str | None = None
    classes: tuple[str, ...] = ()
    smooth: int = Field(default=1, ge=1, le=64)
    decoder: Decoder | None = None
    members: tuple[Member, ...] = Field(min_length=1)
    blends: tuple[Blend, ...] = Field(min_length=1)
    curve: Member | None = None
    pace_margin: float = 1.0
    countdown: Countdown = Countdown()
    correction: Correction = Correction()
    oldest: float = np.inf
    floor: float = -np.inf

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(len(blend.weights) != len(self.members) for blend in self.blends):
            raise ValueError("a blend needs a weight for each member")
        return self

    @property
    def parts(self) -> tuple[Member, ...]:
        return (*self.members, *filter(None, [*(member.base for member in self.members), self.curve]))

    def scores(self, blend: Blend, rows: FeatureRows) -> Floats:
        total = np.zeros((len(rows), len(self.classes) or 1))
        for member, weight in zip(self.members, blend.weights, strict=True):
            if weight and len(rows):
                scores = member.predict(rows)
                # A member that was fitted before a class was added gives that class its lowest score.
                total[:, : scores.shape[1]] += weight * scores
                if scores.shape[1] < total.shape[1]:
                    total[:, scores.shape[1] :] += weight * scores.min(axis=1, keepdims=True)
        return total

    def half_width(self, blend: Blend, rows: FeatureRows, estimates: Floats) -> Floats:
        """Half the width of each estimate's 90% interval."""
        assert blend.band is not None
        first, half = self.members[0], blend.band.half_width(estimates)
        if blend.by_spread and isinstance(first.model, KernelExpansion):
            half = half * first.model.spread(first.inputs(rows))
        if self.curve and isinstance(self.curve.model, Curve) and self.oldest < np.inf:
            half = half + self.curve.model.growth_since(self.oldest, self.curve.inputs(rows))
        return half


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares
