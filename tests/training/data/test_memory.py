"""Studies that are too long to hold: their samples are read again, and their windows are thinned."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Channel
from grindsense.parallel.threads import cores
from grindsense.readers import limits
from grindsense.readers.size import samples_in
from grindsense.simulate import grinder, surface
from grindsense.training.data import memory, trials
from grindsense.training.data.outline import Runs
from grindsense.training.data.source import Source
from grindsense.training.data.thinning import Piece, Reach, thin

FORCE = {"target": "force", "group": "tool", "rate": 40}


@pytest.fixture
def reads(monkeypatch):
    names, parts = [], Source.parts
    monkeypatch.setattr(Source, "parts", lambda self: names.append(self.entry.name) or parts(self))
    return names


def drifting(folder, seconds=200):
    """Made-up logs of three tools, whose force is the rise of a current since the start, and lags it."""
    rng, time = np.random.default_rng(0), np.arange(40 * seconds) / 40
    for tool in range(3):
        load = np.maximum(np.sin(time / (2 + tool)), 0) * (time > 3)
        force = np.convolve(load, np.ones(40) / 40)[: len(load)]
        current = 3 * tool + load + rng.normal(0, 0.02, len(time))
        pl.DataFrame({"current": current, "force": force, "hum": rng.normal(size=len(time))}).write_csv(
            folder / f"{tool}.csv"
        )
    pl.DataFrame({"file": [f"{tool}.csv" for tool in range(3)], "tool": range(3)}).write_csv(folder / "index.csv")
    return folder / "index.csv"


@pytest.mark.parametrize("task", ["force", "wear"])
def test_letting_the_samples_go_changes_no_result_and_a_small_study_is_read_once(task, tmp_path, monkeypatch, reads):
    if task == "force":
        index = grinder.write_study(tmp_path, trials=2, seconds=6, machines=["A"], discs=["roughing"])
        keys = {"target": "Fz1", "group": "trial", "inputs": "acc*"}
    else:
        index = surface.write_study(tmp_path, series=[6, 6], seconds=4)
        keys = {"target": "wear", "group": "series", "order": "pass"}
    held = grindsense.train(task, index, output=tmp_path / "held", **keys)
    assert len(reads) == len(set(reads))
    monkeypatch.setattr(trials, "HELD_BYTES", 0)
    monkeypatch.setattr(limits, "HELD_SAMPLES", 20_000)
    reads.clear()
    again = grindsense.train(task, index, output=tmp_path / "again", **keys)
    assert len(reads) >= 2 * len(set(reads))
    assert_frame_equal(again.predictions, held.predictions)
    assert again.metrics == held.metrics


def test_a_thinned_study_is_scored_on_what_predict_gives_and_says_so(tmp_path, monkeypatch):
    index = drifting(tmp_path)
    monkeypatch.setattr(memory, "AMPLE_ROWS", 3000)
    result = grindsense.train("force", index, **FORCE)
    assert 2500 < len(result.examples.rows) < 3300
    assert set(result.predictions["file"]) == {"0.csv", "1.csv", "2.csv"}
    share = len(result.predictions) / 6000
    assert f"{share:.1%} of its 6,000 windows are used" in " ".join(result.verdict)

    evaluation = grindsense.evaluate(result.monitor, index=index)
    assert "windows are used" in " ".join(evaluation.verdict)
    thinned = evaluation.predictions.filter(file="1.csv")
    whole = result.monitor.predict(tmp_path / "1.csv").join(thinned, "start_s", "semi", maintain_order="left")
    assert 0 < len(thinned) < 1200
    assert thinned["status"].to_list() == whole["status"].to_list()
    np.testing.assert_allclose(thinned["estimate"], whole["estimate"])


def test_a_thinned_timeline_counts_no_time_that_was_left_out(monkeypatch, tmp_path):
    rng, rows = np.random.default_rng(0), []
    for person in range(3):
        loud = np.arange(40) % 2
        pl.DataFrame({"hum": rng.normal(size=8000) * np.repeat(1 + 9 * loud, 200)}).write_csv(
            tmp_path / f"{person}.csv"
        )
        rows += [(f"{person}.csv", person, 5 * at, 5 * at + 5, "ab"[label]) for at, label in enumerate(loud)]
    pl.DataFrame(rows, ["file", "person", "start_s", "end_s", "y"], orient="row").write_csv(tmp_path / "index.csv")
    monkeypatch.setattr(memory, "AMPLE_ROWS", 1200)
    result = grindsense.train("activity", tmp_path / "index.csv", target="y", group="person", rate=40)
    score = result.metrics["targets"]["y"]["timeline"]
    assert 100 < score["scored_s"] < 300
    assert score["unestimated_s"] < 0.01 * score["scored_s"]
    assert score["wrong_share"] < 0.1


def test_strata_give_the_same_share_spread_over_their_time_and_a_small_one_stays_whole():
    hours = {"long": 20, "half": 10, "rare": 0.01}
    runs = {name: Runs.of(Channel("a", np.zeros(int(3600 * length)), 1.0)) for name, length in hours.items()}
    blocks, notes = thin([Piece(name, runs[name], -np.inf, np.inf) for name in hours], 1.0, Reach(10), 10_000, 0)
    long, half, rare = (np.diff(one.spans_s).sum() for one in blocks)
    assert notes
    assert (long / half, rare) == (pytest.approx(2, rel=0.05), 36)
    assert 5000 < long + half < 10_000
    assert np.ptp(np.histogram(blocks[0].spans_s[:, 0], 10, (0, 72_000))[0]) <= 2


def test_recorded_time_skips_the_gaps():
    stamps = np.r_[np.arange(100), 500 + np.arange(100)] / 10
    runs, times = Runs.of(Channel("a", stamps, 10.0, stamps=stamps)), np.array([-np.inf, 0, 3, 9.95, 30, 55, np.inf])
    np.testing.assert_allclose(runs.recorded_s(times), np.searchsorted(stamps, times) / 10)
    np.testing.assert_allclose(runs.time_of(np.array([3, 15, 20])), [3, 55, 60])


def test_a_recording_past_the_limit_is_refused_before_any_is_loaded(tmp_path, monkeypatch, reads):
    index = drifting(tmp_path)
    assert samples_in(tmp_path / "0.csv", 3) == pytest.approx(24_000, rel=0.1)
    monkeypatch.setattr(memory, "MOST_SAMPLES", 20_000)
    with pytest.raises(GrindsenseError, match=r"\.csv has about .* Split it"):
        grindsense.train("force", index, **FORCE)
    assert not reads
    with memory.room_for_reading(15_000):
        assert cores() == 1


def test_too_many_passes_are_refused_before_any_is_loaded(tmp_path, monkeypatch, reads):
    index = surface.write_study(tmp_path, series=[4], seconds=4)
    monkeypatch.setattr(memory, "_FOR_JOBS", 300_000)
    with pytest.raises(GrindsenseError, match="the study has 4 passes"):
        grindsense.train("wear", index, target="wear", group="series")
    assert not reads
