import io
import json
import re
import shutil
import subprocess
import sys
from dataclasses import fields

import polars as pl
import pytest

import grindsense
from grindsense.cli.flags import ReadingFlags
from grindsense.cli.main import main
from grindsense.cli.train import StudyFlags
from grindsense.recipe.study import Study


def run(*words):
    return main([str(word) for word in words])


def test_train_then_predict_in_a_folder_with_spaces_and_accents(force_index, tmp_path, capsys):
    folder = shutil.copytree(force_index.parent, tmp_path / "Prüfstand [2] é")
    assert run("train", "force", folder / "index.csv", "--target", "Fz", "--no-validate", "-o", folder / "a b") == 0
    written = {path.name for path in (folder / "a b").iterdir()}
    assert written == {"model.grind", "report.html", "metrics.json", "study.toml", "predictions.csv"}
    assert (
        run("predict", folder / "a b" / "model.grind", "--index", folder / "index.csv", "-o", folder / "out.csv") == 0
    )
    assert pl.read_csv(folder / "out.csv", glob=False)["file"].unique(maintain_order=True).to_list() == [
        f"t{n}.csv" for n in range(4)
    ]
    assert "240 rows" in capsys.readouterr().out


def test_a_label_that_looks_like_a_formula_stays_text(tmp_path):
    labels = ["=1+1", "-2"] * 20
    pl.DataFrame({"a": [0.1 * n + 9 * (n % 2) for n in range(40)], "y": labels}).write_csv(tmp_path / "table.csv")
    assert run("train", "state", tmp_path / "table.csv", "--target", "y", "-o", tmp_path) == 0
    assert set(pl.read_csv(tmp_path / "predictions.csv")["truth"]) == {"'=1+1", "-2"}


def test_features_writes_the_papers_bank(force_index, tmp_path):
    assert run("features", force_index.with_name("t0.csv"), "--window", "0.5", "-o", tmp_path / "f.parquet") == 0
    table, raw = pl.read_parquet(tmp_path / "f.parquet"), pl.read_csv(force_index.with_name("t0.csv"))
    assert table.shape == (12, 2 + 3 * 81)
    assert table["current:mean"][1] == pytest.approx(raw["current [A]"][100:200].mean())


def test_inspect_reads_a_file_or_every_file_of_an_index(force_index, capsys):
    assert run("inspect", force_index, "--json") == 0
    recordings = json.loads(capsys.readouterr().out)["recordings"]
    assert [recording["channels"][0]["rate_hz"] for recording in recordings] == [200] * 4
    assert run("inspect", force_index.with_name("t0.csv")) == 0
    assert "1,200" in capsys.readouterr().out


def test_robot_plan_writes_poses(tmp_path):
    assert run("robot-plan", "sanding", "--passes", "2", "-o", tmp_path / "plan.csv") == 0
    assert pl.read_csv(tmp_path / "plan.csv")["pass"].max() == 2


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["train", "forse", "index.csv", "--target", "y", "-o", "run"], 'Did you mean "force"'),
        (["train", "force", "index.csv", "--target", "y", "-o", "run"], "index.csv"),
        (["train", "force", "index.csv", "--windw", "1", "-o", "run"], "--window"),
        (["predict", "model.grind", "a.csv", "-o", "out.csv"], "model.grind does not exist"),
        (["features", "a.csv", "-o", "a.csv"], "is an input too"),
        (["train", "index.csv", "--target", "y", "-o", "run"], "the task comes before index.csv"),
        (["train", "force", "--target", "y", "-o", "run"], "the index is missing"),
        (["train", "force", "index.csv", "--target", "y", "-o", f"{__file__}/run"], "is a file"),
        (["predict", "model.grind", "a.csv"], "--output or -o is missing"),
        (["predict", "model.grind", "a.csv", "-o", "out.xlsx"], ".csv or .parquet"),
        (["predict", "model.grind", "a.csv", "-o", "."], ".csv or .parquet"),
        (["predict", "model.grind", "a.csv", "-o", "out.csv", "--rate", "0"], "--rate"),
        (["predict", "model.grind", ".", "-o", "out.csv"], "is a folder"),
        (["predict", "model.grind", "*.csv", "-o", "out.csv"], "no file matches"),
        (["predict", "model.grind", "a.csv", "-o", "out.csv", "--limit", "nan"], "--limit"),
        (["train", "force", "index.csv", "--inputs", "a", "b", "-o", "run"], '"b" was not expected'),
        (["predict", "model.grind", "a.csv", "--set", "a=1", "b=2", "-o", "out.csv"], "put --set before it"),
        (["predict", "model.grind", "a.csv", "--set", "a=1,A=2", "-o", "out.csv"], '"A" twice'),
        (["train", "force", "--index", "lost.csv", "--target", "y", "-o", "run"], "lost.csv does not exist"),
        (["inspect", "x" * 5000], "xxx"),
    ],
)
def test_an_error_is_one_plain_line_and_writes_nothing(words, says, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(words) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert says in line
    assert not list(tmp_path.iterdir())


def test_a_wildcard_gives_its_files_in_the_order_of_their_numbers(force_run, force_index, tmp_path, capsys):
    (folder := tmp_path / "day [1]").mkdir()
    files = [str(shutil.copy(force_index.with_name("t0.csv"), folder / f"pass{n}.csv")) for n in (2, 9, 10)]
    assert run("predict", force_index.with_name("run"), folder / "*.csv", "-o", tmp_path / "out.csv") == 0
    assert pl.read_csv(tmp_path / "out.csv")["file"].unique(maintain_order=True).to_list() == files
    capsys.readouterr()
    assert run("inspect", folder / "pass?.csv", files[2], "--json") == 0
    assert [recording["name"] for recording in json.loads(capsys.readouterr().out)["recordings"]] == files


def test_an_index_in_the_place_of_a_recording_is_called_one(force_run, force_index, tmp_path, capsys):
    assert run("predict", force_index.with_name("run"), force_index, "-o", tmp_path / "out.csv") == 1
    assert "Put --index before it" in capsys.readouterr().err


def test_features_takes_an_index_and_overwrites_none_of_its_files(force_index, tmp_path, capsys):
    assert run("features", force_index, "--window", "0.5", "-o", tmp_path / "out.parquet") == 0
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table.equals(grindsense.feature_table(force_index, window=0.5))
    assert table["file"].n_unique() == len(pl.read_csv(force_index))
    assert run("features", force_index, "-o", force_index.with_name("t0.csv")) == 1
    assert "is an input too" in capsys.readouterr().err


def test_an_output_never_takes_the_place_of_a_folder(force_index, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run("inspect", force_index.with_name("t0.csv"), "--plot", ".") == 1
    assert "it is a folder" in capsys.readouterr().err


def test_a_name_that_the_code_page_lacks_is_still_printed(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("time,\u0394F\n0,1\n1,2\n2,4\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert run("inspect", tmp_path / "a.csv") == 0
    assert b"u0394F" in printed.getvalue()


def test_an_accent_makes_one_class_however_it_is_encoded(tmp_path):
    labels = ["use\u0301", "neuf", "us\u00e9", "neuf"] * 10
    pl.DataFrame({"a": [0.1 * n + 9 * (n % 2) for n in range(40)], "y": labels}).write_csv(tmp_path / "table.csv")
    assert run("train", "state", tmp_path / "table.csv", "--target", "y", "-o", tmp_path) == 0
    assert set(pl.read_csv(tmp_path / "predictions.csv")["truth"]) == {"us\u00e9", "neuf"}


def test_the_demo_does_not_overwrite_a_real_run(force_run, force_index, capsys):
    assert run("demo", "-o", force_index.with_name("run")) == 1
    assert "did not write" in capsys.readouterr().err


def test_every_key_of_a_study_has_a_flag():
    flags = {field.name for kind in (StudyFlags, ReadingFlags) for field in fields(kind)}
    keys = {field.alias or name for name, field in Study.model_fields.items()}
    assert flags == keys - {"task", "index", "simulated", "reading_of"}


def test_help_describes_and_groups_the_commands_and_each_tasks_flags(capsys):
    def panels(*words):
        assert main([*words, "--help"]) == 0
        return {part.split(" ─")[0]: part for part in capsys.readouterr().out.split("╭─ ")}

    assert re.search(r"evaluate +Score models", panels()["Make a model"])
    assert re.search(r"usage +Sum up", panels()["Put it to work"])
    flags = panels("train")
    assert "For example: grindsense train state" in next(iter(flags.values()))
    assert "--limit" in flags["Wear"]
    assert "--per" in flags["Force"]
    assert "--classes" in flags["State and activity"]


def test_help_imports_no_numerical_library():
    code = (
        "import sys; from grindsense.cli.main import main; main(['--help']); main(['train', '--help']);"
        "assert not {'numpy', 'polars', 'numba', 'scipy', 'pydantic'} & set(sys.modules)"
    )
    assert "--target" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_every_public_name_can_be_imported():
    assert [name for name in grindsense.__all__ if not hasattr(grindsense, name)] == []
