import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def write_recording():
    """A simulated recording at 100 Hz that is still, then shakes: `seconds` of each."""

    def write(path, seconds=(10, 10), seed=0):
        times = np.arange(100 * sum(seconds)) / 100
        noise = np.random.default_rng(seed).normal(0, 0.1, (2, len(times)))
        x, y = (noise + (times >= seconds[0]) * np.sin(2 * np.pi * 20 * times)).round(4)
        pl.DataFrame({"time_s": times, "x [g]": x, "y [g]": y}).write_csv(path)
        return path

    return write


@pytest.fixture
def folder(tmp_path, write_recording):
    for seed, name in enumerate("ab"):
        write_recording(tmp_path / f"{name}.csv", seed=seed)
    return tmp_path.resolve()
