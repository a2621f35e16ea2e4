import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense


def wear_table(seed, wear="VB", age="age"):
    rng = np.random.default_rng(seed)
    ages = np.tile(np.cumsum(rng.uniform(1, 5, 12)), 3)
    worn = 0.01 * ages + rng.normal(0, 0.01, 36)
    columns = {"tool": np.repeat([*"abc"], 12), age: ages, "load": worn + rng.normal(0, 0.1, 36), wear: worn}
    return pl.DataFrame(columns)


KEYS = {"target": "VB", "group": "tool", "order": "age", "validate": False}


@pytest.mark.parametrize("heading", [{"wear": "VB [mm]"}, {"age": "age [min]"}])
def test_pretraining_headings_may_add_a_unit(heading):
    result = grindsense.train("wear", wear_table(0), pretrain=wear_table(1, **heading), **KEYS)
    assert np.isfinite(result.examples.labels.y).sum() == 72


def test_a_stream_reads_an_order_that_has_a_unit():
    monitor = grindsense.train("wear", wear_table(0), **KEYS).monitor
    plain, with_unit = (monitor.stream().push(wear_table(1, age=age)) for age in ("age", "age [min]"))
    assert_frame_equal(plain, with_unit)


def test_a_logged_copy_of_the_target_is_no_input(make_force_trial):
    trials = [make_force_trial(number, seconds=2).rename({"Fz [N]": "VB [mm]"}) for number in range(4)]
    labels = pl.DataFrame({"VB [mm]": [0.1, 0.2, 0.3, 0.4]})
    result = grindsense.train("wear", labels, recordings=trials, target="VB", validate=False)
    assert result.monitor.channels == ["current", "shake"]
