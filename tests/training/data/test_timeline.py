"""Training on simulated recordings in which the activity changes."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.readers.index import read_index
from grindsense.training.data.outline import Runs
from grindsense.training.data.stretches import has_changes
from grindsense.training.data.time_scale import window_for


def train(index, **keys):
    return grindsense.train("activity", index, **{"target": "doing", "group": "who", "validate": False} | keys)


def wrong_share(monitor, recording, stretches):
    found, time = grindsense.timeline(monitor.predict(recording)), recording["time"].to_numpy()
    said = found["estimate"].gather(np.searchsorted(found["start_s"], time, "right") - 1)
    return (said != stretches["doing"].gather(np.searchsorted(stretches["start_s"], time, "right") - 1)).mean()


def test_the_time_scale_follows_the_stretches_and_is_told(timeline_run, shift_index):
    median_s = (shift_index["end_s"] - shift_index["start_s"]).median()
    scale, score = timeline_run.metrics["time_scale"], timeline_run.metrics["targets"]["doing"]["timeline"]
    assert scale["window_s"] == timeline_run.study.window == pytest.approx(median_s / 6, abs=0.02)
    assert scale["delay_s"] == timeline_run.study.delay > 0
    assert score["wrong_share"] < 0.04
    assert score["scored_s"] == pytest.approx(shift_index.group_by("file").agg(pl.max("end_s"))["end_s"].sum())
    assert score["median_offset_s"] < scale["hop_s"]
    assert f"doing is wrong for {score['wrong_share']:.1%}" in timeline_run.verdict[0]
    assert f"An estimate comes {scale['delay_s']:.3g} s after" in timeline_run.verdict[2]


@pytest.mark.parametrize(
    ("lengths_s", "rate_hz", "wanted_s"),
    [
        ((6, 6, 6), 100, 1),
        ((6, 6, 0.5), 100, 0.5),
        ((6, 6, 0.01), 100, 0.24),
        ((90, 90, 90), 100, 2.5),
        ((1,) * 3, 10, 0.6),
    ],
)
def test_the_window_fits_the_briefest_class_within_bounds(lengths_s, rate_hz, wanted_s):
    ends = np.cumsum(lengths_s)
    numbers = np.array([[0, round(ends[-1] * rate_hz) - 1]])
    clock = Runs(rate_hz, numbers, numbers / rate_hz)
    spans = list(zip(ends - lengths_s, ends, range(3), strict=True))
    assert window_for([spans, [(0, 1000, 0)]], [clock], rate_hz) == pytest.approx(wanted_s)


def test_the_resolved_study_gives_the_same_model(timeline_run, shift_index):
    keys = {key: getattr(timeline_run.study, key) for key in ("window", "hop", "delay")}
    again = train(shift_index, **keys).monitor.model
    assert (again.front, again.heads[0].decoder) == (
        timeline_run.monitor.model.front,
        timeline_run.monitor.model.heads[0].decoder,
    )


def test_window_hop_and_delay_are_honoured(shift_index, make_shift):
    monitor = train(shift_index, window=1, hop=0.2, delay=0.5).monitor
    estimates = monitor.predict(make_shift(9)[0])
    assert (estimates["end_s"] - estimates["start_s"]).to_numpy() == pytest.approx(1)
    assert np.diff(estimates["start_s"])[:-1] == pytest.approx(0.2)
    assert monitor.stream().delay_s == pytest.approx(0.4)


def test_the_order_of_a_script_is_not_relied_on(write_shifts, make_shift):
    monitor = train(write_shifts(scripted=True)).monitor
    assert wrong_share(monitor, *make_shift(9, bouts=40)) < 0.05


def test_time_without_a_label_is_left_out_unless_it_is_named(timeline_run, shift_index, make_shift):
    marked = shift_index.filter(pl.col("doing") != "other")
    run = train(marked, validate=True)
    assert "other" not in run.monitor.model.heads[0].classes
    assert run.metrics["targets"]["doing"]["timeline"]["scored_s"] == pytest.approx(
        (marked["end_s"] - marked["start_s"]).sum()
    )
    named = train(marked, unlabelled="other")
    assert_frame_equal(named.examples.timeline, timeline_run.examples.timeline)
    assert wrong_share(named.monitor, *make_shift(9)) < 0.05
    with pytest.raises(GrindsenseError, match="needs an index with start_s and end_s"):
        train(marked.drop("start_s", "end_s"), unlabelled="other")


def test_one_label_a_file_is_no_timeline(timeline_run, shift_index):
    assert has_changes(timeline_run.study, read_index(shift_index))
    assert not has_changes(timeline_run.study, read_index(shift_index.with_columns(doing="who")))


def test_two_labels_on_the_same_seconds_are_refused_with_both_lines(shift_index):
    def lengthened(by_s):
        return shift_index.with_columns(pl.col("end_s") + by_s * (pl.int_range(pl.len()) == 2))

    first, second = shift_index["doing"][2:4]
    with pytest.raises(GrindsenseError, match=f'lines 4 and 5: .*shift0.csv is both "{first}" and "{second}" from'):
        train(lengthened(0.5))
    assert train(lengthened(0.02), delay=0).monitor.model.front.time_scale.delay == 0


def test_a_timeline_learns_a_new_class_by_adapting_and_keeps_its_delay(timeline_run, write_shifts, make_shift):
    work = {"other": (0, 0), "drilling": (1, 17), "sanding": (1, 6), "chiselling": (2, 11)}
    adapted = grindsense.adapt(timeline_run.monitor, write_shifts(1, work=work)).monitor
    new = make_shift(9, work=work)
    assert wrong_share(adapted, *new) < wrong_share(timeline_run.monitor, *new) / 2
    assert adapted.model.front == timeline_run.monitor.model.front
