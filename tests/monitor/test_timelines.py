"""A model that follows a timeline, in batch and live, on simulated recordings."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import grindsense
from grindsense.labelling.proposals import proposals
from grindsense.monitor import window_runner

RATE, ROW = 50, pl.int_range(pl.len())


@pytest.fixture(scope="module")
def monitor(timeline_run):
    return timeline_run.monitor


@pytest.fixture(scope="module")
def recording(make_shift):
    return make_shift(9)[0]


def test_every_recorded_moment_gets_an_estimate(monitor, recording):
    found = grindsense.timeline(monitor.predict(recording[:2001].filter(~ROW.is_between(503, 539))))
    assert "bad-data" not in found["estimate"]
    assert found["seconds"].sum() == pytest.approx((2001 - 37) / RATE)
    assert {0, 540 / RATE} <= set(found["start_s"])
    assert {503 / RATE, 2001 / RATE} <= set(found["end_s"])


def test_an_estimate_comes_after_the_stated_delay_and_a_provisional_one_at_once(monitor, recording):
    stream, samples = monitor.stream(), recording.select(monitor.channels).to_numpy()
    size, hop = monitor.model.front.size, monitor.model.front.hop
    given_so_far = stream.push(samples[: size + 100 * hop])
    now_s = (size + 100 * hop) / RATE
    assert given_so_far["end_s"][-1] == pytest.approx(now_s - stream.delay_s)
    assert stream.provisional()["end_s"][-1] == pytest.approx(now_s)
    rest = [stream.push(samples[size + 100 * hop :]), stream.finish()]
    assert_frame_equal(pl.concat([given_so_far, *rest]), monitor.predict(recording).drop("file"))


def test_a_file_too_short_to_have_surroundings_is_unfamiliar(monitor, recording):
    assert set(monitor.predict(recording[:60])["reason"]) == {"too little of the recording around it is known"}
    assert (monitor.predict(recording)["status"] == "ok").mean() > 0.75


def test_an_activity_that_was_never_trained_on_is_unfamiliar(monitor, make_shift):
    estimates = monitor.predict(make_shift(9, work={"chiselling": (2, 11), "scraping": (2, 23)})[0])
    assert (estimates["status"] == "unfamiliar").mean() > 0.7


def test_an_index_of_stretches_gives_the_rows_of_the_whole_recordings(monitor, shift_index, monkeypatch):
    whole = monitor.predict(shift_index["file"].unique(maintain_order=True).to_list())
    monkeypatch.setattr(window_runner, "_STEP_VALUES", 5000)
    assert_frame_equal(monitor.predict(index=shift_index), whole)


def test_files_that_continue_each_other_are_one_timeline(monitor, recording):
    joined = monitor.predict(list(recording.iter_slices(130)), continuous=True)
    assert_frame_equal(
        joined["estimate", "confidence", "status"], monitor.predict(recording)["estimate", "confidence", "status"]
    )


def test_a_saved_model_proposes_the_stretches(monitor, shift_index, tmp_path):
    monitor.save(tmp_path / "model.grind")
    true = shift_index.filter(who="p0")
    found = proposals(grindsense.load(tmp_path / "model.grind"), {"file": true["file"][0]}, "doing", {})["stretches"]
    assert [one["label"] for one in found] == true["doing"].to_list()
    assert [one["end_s"] for one in found] == pytest.approx(true["end_s"].to_list(), abs=0.3)


MISHAPS = st.tuples(
    st.sampled_from(["lost", "thinned", "empty", "stuck", "corrupt"]),
    st.integers(1, 1000),
    st.sampled_from([1, 3, 8, 30, 120, 500]),
    st.sampled_from([[1], [2], [1, 2]]),
)


@given(st.lists(MISHAPS, max_size=5), st.sampled_from([1, 2]), st.integers(0, 99))
def test_batch_and_stream_are_equal_under_any_mishaps(
    monitor, assert_equal_under_mishaps, recording, mishaps, speed, seed
):
    time = np.arange(speed * 1600) / (speed * RATE)
    table = np.column_stack([time, *(np.interp(time, recording["time"], recording[name]) for name in monitor.channels)])
    assert_equal_under_mishaps(monitor, table, mishaps, RATE, speed, seed)
