"""With tiny blocks, a short file goes the way of a long one: from disk, through the shelf, into the output."""

import pickle
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import grindsense
from grindsense.align.grid import on_one_clock
from grindsense.cli.main import main
from grindsense.core.shelf import Shelf, Shelved
from grindsense.monitor import batch
from grindsense.monitor.timeline import Timeline
from grindsense.simulate import surface

TIME, ROW = pl.col("time [s]"), pl.int_range(pl.len())
MISHAPS = {
    "lost": lambda log: log.filter(ROW % 97 != 50),
    "gap": lambda log: log.filter(~ROW.is_between(700, 1100)),
    "restart": lambda log: log.with_columns(TIME % 11),
    "jitter": lambda log: log.with_columns(TIME + (ROW * 7919 % 13) * 2e-4),
    "missing": lambda log: log.with_columns(pl.when(~ROW.is_between(300, 420)).then("shake [g]")),
}


@contextmanager
def tiny_blocks():
    sizes = {
        "core.tiles.TILE": 300,
        "core.shelf.MOST_HELD_BYTES": 0,
        "readers.limits.HELD_SAMPLES": 1000,
        "frontends.passes._BLOCK_SAMPLES": 777,
        "monitor.window_runner._STEP_VALUES": 8000,
        "monitor.checkpoints.MOST_HELD_BYTES": 100,
        "monitor.resume._BLOCK_ROWS": 20,
        "training.data.feature_table._BLOCK_VALUES": 8000,
        "usage.recordings._PIECE_SAMPLES": 999,
    }
    with ExitStack() as stack:
        for name, size in sizes.items():
            stack.enter_context(patch(f"grindsense.{name}", size))
        yield


@pytest.fixture(scope="module")
def monitors(force_run, force_index):
    spans = [(str(force_index.with_name(f"t{n}.csv")), s, s + 2, "aba"[s // 2]) for n in range(4) for s in (0, 2, 4)]
    index = pl.DataFrame(spans, ["file", "start_s", "end_s", "doing"], orient="row")
    activity = grindsense.train("activity", index, target="doing", inputs="current,shake", validate=False)
    return {"force": force_run.monitor, "activity": activity.monitor}


@pytest.mark.parametrize("task", ["force", "activity"])
@settings(max_examples=6, deadline=None, derandomize=True)
@given(mishaps=st.sets(st.sampled_from(list(MISHAPS))), listed=st.sampled_from(["whole", "stretches", "chain"]))
def test_estimates_in_blocks_are_those_of_the_whole(
    task, monitors, make_force_trial, tmp_path_factory, mishaps, listed
):
    folder, log = tmp_path_factory.mktemp("long"), make_force_trial(9, seconds=20)
    for mishap in sorted(mishaps):
        log = MISHAPS[mishap](log)
    (path := folder / "log.csv").write_text(log.write_csv(float_precision=4)[:-3])
    (other := folder / "next.csv").write_text(path.read_text())
    columns = {
        "whole": {"file": [str(path)]},
        "stretches": {"file": [str(path)] * 2, "start_s": [2.5, 0], "end_s": [None, 8.0]},
        "chain": {"file": [str(path), str(other)], "continues": True},
    }
    monitor, index = monitors[task], pl.DataFrame(columns[listed])
    whole, plain = monitor.predict(index=index), monitor.predict_to(folder / "plain.parquet", index=index)
    with tiny_blocks():
        written = monitor.predict_to(folder / "out.parquet", index=index)
    assert_frame_equal(pl.read_parquet(folder / "out.parquet"), whole)
    assert (written.statuses, written.summary.lines()) == (plain.statuses, plain.summary.lines())
    if task == "activity":
        assert_frame_equal(written.timeline, grindsense.timeline(whole))


def test_a_timeline_is_the_same_wherever_its_blocks_end():
    start_s = np.delete(np.arange(30.0), [11, 12, 13])
    estimates = pl.DataFrame({"file": "a", "start_s": start_s, "end_s": start_s + 2, "status": "ok"}).with_columns(
        estimate=(ROW // 5 % 2).cast(pl.String), confidence=pl.when(ROW > 5).then(ROW / 30)
    )
    for size in (1, 2, 5, 7):
        timeline = Timeline()
        for block in estimates.iter_slices(size):
            timeline.add(block)
        assert_frame_equal(timeline.stretches(), grindsense.timeline(estimates))
    assert timeline.stretches()["confidence"].to_list()[:2] == [None, pytest.approx(7.5 / 30)]


@pytest.mark.parametrize("lose_a_part", [False, True])
def test_a_long_file_is_resumed_only_if_all_of_its_parts_are_there(force_run, force_index, tmp_path, lose_a_part):
    files, output = [force_index.with_name(f"t{n}.csv") for n in range(2)], tmp_path / "out.parquet"
    work, names = batch.estimate_entries, []

    def cut_off_once(job, entries):
        names.append(entries[0].paths["file"])
        if len(names) == 2:
            raise KeyboardInterrupt
        return work(job, entries)

    with tiny_blocks(), patch.multiple(batch, each_in_turn=in_turn, estimate_entries=cut_off_once):
        with pytest.raises(KeyboardInterrupt):
            force_run.monitor.predict_to(output, *files)
        first, _, *_ = (tmp_path / "out.parquet.parts").iterdir()
        if lose_a_part:
            first.unlink()
        force_run.monitor.predict_to(output, *files)
    assert names[2:] == (files if lose_a_part else files[1:])
    assert_frame_equal(pl.read_parquet(output), force_run.monitor.predict(*files))


def in_turn(function, items, label):
    yield from map(function, items)


def test_a_shelved_table_reaches_another_process_as_the_table():
    table = pl.DataFrame({"file": ["a", None], "estimate": [1.5, 2]})
    with tiny_blocks():
        shelved = Shelf().put(table)
    assert isinstance(shelved, Shelved)
    assert_frame_equal(pickle.loads(pickle.dumps(shelved)), table)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_features_in_blocks_are_those_of_the_whole(make_force_trial, tmp_path, output):
    log = make_force_trial(9, seconds=20).with_columns(TIME % 11, pl.when(ROW % 4 == 0).then("Fz [N]"))
    log.with_columns(pl.when(ROW >= 2200).then("shake [g]")).write_csv(tmp_path / "log.csv")
    whole = grindsense.feature_table(tmp_path / "log.csv", window=0.5)
    with tiny_blocks():
        assert main(["features", str(tmp_path / "log.csv"), "--window", "0.5", "-o", str(tmp_path / output)]) == 0
    read = pl.read_parquet if output.endswith("parquet") else lambda path: pl.read_csv(path, schema=whole.schema)
    assert_frame_equal(read(tmp_path / output), whole)


def test_usage_in_blocks_is_that_of_the_whole(force_run, make_force_trial, tmp_path):
    MISHAPS["lost"](make_force_trial(9, seconds=20)).write_csv(tmp_path / "log.csv")
    whole = grindsense.usage_of(tmp_path / "log.csv", model=force_run.monitor).table
    with tiny_blocks():
        assert_frame_equal(grindsense.usage_of(tmp_path / "log.csv", model=force_run.monitor).table, whole)


@pytest.fixture(scope="module")
def wear(tmp_path_factory):
    """A monitor, and the index that it was trained on."""
    index = surface.write_study(tmp_path_factory.mktemp("wear"), series=(4, 4), seconds=6)
    listed = pl.read_csv(index).drop("file_dynamometer").with_columns(file=f"{index.parent}/" + pl.col("file"))
    return grindsense.train("wear", listed, target="wear", group="series", order="pass", validate=False).monitor, listed


def test_passes_are_found_in_blocks(wear, tmp_path):
    monitor, listed = wear
    passes = [grindsense.read(path).channels for path in listed["file"][:4]]
    log = pl.concat(pl.DataFrame({channel.name: channel.values for channel in channels}) for channels in passes)
    log.select((ROW / passes[0][0].rate_hz).alias("time [s]"), pl.all()).write_csv(tmp_path / "shift.csv")
    whole = monitor.predict(tmp_path / "shift.csv", split=True)
    with tiny_blocks():
        assert_frame_equal(monitor.predict(tmp_path / "shift.csv", split=True), whole)
    assert len(whole) == 4


def test_a_described_pass_lets_its_samples_go(wear):
    model, listed = wear[0].model, wear[1]
    samples = on_one_clock(grindsense.read(listed["file"][0]).channels, owner="pass")
    row, _ = model.front.describe([samples], model.features)
    assert not row.bad.any()
    assert not any(np.shares_memory(array, samples.times) for array in (row.start_s, row.end_s))
