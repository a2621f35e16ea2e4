import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, RationalQuadratic

from grindsense.runtime.kernel import KernelExpansion, Uncertainty

rng = np.random.default_rng(0)
X = rng.normal(size=(700, 3))
MODEL = KernelExpansion(
    shape="matern32",
    power=3.0,
    origin=np.array([0.1, -0.2, 0.3]),
    lengths=np.array([1.0, 2.0, 0.5]),
    centres=rng.normal(size=(500, 3)).astype(np.float32),
    coefficients=rng.normal(size=(500, 2)),
    basis="quadratic",
    trend=rng.normal(size=(7, 2)),
    uncertainty=Uncertainty(factor=np.eye(4, dtype=np.float32) / 3, signal_variance=2.0, noise_variance=0.5),
)
PEERS = {
    "squared_exponential": RBF(),
    "exponential": Matern(nu=0.5),
    "matern32": Matern(nu=1.5),
    "matern52": Matern(nu=2.5),
    "rational_quadratic": RationalQuadratic(alpha=3.0),
    "polynomial": DotProduct() ** 3,
}


@pytest.mark.parametrize("shape", PEERS)
def test_each_shape_matches_scikit_learn(shape):
    z = (X - MODEL.origin) / MODEL.lengths
    trend = np.column_stack([np.ones(len(z)), z, z**2]) @ MODEL.trend
    expected = PEERS[shape](z, MODEL.centres.astype(float)) @ MODEL.coefficients + trend
    np.testing.assert_allclose(MODEL.but(shape=shape).predict(X), expected, rtol=1e-8)


def test_a_used_model_survives_storage_and_one_row_matches_the_batch():
    estimates, spread = MODEL.predict(X), MODEL.spread(X)
    tensors = {}
    loaded = KernelExpansion.model_validate_json(MODEL.model_dump_json(context=tensors), context=tensors)
    np.testing.assert_allclose(loaded.predict(X[-1:]), estimates[-1:])
    np.testing.assert_allclose(loaded.spread(X[-1:]), spread[-1:])


def test_far_from_the_data_the_spread_is_the_priors():
    assert MODEL.spread(np.full((1, 3), 1e3)) == pytest.approx(2.5**0.5)


@pytest.mark.parametrize(
    "change",
    [
        {"coefficients": np.ones((499, 2))},
        {"origin": np.zeros(2)},
        {"lengths": np.zeros(3)},
        {"basis": "linear"},
        {"shape": "polynomial", "power": 2.5},
        {"uncertainty": MODEL.uncertainty.but(factor=np.eye(501))},
        {"uncertainty": MODEL.uncertainty.but(factor=np.ones((2, 3)))},
    ],
)
def test_an_inconsistent_model_is_refused(change):
    with pytest.raises(ValidationError):
        MODEL.but(**change)
