import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense.cli.main import main
from grindsense.live.history import default_path

STORED = Path(__file__).with_name("stored") / "version-1"


def lives(tools, seed):
    rng = np.random.default_rng(seed)
    tool, number = np.repeat(np.arange(tools), 16), np.tile(np.arange(1, 17), tools)
    wear = number * rng.uniform(0.7, 1.3, tools)[tool]
    signals = {name: wear + rng.normal(0, 2, len(wear)) for name in "ab"}
    return pl.DataFrame({"tool": tool, **signals, "vb": wear})


def train(table, **keys):
    return grindsense.train("wear", table, target="vb", group="tool", validate=False, **keys).monitor


def handed_over(old, new, passes):
    before, after = old.stream(), new.stream()
    before.push(passes)
    after.lives.take_over(before.lives.state, before.lives.state_names)
    return after


@pytest.fixture(scope="module")
def old():
    return train(lives(5, 0))


def test_a_model_that_is_trained_again_goes_on_with_the_tools_past(old):
    new, tool = train(lives(5, 1).select("tool", "b", "a", "vb")), lives(1, 2)
    untracked = new.model.but(
        heads=[head.but(blends=[b.but(tracking=None) for b in head.blends]) for head in new.model.heads]
    )
    new = grindsense.Monitor(untracked)
    stream = handed_over(old, new, tool[:10])
    assert stream.lives.passes() == 10
    assert_frame_equal(stream.push(tool[10:]), new.stream().push(tool)[10:])


def test_a_model_with_a_new_sensor_goes_by_the_tools_age(old):
    def renamed(table):
        return table.with_columns(c=pl.col("a") + pl.col("b"))

    tool = renamed(lives(1, 2))
    stream = handed_over(old, train(renamed(lives(5, 1))), tool[:10])
    assert (stream.push(tool[10:])["estimate"] - tool["vb"][10:]).abs().max() < 4
    assert stream.lives.passes() == 16


def test_a_measurement_outlives_its_model(old):
    tool = lives(1, 2).with_columns(measured=pl.when(pl.int_range(16) == 9).then(60))
    assert handed_over(old, train(lives(5, 1)), tool[:10]).push(tool[10:11])["estimate"][0] > 55


def test_an_adapted_model_finds_the_history_beside_the_old_one(tmp_path, capsys):
    """The history is of format 1, and has seen two passes."""
    model = Path(shutil.copy(STORED / "wear.grind", tmp_path))
    shutil.copy(STORED / "wear.state", default_path(model, "0"))
    grindsense.adapt(model, STORED / "index.csv", output=tmp_path / "adapted")
    state = default_path(tmp_path / "adapted", "0")
    assert state == default_path(model, "0")
    flags = ["--speed", "inf", "--tool", "0", "--state", str(state)]
    assert main(["watch", str(tmp_path / "adapted"), str(STORED / "0-3.csv"), *flags]) == 0
    printed = capsys.readouterr()
    assert "after pass 2" in printed.err
    assert json.loads(printed.out)["estimate"] == pytest.approx(
        pl.read_csv(STORED / "wear-expected.csv")["estimate"][2], rel=0.3
    )
