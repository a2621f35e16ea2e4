import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError


def test_an_index_gives_each_files_features_with_its_labels(force_index):
    table = grindsense.feature_table(force_index, bank="cheap")
    alone = grindsense.feature_table(force_index.with_name("t2.csv"), bank="cheap")
    assert table.columns[:4] == ["file", "start_s", "end_s", "trial"]
    assert_frame_equal(table.filter(trial="t2").drop("file", "trial"), alone)


def test_a_target_that_is_a_channel_gives_its_medians_and_no_feature(force_index, make_force_trial):
    table = grindsense.feature_table(force_index, bank="cheap", target="Fz", group="trial")
    medians = np.median(make_force_trial(1)["Fz [N]"].to_numpy().reshape(-1, 20), axis=1)
    np.testing.assert_allclose(table.filter(trial="t1")["Fz"], medians)
    assert not [name for name in table.columns if name.startswith("Fz:")]


def test_a_frame_of_stretches_gives_only_their_windows_and_the_columns_that_are_named(force_index):
    file = str(force_index.with_name("t0.csv"))
    index = pl.DataFrame({"file": file, "start_s": [1, 4], "end_s": [3, 5], "doing": ["cut", "sand"], "day": 1})
    table = grindsense.feature_table(index, window=1, bank="cheap", target="doing")
    assert table.select("start_s", "doing").rows() == [(1, "cut"), (2, "cut"), (4, "sand")]
    assert "day" not in table.columns
    with pytest.raises(GrindsenseError, match="are for an index"):
        grindsense.feature_table(file, target="Fz")
