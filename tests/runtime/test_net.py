import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from grindsense.core.errors import GrindsenseError
from grindsense.runtime.net import Average, Conv, Dense, Dropout, MaxPool, Net


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


CONV = Conv(weights=normal(4, 2, 5), bias=normal(5))
HEAD = Dense(weights=normal(5, 3), bias=normal(3), relu=False)
NET = Net(
    size=20,
    centres=np.array([1e9, 0]),
    scales=np.array([2.0, 0.5]),
    layers=(CONV, MaxPool(size=3), Dropout(rate=0.5), Average(), HEAD),
)
WINDOWS = normal(4000, 2, 20) + NET.centres[:, None]


def test_logits_equal_those_of_torch_modules():
    torch = pytest.importorskip("torch")
    conv, head = torch.nn.Conv1d(2, 5, 4), torch.nn.Linear(5, 3)
    for module, layer in ((conv, CONV), (head, HEAD)):
        module.load_state_dict({"weight": torch.tensor(layer.weights.T), "bias": torch.tensor(layer.bias)})
    pools = torch.nn.MaxPool1d(3), torch.nn.AdaptiveAvgPool1d(1)
    peer = torch.nn.Sequential(conv, torch.nn.ReLU(), *pools, torch.nn.Flatten(), head)
    expected = peer(torch.tensor(normal(4000, 2, 20) * NET.scales[:, None]).float()).detach().numpy()
    np.testing.assert_allclose(NET.predict(WINDOWS), expected, atol=1e-4)


def test_no_rows_give_no_logits():
    assert NET.predict(WINDOWS[:0]).shape == (0, 3)


def test_a_net_survives_json_and_tensors():
    tensors = {}
    loaded = Net.model_validate_json(NET.model_dump_json(context=tensors), context=tensors)
    np.testing.assert_array_equal(loaded.predict(WINDOWS[:9]), NET.predict(WINDOWS[:9]))


def test_rows_of_another_shape_are_refused():
    with pytest.raises(GrindsenseError, match=r"takes rows \[n, 2, 20\]"):
        NET.predict(WINDOWS[:, :1])


@pytest.mark.parametrize(
    "change",
    [
        {"size": 5},
        {"scales": np.ones(3)},
        {"scales": np.ones(3), "centres": np.ones(3)},
        {"layers": ()},
        {"layers": (CONV, Average())},
        {"layers": (CONV, HEAD)},
        {"layers": (CONV.but(bias=normal(4)), Average(), HEAD)},
    ],
)
def test_layers_that_do_not_fit_together_are_refused(change):
    with pytest.raises(ValidationError):
        NET.but(**change)


def test_a_net_loads_without_torch():
    code = "import sys, grindsense.runtime.net; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
