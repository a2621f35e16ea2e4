import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.core.errors import GrindsenseError

WITH_UNITS = {"feed": "feed [mm/min]", "age": "age [min]", "load": "load [N]"}
KEYS = {"target": "VB", "group": "tool", "order": "age", "settings": "feed", "validate": False}


def table(seed=0, **headings):
    rng = np.random.default_rng(seed)
    age, feed = np.tile(np.cumsum(rng.uniform(1, 5, 12)), 3), np.repeat([1.0, 2, 3], 12)
    worn = 0.01 * age * feed
    columns = {"tool": np.repeat([*"abc"], 12), "age": age, "feed": feed, "load": rng.normal(worn, 0.05), "VB": worn}
    return pl.DataFrame(columns).rename(headings)


@pytest.fixture(scope="module")
def monitor():
    return grindsense.train("wear", table(**WITH_UNITS), **KEYS).monitor


@pytest.mark.parametrize("headings", [{}, {"feed": "Feed (mm / min)", "age": "age[min]"}])
def test_headings_may_lack_the_units_of_training_or_spell_them_otherwise(monitor, headings):
    usual, own = table(1, **WITH_UNITS), table(1, **headings)
    assert_frame_equal(monitor.predict(own), monitor.predict(usual))
    assert_frame_equal(monitor.stream().push(own), monitor.stream().push(usual))


@pytest.mark.parametrize("key", ["feed", "feed [mm/min]", "feed (mm/min)"])
def test_a_set_value_replaces_the_column_however_either_is_headed(monitor, key):
    expected = monitor.predict(table(1).with_columns(feed=2.0))
    for own in (table(1), table(1, **WITH_UNITS), table(1, feed="feed [mm/s]"), table(1).drop("feed")):
        assert_frame_equal(monitor.predict(own, values={key: 2}), expected)


def test_a_model_without_units_takes_them():
    monitor = grindsense.train("wear", table(), **KEYS).monitor
    expected = monitor.predict(table(1), values={"feed": 2})
    assert_frame_equal(monitor.predict(table(1, **WITH_UNITS), values={"feed [mm/min]": 2}), expected)


@pytest.mark.parametrize("heading", ["feed [mm/s]", "age [h]", "load [kN]"])
def test_another_unit_is_refused(monitor, heading):
    own = table(1, **{heading.split()[0]: heading})
    for use in (monitor.predict, monitor.stream().push):
        with pytest.raises(GrindsenseError, match="in another unit"):
            use(own)


def test_a_value_in_another_unit_is_refused(monitor):
    with pytest.raises(GrindsenseError, match="in another unit"):
        monitor.predict(table(1), values={"feed [mm/s]": 2})


def test_a_bare_heading_does_not_stand_for_two_columns():
    both = table(load="load [N]").with_columns((pl.col("VB") + np.sin(np.arange(36)) / 20).alias("load [A]"))
    monitor = grindsense.train("wear", both, **KEYS).monitor
    with pytest.raises(GrindsenseError, match="Head it with its unit"):
        monitor.predict(table(1))


def test_adapting_takes_bare_headings(make_force_trial):
    trials = [make_force_trial(number, seconds=3) for number in range(6)]
    labels = pl.DataFrame({"feed [mm/min]": np.arange(4.0)})
    monitor = grindsense.train(
        "force", labels, recordings=trials[:4], target="Fz", settings="feed", validate=False
    ).monitor
    bare, usual = (
        grindsense.adapt(monitor, pl.DataFrame({name: [1.0, 2.0]}), recordings=trials[4:]).monitor
        for name in ("feed", "feed [mm/min]")
    )
    assert_frame_equal(*(own.predict(trials[0], values={"feed": 1}) for own in (bare, usual)))
