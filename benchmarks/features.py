"""The feature engine against whole-array NumPy, tsfresh and TSFEL. Needs `pip install tsfresh tsfel`.

Both sides compute the same values, which is checked. Each peer is timed both serially and on every core.
"""

import argparse
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import tsfel
import tsfresh
from features_numpy import whole_array
from timing import best_of, header, row

from grindsense.features.catalogue import auto_bank, feature_name, force_bank
from grindsense.features.extractor import Extractor
from grindsense.parallel.threads import cores

TSFRESH = {
    "sum": "sum_values",
    "mean": "mean",
    "median": "median",
    "min": "minimum",
    "max": "maximum",
    "rms": "root_mean_square",
    "energy": "abs_energy",
    "sample_skewness": "skewness",
    "sample_excess_kurtosis": "kurtosis",
    "mean_abs_diff": "mean_abs_change",
}

TSFEL = {
    "mean": "Mean",
    "median": "Median",
    "min": "Min",
    "max": "Max",
    "rms": "Root mean square",
    "energy": "Absolute energy",
    "peak_to_peak": "Peak to peak distance",
    "skewness": "Skewness",
    "mean_abs_deviation": "Mean absolute deviation",
    "mean_abs_diff": "Mean absolute diff",
}


def signals(channels, windows, size):
    """Simulated tones in noise, [channels, windows, samples]."""
    rng = np.random.default_rng(0)
    tones = np.sin(np.arange(windows * size) * rng.uniform(0.1, 3, (channels, 1)))
    return (tones + rng.normal(0.3, 1, tones.shape)).reshape(channels, windows, size)


def ours(x, stats, rate_hz):
    channels = [f"c{at}" for at in range(len(x))]
    features = [feature_name(channel, stat) for channel in channels for stat in stats]
    extractor = Extractor(channels, features, x.shape[2], rate_hz)
    return extractor(x.reshape(len(x), -1), np.arange(x.shape[1]) * x.shape[2])


def by_numpy(x, stats, rate_hz):
    return np.hstack([whole_array(channel, stats, rate_hz) for channel in x])


def by_threaded_numpy(x, stats, rate_hz):
    with ThreadPoolExecutor(cores()) as pool:
        return np.hstack(list(pool.map(lambda channel: whole_array(channel, stats, rate_hz), x)))


def by_tsfresh(x, stats, rate_hz, jobs=0):
    frame = pd.DataFrame({f"c{at}": channel.ravel() for at, channel in enumerate(x)})
    columns = [f"{channel}__{TSFRESH[stat]}" for channel in frame for stat in stats]
    frame["window"] = np.arange(x.shape[1]).repeat(x.shape[2])
    settings = dict.fromkeys(TSFRESH[stat] for stat in stats)
    table = tsfresh.extract_features(frame, settings, column_id="window", n_jobs=jobs, disable_progressbar=True)
    return table[columns].to_numpy()


def by_tsfel(x, stats, rate_hz, jobs=None):
    frame = pd.DataFrame({f"c{at}": channel.ravel() for at, channel in enumerate(x)})
    names = [TSFEL[stat] for stat in stats]
    settings = {
        domain: {name: entry for name, entry in entries.items() if name in names}
        for domain, entries in tsfel.get_features_by_domain().items()
    }
    table = tsfel.time_series_features_extractor(
        settings, frame, fs=rate_hz, window_size=x.shape[2], verbose=0, n_jobs=jobs
    )
    return table[[f"{channel}_{name}" for channel in frame for name in names]].to_numpy()


def compare(job, x, stats, rate_hz, peers):
    ours(x[:, :1], stats, rate_hz)  # Loading compiled code is start-up, like the peers' imports.
    ours_s, table = best_of(lambda: ours(x, stats, rate_hz))
    for name, peer in peers.items():
        peer_s, expected = best_of(partial(peer, x, stats, rate_hz), repeats=2)
        np.testing.assert_allclose(table, expected, rtol=1e-7, atol=1e-7)
        shape = "{} channels x {:,} windows x {:,} samples".format(*x.shape)
        row(job, ours_s, name, peer_s, f"{shape}, {table.shape[1]:,} features")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    shrink = 50 if parser.parse_args().quick else 1
    warnings.simplefilter("ignore")
    numpy = {"whole-array NumPy": by_numpy}
    threaded = numpy | {"the same, a channel to a thread": by_threaded_numpy}
    header()
    for job, bank, channels, windows, size, rate_hz, peers in [
        ("Force bank", force_bank, 12, 20_000, 100, 1000, threaded),
        ("Lean bank", auto_bank, 12, 20_000, 100, 1000, threaded),
        ("Force bank, prime length", force_bank, 1, 100_000, 101, 1000, numpy),
        ("Force bank, many channels", force_bank, 64, 4_000, 50, 1000, numpy),
        ("Force bank, long windows", force_bank, 12, 2_000, 1000, 1000, numpy),
        ("Force bank, sound", force_bank, 1, 3_000, 4410, 44_100, numpy),
    ]:
        compare(job, signals(channels, windows // shrink, size), bank(size, rate_hz), rate_hz, peers)
    x = signals(12, 1_000 // shrink, 100)
    for name, stats, peer in [("tsfresh", TSFRESH, by_tsfresh), ("TSFEL", TSFEL, by_tsfel)]:
        peers = {name: peer, f"{name}, {cores()} processes": partial(peer, jobs=cores())}
        compare("Features in common", x, list(stats), 1000, peers)


if __name__ == "__main__":
    main()
