import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal


@pytest.fixture(scope="session")
def assert_equal_under_mishaps():
    def check(monitor, table, mishaps, rate, speed, seed, first=0):
        """`table` has the time and the model's channels at `speed` times its `rate`. The log starts at row `first`."""
        kept = np.arange(len(table)) >= first
        for kind, start, length, columns in mishaps:
            rows = slice(speed * start, speed * (start + length))
            if kind in ("lost", "thinned"):
                kept[rows][:: 1 if kind == "lost" else 2] = False
            else:
                table[rows, columns] = {"empty": np.nan, "corrupt": 1e12, "stuck": table[rows.start, columns]}[kind]
        kept[first : first + 50] = True
        table = table[kept]
        table[:, 0] -= table[0, 0]

        batch = monitor.predict(pl.DataFrame(table, ["time", *monitor.channels], orient="row")).drop("file")
        stream = monitor.stream(rate=speed * rate)
        cuts = np.sort(np.random.default_rng(seed).integers(0, len(table), 30))
        pushed = [stream.push(part[:, 1:], part[:, 0]) for part in np.split(table, cuts)]
        assert_frame_equal(pl.concat([*pushed, stream.finish()]), batch, rel_tol=1e-6, abs_tol=1e-6)
        assert (batch["reason"].is_null() == (batch["status"] == "ok")).all()
        assert (batch["estimate"].is_null() == (batch["status"] == "bad-data")).all()

    return check
