"""Models that a release wrote, on made-up signals, with what they predicted. They are never written again."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.cli.main import main

STORED = Path(__file__).with_name("stored")
MODELS = sorted(STORED.glob("*/*.grind"))


def test_each_task_has_a_stored_model():
    assert {path.stem for path in MODELS} == {"force", "wear", "state", "activity"}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_predicts_what_it_did_and_can_be_adapted(path):
    monitor = grindsense.load(path)
    estimates = monitor.predict(index=path.with_name("index.csv")).drop("reason")
    expected = pl.read_csv(path.with_name(f"{path.stem}-expected.csv"), schema=estimates.schema)
    assert_frame_equal(estimates, expected, check_exact=False, rel_tol=1e-3, abs_tol=1e-4)
    assert grindsense.adapt(monitor, path.with_name("index.csv")).monitor.channels == monitor.channels


@pytest.mark.parametrize(("state", "flags"), [("wear.state", []), ("wear-with-flags.state", ["--time", "time"])])
def test_a_stored_history_goes_on_where_it_stopped(tmp_path, capsys, state, flags):
    """`watch` wrote each after the first two passes. The reading flag is part of how the second names its model."""
    folder = STORED / "version-1"
    shutil.copy(folder / state, tmp_path)
    keeping = ["--state", str(tmp_path / state), "--tool", "0", *flags]
    for name, expected in zip(
        ("0-3.csv", "0-4.csv"), pl.read_csv(folder / "wear-expected.csv")[2:].to_dicts(), strict=True
    ):
        assert main(["watch", str(folder / "wear.grind"), str(folder / name), "--speed", "inf", *keeping]) == 0
        row = json.loads(capsys.readouterr().out)
        assert all(row[key] == pytest.approx(expected[key], abs=1e-4) for key in ("estimate", "low", "passes_left"))


def test_a_model_is_named_by_the_digest_that_its_file_holds(tmp_path):
    path = STORED / "version-1" / "wear.grind"
    assert grindsense.load(path).digest.encode() in path.read_bytes()
    grindsense.load(path).save(tmp_path / "again.grind")
    assert grindsense.load(tmp_path / "again.grind").digest.encode() in (tmp_path / "again.grind").read_bytes()
