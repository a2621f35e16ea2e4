"""The belt paper's CNN and the hand-tool paper's network, and the loop that trains both.

Weights start Glorot-uniform and biases at zero. Adam, at a rate of 0.001, minimises the cross-entropy of shuffled
batches. Every random number comes from one NumPy generator, so torch's own generators are neither read nor changed.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, TypeAlias

import numpy as np

from grindsense.algorithms.space import column_scales
from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError, optional
from grindsense.core.frozen import Frozen
from grindsense.parallel.progress import progress
from grindsense.runtime.net import Average, Conv, Dense, Dropout, Layer, MaxPool, Net

Tensor: TypeAlias = Any
Examples: TypeAlias = tuple[Floats, Ints]

BATCH = 64
_FILTERS = 200
_SHORTEST_WINDOW = 39
_FEWEST_FEATURES = 4


class Curves(Frozen):
    """Cross-entropy and the share of right labels, a value an epoch.

    The training rows' are means over the epoch's batches, dropout and all. The watched rows' are taken at the epoch's
    end, without dropout, and are empty when nothing was watched.
    """

    loss: tuple[float, ...]
    accuracy: tuple[float, ...]
    watch_loss: tuple[float, ...]
    watch_accuracy: tuple[float, ...]


def fit_belt_cnn(
    windows: Floats,
    labels: Ints,
    classes: int,
    *,
    epochs: int = 50,
    seed: int = 0,
    start: Net | None = None,
    watch: Examples | None = None,
) -> tuple[Net, Curves]:
    """Three convolutions, max pool, three more, average, dropout and dense, on raw windows [n, channels, size].

    Each channel is standardised. `start` is fine-tuned in every layer, keeps its scaling, and gains an output for each
    class beyond its own. `watch` changes nothing but the curves.
    """
    _check(windows, labels, classes)
    random = np.random.default_rng(seed)
    if start is None:
        _, channels, size = windows.shape
        if size < _SHORTEST_WINDOW:
            raise GrindsenseError(
                f"the belt CNN needs {_SHORTEST_WINDOW} samples a window, not {size}. Raise --window."
            )
        convs = [_conv(4, inputs, _FILTERS, random) for inputs in (channels, *[_FILTERS] * 5)]
        head = _dense(_FILTERS, classes, random, relu=False)
        centres, spread = column_scales(windows.transpose(0, 2, 1).reshape(-1, channels))
        start = Net(
            size=size,
            centres=centres,
            scales=1 / np.where(spread > 0, spread, 1),
            layers=(*convs[:3], MaxPool(size=3), *convs[3:], Average(), Dropout(rate=0.5), head),
        )
    return _train(_with_classes(start, classes, random), (windows, labels), watch, epochs, random)


def fit_activity_net(
    features: Floats,
    labels: Ints,
    classes: int,
    *,
    epochs: int = 15,
    seed: int = 0,
    start: Net | None = None,
    watch: Examples | None = None,
    hidden: int = 784,
) -> tuple[Net, Curves]:
    """Dropout, a convolution along the features, max pool and two dense layers, on features [n, d] scaled to 0..1.

    `start` and `watch` are as in `fit_belt_cnn`. A `start` keeps its own hidden size.
    """
    _check(features, labels, classes)
    random = np.random.default_rng(seed)
    if start is None:
        size = features.shape[1]
        if size < _FEWEST_FEATURES:
            raise GrindsenseError(f"the activity network needs {_FEWEST_FEATURES} features, not {size}. Add inputs.")
        layers = (
            Dropout(rate=0.5),
            _conv(3, 1, 45, random),
            MaxPool(size=2),
            _dense((size - 2) // 2 * 45, hidden, random, relu=True),
            _dense(hidden, classes, random, relu=False),
        )
        start = Net(size=size, centres=np.zeros(1), scales=np.ones(1), layers=layers)
    return _train(_with_classes(start, classes, random), (features, labels), watch, epochs, random)


def _check(x: Floats, labels: Ints, classes: int) -> None:
    if not len(x) or labels.shape != (len(x),) or labels.min() < 0 or labels.max() >= classes:
        raise GrindsenseError(f"a network needs one or more rows, each with a label from 0 to {classes - 1}.")
    if not np.isfinite(x).all():
        row = np.argwhere(~np.isfinite(x))[0, 0]
        raise GrindsenseError(f"row {row} of the network's input has a missing or infinite value. Drop or fill it.")


def _glorot(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    bound = np.sqrt(6 / (np.prod(shape[:-2]) * (shape[-2] + shape[-1])))
    return random.uniform(-bound, bound, shape).astype(np.float32)


def _conv(taps: int, inputs: int, filters: int, random: np.random.Generator) -> Conv:
    return Conv(weights=_glorot((taps, inputs, filters), random), bias=np.zeros(filters, np.float32))


def _dense(inputs: int, units: int, random: np.random.Generator, *, relu: bool) -> Dense:
    return Dense(weights=_glorot((inputs, units), random), bias=np.zeros(units, np.float32), relu=relu)


def _with_classes(net: Net, classes: int, random: np.random.Generator) -> Net:
    if classes < net.classes:
        raise GrindsenseError(f"the network knows {net.classes} classes, and fine-tuning cannot cut that to {classes}.")
    *body, old = net.layers
    assert isinstance(old, Dense)
    head = _dense(len(old.weights), classes, random, relu=False)
    head.weights[:, : net.classes], head.bias[: net.classes] = old.weights, old.bias
    return net.but(layers=(*body, head))


class _Trainee:
    """A network's layers as torch tensors."""

    def __init__(self, torch: Any, layers: Sequence[Layer]) -> None:
        self.torch, self.layers = torch, layers
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.parameters: dict[int, tuple[Tensor, Tensor]] = {}
        for place, layer in enumerate(layers):
            if isinstance(layer, Conv | Dense):
                # Outputs first and channels last: the order in which the CPU's convolutions read them.
                weights = np.moveaxis(layer.weights, -1, 0).copy()
                self.parameters[place] = self.tensor(weights).requires_grad_(), self.tensor(layer.bias).requires_grad_()

    def tensor(self, array: Floats | Ints) -> Tensor:
        return self.torch.tensor(array, device=self.device)

    def logits(self, x: Tensor, dropout: np.random.Generator | None) -> Tensor:
        functional = self.torch.nn.functional
        # [n, channels, 1, time] with channels last in memory, which only the 2-D operations can keep.
        x = x[:, None].permute(0, 3, 1, 2)
        for place, layer in enumerate(self.layers):
            match layer:
                case Conv():
                    weights, bias = self.parameters[place]
                    x = functional.conv2d(x, weights[:, None].permute(0, 3, 1, 2), bias).relu_()
                case MaxPool():
                    x = functional.max_pool2d(x, (1, layer.size))
                case Average():
                    x = x.mean(dim=3, keepdim=True)
                case Dropout() if dropout is not None:
                    kept = dropout.random(tuple(x.shape), np.float32) >= layer.rate
                    x = x * self.tensor(kept / np.float32(1 - layer.rate))
                case Dense():
                    x = functional.linear(x.permute(0, 2, 3, 1).flatten(1), *self.parameters[place])[..., None, None]
                    x = x.relu() if layer.relu else x
        return x.flatten(1)

    def epoch(self, x: Floats, labels: Ints, adam: Any, random: np.random.Generator | None) -> tuple[float, float]:
        """The mean loss and accuracy of one pass. With `random` it trains; without, it only looks."""
        order = np.arange(len(x)) if random is None else random.permutation(len(x))
        total = right = 0.0
        for first in range(0, len(x), BATCH):
            rows = order[first : first + BATCH]
            truth = self.tensor(labels[rows].astype(np.int64))
            with self.torch.set_grad_enabled(random is not None):
                logits = self.logits(self.tensor(x[rows]), random)
                loss = self.torch.nn.functional.cross_entropy(logits, truth)
            if random is not None:
                adam.zero_grad()
                loss.backward()
                adam.step()
            total += loss.item() * len(rows)
            right += (logits.argmax(dim=1) == truth).sum().item()
        return total / len(x), right / len(x)

    def fitted_layers(self) -> tuple[Layer, ...]:
        layers = list(self.layers)
        for place, pair in self.parameters.items():
            weights, bias = (tensor.detach().cpu().numpy() for tensor in pair)
            layers[place] = layers[place].but(weights=np.moveaxis(weights, 0, -1), bias=bias)
        return tuple(layers)


def _train(
    net: Net, examples: Examples, watch: Examples | None, epochs: int, random: np.random.Generator
) -> tuple[Net, Curves]:
    torch = optional("torch", extra="deep", purpose="the paper's network")
    if watch is not None:
        _check(*watch, net.classes)
        watch = net.scaled(watch[0]), watch[1]
    x, labels = net.scaled(examples[0]), examples[1]
    trainee = _Trainee(torch, net.layers)
    adam = torch.optim.Adam([tensor for pair in trainee.parameters.values() for tensor in pair], fused=True)
    trained, watched = [], []
    # Left to itself, cuDNN adds gradients in an order that varies, and a seed would not fix the result.
    with torch.backends.cudnn.flags(enabled=True, deterministic=True) if trainee.device == "cuda" else nullcontext():
        for _ in progress(range(epochs), "Training the network", epochs):
            trained.append(trainee.epoch(x, labels, adam, random))
            if watch is not None:
                watched.append(trainee.epoch(*watch, adam, None))
    curves = Curves(
        loss=tuple(loss for loss, _ in trained),
        accuracy=tuple(accuracy for _, accuracy in trained),
        watch_loss=tuple(loss for loss, _ in watched),
        watch_accuracy=tuple(accuracy for _, accuracy in watched),
    )
    return net.but(layers=trainee.fitted_layers()), curves
