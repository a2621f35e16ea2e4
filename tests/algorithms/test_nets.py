import sys

import numpy as np
import pytest
from scipy.special import log_softmax

from grindsense.algorithms.nets import fit_activity_net, fit_belt_cnn
from grindsense.core.errors import GrindsenseError
from grindsense.runtime.net import Conv, Dense

torch = pytest.importorskip("torch")


def windows(n=24):
    """A bridge with a large offset whose vibration grows with the class, and a dead channel."""
    labels = np.arange(n) % 2
    x = np.random.default_rng(n).normal(size=(n, 2, 40)) * (1 + 4 * labels[:, None, None]) + 1e9
    x[:, 1] = 0.1
    return x, labels


def features(n=300, classes=3):
    labels = np.arange(n) % classes
    return 0.2 * np.random.default_rng(n).random((n, 24)) + 0.8 * (np.arange(24) // 6 == labels[:, None]), labels


def weights(net):
    return [layer.weights for layer in net.layers if isinstance(layer, Conv | Dense)]


def test_the_belt_cnn_has_the_papers_ten_layers():
    net, _ = fit_belt_cnn(*windows(), 4, epochs=0)
    kinds = [layer.kind for layer in net.layers]
    assert kinds == [*["conv"] * 3, "max-pool", *["conv"] * 3, "average", "dropout", "dense"]
    assert [array.shape for array in weights(net)] == [(4, 2, 200), *[(4, 200, 200)] * 5, (200, 4)]


def test_the_activity_net_has_the_authors_layers():
    net, _ = fit_activity_net(np.zeros((2, 110)), np.arange(2), 4, epochs=0)
    assert [layer.kind for layer in net.layers] == ["dropout", "conv", "max-pool", "dense", "dense"]
    assert [array.shape for array in weights(net)] == [(3, 1, 45), (54 * 45, 784), (784, 4)]


@pytest.mark.parametrize(("fit", "data", "epochs"), [(fit_belt_cnn, windows, 30), (fit_activity_net, features, 4)])
def test_a_net_learns_and_numpy_gives_the_loss_that_torch_watched(fit, data, epochs):
    x, labels = data(n=30)
    net, curves = fit(*data(), labels.max() + 1, epochs=epochs, watch=(x, labels))
    logits = net.predict(x)
    assert len(curves.loss) == len(curves.accuracy) == len(curves.watch_loss) == epochs
    assert curves.loss[-1] < curves.loss[0]
    assert curves.watch_accuracy[-1] == (logits.argmax(axis=1) == labels).mean() >= 0.9
    loss = -log_softmax(logits, axis=1)[np.arange(30), labels].mean()
    assert curves.watch_loss[-1] == pytest.approx(loss, rel=5e-3, abs=1e-6)


@pytest.mark.parametrize(("fit", "data"), [(fit_belt_cnn, windows), (fit_activity_net, features)])
def test_the_seed_alone_decides_the_net_and_watching_changes_nothing(fit, data):
    state = torch.get_rng_state()
    first, curves = fit(*data(), 3, epochs=2, seed=1)
    again, _ = fit(*data(), 3, epochs=2, seed=1, watch=data(n=6))
    other, _ = fit(*data(), 3, epochs=2, seed=2)
    assert all(map(np.array_equal, weights(first), weights(again)))
    assert not any(map(np.array_equal, weights(first), weights(other)))
    assert curves.watch_loss == ()
    assert torch.equal(state, torch.get_rng_state())


def test_fine_tuning_moves_every_layer_appends_classes_and_leaves_the_start_alone():
    start, _ = fit_activity_net(*features(), 3, epochs=3, hidden=32)
    before = [array.copy() for array in weights(start)]
    x, labels = features(classes=4)
    widened, _ = fit_activity_net(x, labels, 4, epochs=0, start=start)
    np.testing.assert_allclose(widened.predict(x)[:, :3], start.predict(x), atol=1e-5)
    tuned, _ = fit_activity_net(x, labels, 4, start=start)
    assert (tuned.predict(x).argmax(axis=1) == labels).mean() > 0.95
    assert not any(map(np.array_equal, weights(widened), weights(tuned)))
    assert all(map(np.array_equal, before, weights(start)))


def test_fine_tuning_keeps_the_scaling_and_the_classes():
    x, labels = windows()
    start, _ = fit_belt_cnn(x, labels, 3, epochs=0)
    tuned, _ = fit_belt_cnn(2 * x, labels, 3, epochs=0, start=start)
    np.testing.assert_array_equal(tuned.scales, start.scales)
    with pytest.raises(GrindsenseError, match="knows 3 classes"):
        fit_belt_cnn(x, labels, 2, start=start)


def test_the_shortest_window_is_named():
    x, labels = windows()
    assert fit_belt_cnn(x[..., :39], labels, 2, epochs=1)[0].size == 39
    with pytest.raises(GrindsenseError, match="39 samples a window, not 38"):
        fit_belt_cnn(x[..., :38], labels, 2)


def test_bad_rows_and_labels_are_refused():
    x, labels = features()
    with pytest.raises(GrindsenseError, match="label from 0 to 1"):
        fit_activity_net(x, labels, 2)
    with pytest.raises(GrindsenseError, match="needs 4 features"):
        fit_activity_net(x[:, :3], labels, 3)
    x[5, 2] = np.nan
    with pytest.raises(GrindsenseError, match="row 5"):
        fit_activity_net(x, labels, 3)


def test_without_torch_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(GrindsenseError, match=r'pip install "\.\[deep\]"'):
        fit_belt_cnn(*windows(), 2)
