"""What makes a pass, a table row or a class's window not `ok`, on made-up data."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import grindsense

COLUMNS = [f"x{number}" for number in range(30)]


def table(classes, people, seed=0):
    """Each class has its own pattern over the first 20 columns, and each person shifts all of them a little."""
    rng, patterns = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(6, 30)) * (np.arange(30) < 20)
    rows = [(f"c{kind}", person) for person in people for kind in classes for _ in range(20)]
    shifts = {person: 0.2 * rng.normal(size=30) for person in people}
    x = [patterns[int(kind[1:])] + shifts[person] + 0.4 * rng.normal(size=30) for kind, person in rows]
    return pl.DataFrame(np.array(x), COLUMNS).hstack(pl.DataFrame(rows, ["y", "person"], orient="row"))


@pytest.fixture(scope="module")
def classifier():
    return grindsense.train("activity", table(range(4), range(6)), target="y", group="person", validate=False).monitor


def test_a_class_that_was_never_trained_on_is_unfamiliar_and_few_clean_rows_are(classifier):
    clean, unseen = (classifier.predict(table(classes, range(10, 20), 1)) for classes in (range(4), [4, 5]))
    assert (clean["status"] == "unfamiliar").mean() < 0.12
    assert (unseen["status"] == "unfamiliar").mean() > 0.9
    assert unseen["estimate"].null_count() == 0


def test_a_class_that_adapt_adds_is_familiar(classifier):
    adapted = grindsense.adapt(classifier, table([0, 4], [7], 2)).monitor
    assert (adapted.predict(table([4], [8, 9], 3))["status"] == "ok").mean() > 0.7


def test_novelty_is_the_mean_squared_distance_to_the_nearest_centres(classifier):
    for novelty in classifier.model.novelty:
        x = table([1, 5], [9]).select(novelty.columns).to_numpy()
        squares = np.sort(cdist(novelty.places(x), novelty.centres, "sqeuclidean"), axis=1)
        assert novelty.distances(x) == pytest.approx(squares[:, : novelty.neighbours].mean(axis=1))


def test_a_row_is_bad_data_by_what_it_lacks_and_not_by_how_much():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(400, 12)), COLUMNS[:12]).with_columns(tool=pl.int_range(400) // 80)
    rows = rows.with_columns(y=3 * pl.col("x0") + pl.col("x1") + 0.5 * pl.Series(rng.normal(size=400)))
    rows = rows.with_columns(pl.when(pl.int_range(400) % 3 > 0).then("x1"))
    monitor = grindsense.train("force", rows, target="y", group="tool", validate=False).monitor

    def without(*names):
        return monitor.predict(rows.with_columns(pl.lit(None, float).alias(name) for name in names))

    assert set(without("x0").select("status", "reason").rows()) == {("bad-data", '"x0" is missing')}
    assert "bad-data" not in without("x7")["status"]
    # Training rows often lacked this one, so the score and the interval allow for that.
    assert "bad-data" not in without("x1")["status"]


def test_a_channel_that_is_still_in_many_passes_is_no_fault_but_in_one_it_is():
    def one_pass(number):
        rng, time = np.random.default_rng(number), np.arange(300) / 50
        coolant = (time > rng.uniform(1, 5)) * float(number % 6 > 0)
        load = (1 + 0.02 * number) * np.sin(time / 2) + 0.02 * rng.normal(size=300)
        return pl.DataFrame({"time": time, "load": load, "coolant": coolant, "sound": rng.normal(size=300)})

    passes, index = (
        [one_pass(number) for number in range(30)],
        pl.DataFrame({"wear": np.arange(30.0), "tool": np.arange(30) % 3}),
    )
    monitor = grindsense.train("wear", index, recordings=passes, target="wear", group="tool", validate=False).monitor
    assert "bad-data" not in monitor.predict(passes)["status"]
    faint = monitor.predict(passes[1].with_columns(pl.col("sound") / 1000))
    assert faint.select("status", "reason").row(0) == ("bad-data", '"sound" hardly moves, unlike in training')
    lossy = monitor.predict(passes[1].filter((pl.int_range(300) % 5 > 0) | (pl.int_range(300) < 50)))
    assert lossy.select("status", "reason").row(0) == ("bad-data", "samples are lost")


def test_a_sensor_at_half_its_gain_is_told_from_a_lighter_cut():
    def cut(number, gain=1.0):
        rng, time = np.random.default_rng(number), np.arange(2000) / 500
        load = 2 ** rng.uniform(0, 4) * np.sin(2 * np.pi * (20, 35)[number % 2] * time)
        return pl.DataFrame(
            {"time": time, "force": gain * (load + 2 ** rng.uniform(-0.2, 0.2) * rng.normal(size=2000))}
        )

    index = pl.DataFrame({"belt": ["new", "worn"] * 12})
    monitor = grindsense.train(
        "state", index, recordings=list(map(cut, range(24))), target="belt", window=0.2, validate=False
    ).monitor
    clean, halved = (monitor.predict([cut(number, gain) for number in range(30, 40)]) for gain in (1, 0.5))
    assert (clean["status"] == "unfamiliar").mean() < 0.2
    assert (halved["status"] == "unfamiliar").mean() > 0.9
