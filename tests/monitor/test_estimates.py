import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.model.predictor import Predictor
from grindsense.monitor import batch, window_runner


@pytest.fixture
def files(make_force_trial, tmp_path, monkeypatch):
    """Whole, with a bad start, too short, with a gap, with a restart, and whole. They make one batch."""
    monkeypatch.setattr(batch, "_FEWEST_BATCHES", 1)
    a, b, c, d, e, f = (make_force_trial(number, seconds=2).drop("Fz [N]") for number in range(10, 16))
    b = b.with_columns(pl.when(pl.col("time [s]") > 0.2).then("current [A]"))
    frames = [a, b, c[:10], pl.concat([d[:150], d[250:]]), pl.concat([e, e]), f]
    for number, frame in enumerate(frames):
        frame.write_csv(tmp_path / f"{number}.csv")
    return [tmp_path / f"{number}.csv" for number in range(len(frames))]


@pytest.fixture(scope="module")
def routed(make_force_trial):
    trials = [make_force_trial(n, seconds=3).with_columns(twice=2 * pl.col("Fz [N]") + n) for n in range(4)]
    labels = pl.DataFrame({"disc": [*"abab"], "feed": np.arange(4.0)})
    keys = {"target": "Fz,twice", "per": "disc", "settings": "feed", "validate": False}
    return grindsense.train("force", labels, recordings=trials, **keys).monitor


@pytest.mark.parametrize("step_values", [8_000_000, 2000])
def test_files_that_are_estimated_together_get_what_each_gets_alone(routed, files, monkeypatch, step_values):
    alone = pl.concat(routed.predict(path, values={"feed": 1}) for path in files if path.stem != "2")
    monkeypatch.setattr(window_runner, "_STEP_VALUES", step_values)
    faults = []
    together = routed.predict(*files, values={"feed": 1}, on_error=faults.append)
    assert len(faults) == 1
    assert_frame_equal(together.filter(pl.col("file") != str(files[2])), alone)


@pytest.mark.parametrize("step_rows", [400, 100_000], ids=["midway", "in the last step"])
def test_a_file_that_exhausts_memory_costs_the_others_nothing(
    force_run, make_force_trial, files, monkeypatch, step_rows
):
    make_force_trial(3, seconds=30).write_csv(files[1])
    monitor, push = force_run.monitor, Predictor.push
    expected = monitor.predict(files[0])

    def with_little_memory(self, rows, **keys):
        if len(rows) > 100:
            raise MemoryError
        return push(self, rows, **keys)

    monkeypatch.setattr(Predictor, "push", with_little_memory)
    monkeypatch.setattr(window_runner, "_STEP_VALUES", step_rows * (len(monitor.model.columns) + 40))
    faults = []
    estimates = monitor.predict(*files[:2], on_error=faults.append)
    assert "1.csv does not fit in memory" in str(faults[0])
    assert_frame_equal(estimates[:-1], expected)


def test_a_file_that_is_listed_twice_gives_its_rows_twice(force_run, make_force_trial, tmp_path):
    path = tmp_path / "trial.csv"
    make_force_trial(9, seconds=3).write_csv(path)
    once = force_run.monitor.predict(path)
    assert force_run.monitor.predict(path, path).equals(pl.concat([once, once]))
