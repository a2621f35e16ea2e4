"""The other side of whole_jobs.py: a script that it runs among the peers, with a JSON request on standard input.

tsfresh-rs computes its "efficient" set on every core. LightGBM at its defaults follows, on every core too, and also
sees the settings and the tool's age. aeon's classifiers take the raw windows.
"""

import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def windows_of(path, size, hop):
    """[windows, channels, samples], and the median of `y` in each. With no `size`, the file is one window."""
    table = pd.read_csv(path)
    size = size or len(table)
    cut = np.lib.stride_tricks.sliding_window_view(table.to_numpy(float), size, axis=0)[:: hop or size]
    is_y = table.columns == "y"
    return cut[:, ~is_y], np.median(cut[:, is_y], axis=2).ravel()


def tsfresh_features(windows):
    from tsfresh_rs.feature_extraction import EfficientFCParameters, extract_features

    frame = pd.DataFrame(np.hstack(windows).T).add_prefix("s")
    frame["id"] = np.repeat(np.arange(len(windows)), [window.shape[1] for window in windows])
    options = {"default_fc_parameters": EfficientFCParameters(), "n_jobs": os.cpu_count(), "disable_progressbar": True}
    features = extract_features(frame, column_id="id", **options).sort_index().to_numpy()
    return np.nan_to_num(features, nan=0, posinf=0, neginf=0).clip(-1e30, 1e30)


def learner(method, task):
    if method == "tsfresh-rs":
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMRegressor if task in ("force", "wear") else LGBMClassifier)(random_state=0, verbose=-1)
    from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier

    return (MiniRocketClassifier if method == "minirocket" else MultiRocketHydraClassifier)(n_jobs=-1, random_state=0)


def inputs(request, side):
    """The examples of the training or the test files, each file's number of them, and the signal's medians."""
    cut = [windows_of(Path(request["folder"], file), request["size"], request["hop"]) for file in side["files"]]
    windows, counts = [window for some, _ in cut for window in some], [len(some) for some, _ in cut]
    x = np.stack(windows) if request["method"] != "tsfresh-rs" else tsfresh_features(windows)
    extra = np.repeat(np.array(side["extra"]), counts, axis=0)
    return np.hstack([x, extra]) if extra.size else x, counts, np.concatenate([medians for _, medians in cut])


def answer(request):
    train, test = request["train"], request["test"]
    (x, counts, medians), (test_x, test_counts, _) = inputs(request, train), inputs(request, test)
    y = medians if train["y"] is None else np.repeat(pd.Series(train["y"]).to_numpy(), counts)
    x, y = x[pd.notna(y)], y[pd.notna(y)]
    fitted = learner(request["method"], request["task"]).fit(x, y.astype(str) if y.dtype == object else y)
    return {
        "file": np.repeat(test["files"], test_counts).tolist(),
        "start_s": [n * (request["hop"] or 0) / request["rate_hz"] for count in test_counts for n in range(count)],
        "estimate": fitted.predict(test_x).tolist(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(answer(json.load(sys.stdin))))
