"""The Gaussian process against scikit-learn and GPyTorch, its memory at 200,000 rows, and ridge against scikit-learn.

Needs `pip install gpytorch`. The data is simulated. Every Gaussian process has a squared exponential kernel with one
length, starts from the same values and uses L-BFGS. Ours tunes on a sample of the rows and the peers on all of them.
"""

import argparse
import resource
import subprocess
import sys

import numpy as np
from timing import best_of, header, row

from grindsense.algorithms.gp.fit import fit_gp
from grindsense.algorithms.ridge import fit_ridge

COLUMNS = 50
TEST_ROWS = 2000


def simulate(rows, columns=COLUMNS):
    """Noisy, correlated views of eight hidden causes, and a target that is not linear in them: training, then test."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(rows + TEST_ROWS, 8))
    x = np.tanh(hidden @ rng.normal(size=(8, columns)) / 3) + 0.2 * rng.normal(size=(len(hidden), columns))
    y = np.sin(hidden[:, 0]) + hidden[:, 1] * hidden[:, 2] / 2 + hidden[:, 3] / 2 + 0.2 * rng.normal(size=len(x))
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std()
    return x[:rows], y[:rows], x[rows:], y[rows:]


def ours(x, y):
    model = fit_gp(x, y, shape="squared_exponential")
    return lambda new: model.predict(new)[:, 0]


# Peers are imported where they are used, so that the memory run holds none of them.
def scikit_learn(x, y):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    return GaussianProcessRegressor(ConstantKernel() * RBF(COLUMNS**0.5) + WhiteKernel(0.1)).fit(x, y).predict


def gpytorch_exact(x, y):
    import gpytorch
    import torch

    class Process(gpytorch.models.ExactGP):
        def __init__(self, inputs, targets):
            super().__init__(inputs, targets, gpytorch.likelihoods.GaussianLikelihood())
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())

        def forward(self, inputs):
            return gpytorch.distributions.MultivariateNormal(self.mean(inputs), self.kernel(inputs))

    inputs, targets = torch.tensor(x), torch.tensor(y)
    model = Process(inputs, targets).double()
    model.kernel.base_kernel.lengthscale, model.kernel.outputscale, model.likelihood.noise = COLUMNS**0.5, 1.0, 0.1
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimiser = torch.optim.LBFGS(model.parameters(), tolerance_change=1e-5, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = -likelihood(model(inputs), targets)
        value.backward()
        return value

    def predict(new):
        with torch.no_grad(), gpytorch.settings.max_cholesky_size(len(x)), gpytorch.settings.skip_posterior_variances():
            return model.eval()(torch.tensor(new)).mean.numpy()

    # A line search needs the exact likelihood, and not GPyTorch's stochastic estimate.
    with gpytorch.settings.max_cholesky_size(len(x)):
        optimiser.step(loss)
    return predict


def rmse(estimates, truth):
    return float(np.sqrt(np.mean((estimates - truth) ** 2)))


def compare_processes(rows):
    x, y, new, truth = simulate(rows)
    ours_s, predict = best_of(lambda: ours(x, y))
    error = rmse(predict(new), truth)
    for name, fit in (("scikit-learn", scikit_learn), ("GPyTorch", gpytorch_exact)):
        fit(x[:100], y[:100])
        peer_s, predict = best_of(lambda fit=fit: fit(x, y), repeats=1)
        peer_error = rmse(predict(new), truth)
        row(f"GP fit, {rows:,} x {COLUMNS}", ours_s, name, peer_s, f"test RMSE {error:.4f} against {peer_error:.4f}")
        assert error < 1.02 * peer_error, f"the test RMSE is over 2% above {name}'s"


def compare_ridges(rows, columns):
    from sklearn.linear_model import RidgeClassifierCV

    x, y, new, truth = simulate(rows, columns)
    x, (labels, truth) = x.astype(np.float32), (np.digitize(values, [-0.5, 0.5]) for values in (y, truth))
    ours_s, model = best_of(lambda: fit_ridge(x, 2 * np.eye(3)[labels] - 1))
    peer_s, peer = best_of(lambda: RidgeClassifierCV(alphas=np.logspace(-3, 6, 10)).fit(x, labels))
    accuracy, peer_accuracy = (model.predict(new).argmax(axis=1) == truth).mean(), peer.score(new, truth)
    note = f"accuracy {accuracy:.3f} against {peer_accuracy:.3f}"
    row(f"Ridge classifier, {rows:,} x {columns:,}", ours_s, "RidgeClassifierCV", peer_s, note)
    assert accuracy > peer_accuracy - 0.02, "the accuracy is clearly below scikit-learn's"


def measure_memory(rows):
    x, y, new, truth = simulate(rows)
    seconds, predict = best_of(lambda: ours(x, y), repeats=1)
    error = rmse(predict(new), truth)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"GP fit, {rows:,} x {COLUMNS}: {seconds:.3g} s, {peak_gb:.2f} GB at the peak, test RMSE {error:.4f}\n")
    assert peak_gb < 2, "the fit needs over 2 GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--memory", type=int, metavar="ROWS", help="only fit this many rows, and print the peak memory")
    arguments = parser.parse_args()
    if arguments.memory:
        measure_memory(arguments.memory)
    else:
        # First, and in its own process, since a child inherits its parent's peak.
        subprocess.run([sys.executable, __file__, "--memory", "5000" if arguments.quick else "200000"], check=True)
        header()
        compare_processes(400 if arguments.quick else 3000)
        compare_ridges(*((200, 1000) if arguments.quick else (2500, 10_000)))
