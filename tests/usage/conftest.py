import numpy as np
import polars as pl
import pytest

import grindsense

RATE = 200


def shift(number):
    """A made-up tool that idles, and works twice. It shakes more while it works."""
    rng, time = np.random.default_rng(number), np.arange(14 * RATE) / RATE
    works = ((time >= 2) & (time < 6)) | ((time >= 8) & (time < 11))
    force = works * (20 + 8 * np.sin(2 * np.pi * rng.uniform(0.3, 0.6) * time + rng.uniform(0, 6)))
    columns = {"time [s]": time, "current [A]": 2 + 0.1 * force + rng.normal(0, 0.05, len(time)), "Fz [N]": force}
    return pl.DataFrame(columns | {f"acc{axis} [g]": (0.2 + works) * rng.normal(size=len(time)) for axis in "XYZ"})


@pytest.fixture(scope="package")
def fleet(tmp_path_factory):
    """The index of four shifts, beside a force model in `run`."""
    folder = tmp_path_factory.mktemp("fleet")
    for number in range(4):
        shift(number).write_csv(folder / f"s{number}.csv")
    (folder / "index.csv").write_text("file,operator,day\ns0.csv,=B,10\ns1.csv,<i>A,2\ns2.csv,<i>A,10\ns3.csv,=B,10\n")
    grindsense.train("force", folder / "index.csv", target="Fz", inputs="current,accX", output=folder / "run")
    return folder / "index.csv"


@pytest.fixture(scope="package")
def force_model(fleet):
    return grindsense.load(fleet.with_name("run"))


@pytest.fixture(scope="package")
def class_model(fleet):
    spans = [(0, 2, "running"), (2, 6, "grinding"), (6, 8, "running"), (8, 11, "grinding"), (11, 14, "running")]
    rows = [(str(fleet.with_name(f"s{number}.csv")), *span) for number in range(3) for span in spans]
    index = pl.DataFrame(rows, ["file", "start_s", "end_s", "doing"], orient="row")
    keys = {"inputs": "current", "window": 0.5, "hop": 0.25, "smooth": 1, "validate": False}
    return grindsense.train("activity", index, target="doing", **keys).monitor
