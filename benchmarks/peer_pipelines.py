"""The other side of whole_jobs.py, which runs this in a peer's environment with a JSON request on standard input.

tsfresh computes its "efficient" set on every core, and TSFEL its default set. A forest at scikit-learn's defaults
follows, on every core too, and also sees the settings and the tool's age. MiniRocket takes the raw windows.
"""

import json
import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def windows_of(path, size, hop):
    """[windows, channels, samples], and the median of `y` in each. With no `size`, the file is one window."""
    table = pd.read_csv(path)
    size = size or len(table)
    cut = np.lib.stride_tricks.sliding_window_view(table.to_numpy(float), size, axis=0)[:: hop or size]
    is_y = table.columns == "y"
    return cut[:, ~is_y], np.median(cut[:, is_y], axis=2).ravel()


def tsfresh_features(windows, rate_hz):
    from tsfresh.feature_extraction import EfficientFCParameters, extract_features

    frame = pd.DataFrame(np.hstack(windows).T).add_prefix("s")
    frame["id"] = np.repeat(np.arange(len(windows)), [window.shape[1] for window in windows])
    options = {"default_fc_parameters": EfficientFCParameters(), "n_jobs": os.cpu_count(), "disable_progressbar": True}
    return extract_features(frame, column_id="id", **options).sort_index().to_numpy()


def _tsfel_of(windows, rate_hz):
    import tsfel

    warnings.simplefilter("ignore")
    chosen = tsfel.get_features_by_domain()
    frames = (pd.DataFrame(window.T).add_prefix("s") for window in windows)
    return pd.concat(
        tsfel.time_series_features_extractor(chosen, own, fs=rate_hz, verbose=0, n_jobs=None) for own in frames
    )


def tsfel_features(windows, rate_hz):
    batches = (windows[start : start + 8] for start in range(0, len(windows), 8))
    return pd.concat(Parallel(-1)(delayed(_tsfel_of)(batch, rate_hz) for batch in batches)).to_numpy(float)


def raw_windows(windows, rate_hz):
    return np.stack(windows)


def learner(request):
    if request["method"] == "minirocket":
        from aeon.classification.convolution_based import MiniRocketClassifier

        return MiniRocketClassifier(n_jobs=-1, random_state=0)
    forest = RandomForestRegressor if request["task"] in ("force", "wear") else RandomForestClassifier
    return forest(n_jobs=-1, random_state=0)


def described(request, files):
    """Each file's features, from the first fold's run if there was one, and the seconds that all of them took."""
    folder, store = Path(request["folder"]), Path(request["folder"], f"{request['method']}.npz")
    if not store.exists():
        describe = {"tsfresh": tsfresh_features, "tsfel": tsfel_features}.get(request["method"], raw_windows)
        describe(list(np.random.default_rng(0).normal(size=(8 * os.cpu_count(), 1, 64))), 100)
        started = time.perf_counter()
        cut = [windows_of(folder / file, request["size"], request["hop"])[0] for file in files]
        x = describe([window for own in cut for window in own], request["rate_hz"])
        x = np.split(np.nan_to_num(x, nan=0, posinf=0, neginf=0).clip(-1e30, 1e30), np.cumsum([*map(len, cut)])[:-1])
        np.savez(store, seconds=time.perf_counter() - started, **dict(zip(files, x, strict=True)))
    with np.load(store) as stored:
        return {file: stored[file] for file in files}, float(stored["seconds"])


def answer(request):
    train, test = request["train"], request["test"]
    # A test file is a training file without its `y`, which is no input in either.
    names = {file: file.removeprefix("blind-") for file in train["files"] + test["files"]}
    features, seconds = described(request, list(names.values()))

    def inputs(side):
        parts = [features[names[file]] for file in side["files"]]
        counts = [len(part) for part in parts]
        x, extra = np.concatenate(parts), np.repeat(np.array(side["extra"]), counts, axis=0)
        return np.hstack([x, extra]) if extra.size else x, counts

    (x, counts), (test_x, test_counts) = inputs(train), inputs(test)
    if train["y"] is None:
        paths = (Path(request["folder"], file) for file in train["files"])
        y = np.concatenate([windows_of(path, request["size"], request["hop"])[1] for path in paths])
    else:
        y = np.repeat(pd.Series(train["y"]).to_numpy(), counts)
    x, y = x[pd.notna(y)], y[pd.notna(y)]
    y = y.astype(str) if y.dtype == object else y
    if request["method"] == "minirocket":
        learner(request).fit(x[:16], np.arange(16) % 2).predict(x[:16])
    started = time.perf_counter()
    estimates = learner(request).fit(x, y).predict(test_x)
    return {
        "seconds": seconds + time.perf_counter() - started,
        "file": np.repeat(test["files"], test_counts).tolist(),
        "start_s": [n * (request["hop"] or 0) / request["rate_hz"] for count in test_counts for n in range(count)],
        "estimate": estimates.tolist(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(answer(json.load(sys.stdin))))
