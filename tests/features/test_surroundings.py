import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.features.surroundings import Surroundings


@given(st.integers(0, 99), st.integers(1, 9), st.integers(0, 9))
def test_views_are_the_rolling_statistics_of_the_sound_rows(seed, reach, most_ahead):
    rng = np.random.default_rng(seed)
    x, hops, skip = 1e6 + rng.normal(size=(40, 1)), np.cumsum(rng.choice([1, 1, 1, 4], 40)), rng.random(40) < 0.2
    sound, ahead = pl.DataFrame({"hop": hops, "x": x[:, 0]}).filter(~skip), min(reach, most_ahead)

    def rolling(back, ahead, statistic):
        spans = sound.rolling("hop", period=f"{back + ahead + 1}i", offset=f"{-back - 1}i")
        return spans.agg(statistic)["x"].to_numpy()

    mean, sd = pl.mean("x"), (pl.col("x") - 1e6).std(ddof=0)
    wanted = {
        "before": rolling(reach, 0, mean),
        "after": rolling(0, ahead, mean),
        "around": rolling(reach, ahead, mean),
        "step": rolling(0, ahead, mean) - rolling(reach, 0, mean),
        "sd_before": rolling(reach, 0, sd),
        "sd_after": rolling(0, ahead, sd),
    }
    got = Surroundings(["x"], [*(f"x|{view}{reach}" for view in wanted), "x"], most_ahead)(x, hops, skip)
    assert got[~skip] == pytest.approx(np.column_stack([*wanted.values(), sound["x"]]), abs=1e-6)
