"""A fitted neural network, run by NumPy alone.

Between layers a row is [time, channels]. A layer's `shape_after` gives that shape, or refuses one that it cannot take.
"""

from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.frozen import Array, Frozen
from grindsense.runtime.tiles import row_tiles

Shape: TypeAlias = tuple[int, int]


class Conv(Frozen):
    """y[t] = max(0, bias + Σj x[t + j] · weights[j]), unpadded, with weights [taps, channels in, channels out]."""

    kind: Literal["conv"] = "conv"
    weights: Array
    bias: Array

    def shape_after(self, shape: Shape) -> Shape:
        if self.bias.ndim != 1 or self.weights.shape[1:] != (shape[1], len(self.bias)) or not self.weights.size:
            raise ValueError(f"a convolution needs weights [taps, {shape[1]}, filters] and a bias [filters]")
        return shape[0] - len(self.weights) + 1, len(self.bias)

    def apply(self, x: Floats) -> Floats:
        taps = len(self.weights)
        length = x.shape[1] - taps + 1
        patches = np.concatenate([x[:, tap : tap + length] for tap in range(taps)], axis=2)
        y: Floats = patches.reshape(len(x) * length, -1) @ self.weights.reshape(-1, len(self.bias)) + self.bias
        return np.maximum(y, 0).reshape(len(x), length, -1)


class MaxPool(Frozen):
    """The largest of each `size` steps. Steps left over at the end are dropped."""

    kind: Literal["max-pool"] = "max-pool"
    size: PositiveInt

    def shape_after(self, shape: Shape) -> Shape:
        return shape[0] // self.size, shape[1]

    def apply(self, x: Floats) -> Floats:
        length = x.shape[1] // self.size
        return np.asarray(x[:, : length * self.size].reshape(len(x), length, self.size, -1).max(axis=2))


class Average(Frozen):
    """Each channel's mean over time."""

    kind: Literal["average"] = "average"

    def shape_after(self, shape: Shape) -> Shape:
        return 1, shape[1]

    def apply(self, x: Floats) -> Floats:
        return np.asarray(x.mean(axis=1, keepdims=True))


class Dropout(Frozen):
    """Acts in training alone. It is stored so that fine-tuning trains the same network."""

    kind: Literal["dropout"] = "dropout"
    rate: Annotated[float, Field(ge=0, lt=1)]

    def shape_after(self, shape: Shape) -> Shape:
        return shape

    def apply(self, x: Floats) -> Floats:
        return x


class Dense(Frozen):
    """The flattened row · weights + bias, with weights [time × channels, units]."""

    kind: Literal["dense"] = "dense"
    weights: Array
    bias: Array
    relu: bool

    def shape_after(self, shape: Shape) -> Shape:
        inputs = shape[0] * shape[1]
        if self.bias.ndim != 1 or self.weights.shape != (inputs, len(self.bias)):
            raise ValueError(f"a dense layer needs weights [{inputs}, units] and a bias [units]")
        return 1, len(self.bias)

    def apply(self, x: Floats) -> Floats:
        y: Floats = (x.reshape(len(x), -1) @ self.weights + self.bias)[:, None]
        return np.maximum(y, 0) if self.relu else y


Layer: TypeAlias = Annotated[Conv | MaxPool | Average | Dropout | Dense, Field(discriminator="kind")]


class Net(Frozen):
    """`layers` on (x - centres) · scales, for rows [channels, size]. A row of features is one channel, [size]."""

    kind: Literal["net"] = "net"
    size: PositiveInt
    centres: Array
    scales: Array
    layers: tuple[Layer, ...]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.centres.ndim != 1 or self.scales.shape != self.centres.shape:
            raise ValueError("a network needs a centre and a scale for each channel")
        if not self.layers or not isinstance(self.layers[-1], Dense):
            raise ValueError("a network must end in a dense layer")
        if min(map(min, self._shapes())) < 1:
            raise ValueError(f"the layers leave nothing of {self.size} samples")
        return self

    def _shapes(self) -> list[Shape]:
        shapes = [(self.size, len(self.scales))]
        for layer in self.layers:
            shapes.append(layer.shape_after(shapes[-1]))
        return shapes

    @property
    def classes(self) -> int:
        return self._shapes()[-1][1]

    def scaled(self, x: Floats) -> Floats:
        """What the first layer sees: float32 [n, size, channels]. The offset goes first, so it costs no precision."""
        rows = x[:, None] if x.ndim == 2 else x
        if rows.shape[1:] != (len(self.scales), self.size):
            raise GrindsenseError(f"the network takes rows [n, {len(self.scales)}, {self.size}], not {list(x.shape)}.")
        return np.asarray((rows.transpose(0, 2, 1) - self.centres) * self.scales, np.float32, order="C")

    def predict(self, x: Floats) -> Floats:
        """Logits [n, classes]. Their softmax is the network's probabilities."""
        logits = np.empty((len(x), self.classes))
        for rows in row_tiles(len(x), max(length * channels for length, channels in self._shapes())):
            y = self.scaled(x[rows])
            for layer in self.layers:
                y = layer.apply(y)
            logits[rows] = y[:, 0]
        return logits
