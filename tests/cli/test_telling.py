"""How flags are understood, and what the verbs say of their work."""

import shutil
import tomllib

import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense.api.demo import write_demo
from grindsense.cli.main import app_for, main


def run(*words):
    return main([str(word) for word in words])


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=40) + 9 * (np.arange(40) % 2) for name in "abc"}
    constant = {f"k{number}": 1 for number in range(10)}
    pl.DataFrame(columns | constant | {"y": ["new", "worn"] * 20}).write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


def train_on(table, *words):
    return run("train", "state", table, "--target", "y", "--no-validate", "-o", table.with_name("run"), *words)


def test_repeating_a_lists_flag_adds_to_the_list(table, capsys):
    assert train_on(table, "--inputs", "c", "--inputs", "a", "--classes", "worn", "--classes", "new") == 0
    study = tomllib.loads((table.with_name("run") / "study.toml").read_text("utf-8"))
    assert (study["inputs"], study["classes"]) == (["c", "a"], ["worn", "new"])
    assert "Inputs: c, a\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "pairs"),
    [
        (["--set", "feed=0.25,depth [mm]=1", "--set", "dressed=x"], ("feed=0.25", "depth [mm]=1", "dressed=x")),
        (["--set", "material=steel, hardened,feed=2"], ("material=steel, hardened", "feed=2")),
    ],
)
def test_set_takes_commas_between_pairs_and_within_a_value(words, pairs):
    for verb in (["predict", "run", "a.csv", "-o", "out.csv"], ["watch", "run", "a.csv"]):
        given = app_for(verb).parse_args([*verb, *words])[1].arguments
        assert (given["flags"].values if "flags" in given else given["values"]) == pairs


def test_what_is_left_out_for_one_reason_shares_a_line(table, capsys):
    assert train_on(table) == 0
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "left out" in line)
    assert all(f"k{number}" in line for number in range(10))


def test_replacing_an_earlier_run_is_announced(table, capsys):
    for is_second in (False, True):
        assert train_on(table) == 0
        assert ("will be replaced" in capsys.readouterr().err) == is_second


def test_predict_says_what_unfamiliar_means(table, capsys):
    assert train_on(table) == 0
    for value, status in ((9, "ok"), (40, "unfamiliar")):
        pl.DataFrame(dict.fromkeys("abc", value)).write_csv(new := table.with_name("new.csv"))
        assert run("predict", table.with_name("run"), new, "-o", table.with_name("out.csv")) == 0
        printed = capsys.readouterr()
        assert f"1 row (1 {status})" in printed.out
        assert ("unlike the training data" in printed.err) == (status == "unfamiliar")


def test_a_timeline_does_not_take_the_place_of_an_input(table, capsys):
    grindsense.train("activity", table, target="y", validate=False, output=table.with_name("run"))
    source = shutil.copy(table, table.with_name("day-timeline.csv"))
    assert run("predict", table.with_name("run"), source, "-o", table.with_name("day.csv")) == 1
    assert "is an input too" in capsys.readouterr().err
    assert source.read_bytes() == table.read_bytes()


def test_bare_passes_get_a_note_until_their_past_is_given(tmp_path, capsys):
    write_demo("wear", tmp_path, series=(7, 7, 7), seconds=4)
    index = tmp_path / "data" / "index.csv"
    pl.read_csv(index).drop(pl.selectors.starts_with("file_")).write_csv(index)
    grindsense.train("wear", index, target="wear", group="series", order="pass", validate=False, output=tmp_path)
    one = index.parent / pl.read_csv(index)["file"][3]
    for words in ([one], [one, "--set", "Dressed=true"], [one, "--set", "pass=4"], ["--index", index]):
        assert run("predict", tmp_path, *words, "-o", tmp_path / "out.csv") == 0
        assert ("past is unknown" in capsys.readouterr().err) == (words == [one])
