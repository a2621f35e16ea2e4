"""Models that a release wrote, on made-up signals, with what they predicted. They are never written again."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense

STORED = Path(__file__).with_name("stored")
MODELS = sorted(STORED.glob("*/*.grind"))


def test_each_task_has_a_stored_model():
    assert {path.stem for path in MODELS} == {"force", "wear", "state", "activity"}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_predicts_what_it_did_and_can_be_adapted(path):
    monitor = grindsense.load(path)
    estimates = monitor.predict(index=path.with_name("index.csv"))
    expected = pl.read_csv(path.with_name(f"{path.stem}-expected.csv"), schema=estimates.schema)
    assert_frame_equal(estimates, expected, check_exact=False, rel_tol=1e-3, abs_tol=1e-4)
    assert grindsense.adapt(monitor, path.with_name("index.csv")).monitor.channels == monitor.channels
