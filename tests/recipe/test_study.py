from pathlib import Path

import pytest

from grindsense import GrindsenseError
from grindsense.recipe.derived import parse_derived, triads
from grindsense.recipe.study import Study, checked
from grindsense.recipe.study_file import read_study, study_text

TEXT = 'task = "force"\nindex = "data/index.csv"\ntarget = "Fz"\ninputs = ["Strom µ", "a, b"]\nwindow = 0.05\n'


def study_in(folder, content):
    (folder / "study.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_study(folder / "study.toml")


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("task", "Task").replace("force", " Force"),
        TEXT.replace('"data/index.csv"', "'data\\index.csv'"),
    ],
)
def test_a_study_reads_the_same_however_it_was_saved(tmp_path, saved):
    assert study_in(tmp_path, saved) == study_in(tmp_path, TEXT)


def test_a_saved_study_finds_its_index_from_its_own_folder(tmp_path):
    study = study_in(tmp_path, TEXT + "validate = false\n[reading_of.reference]\nrate = 2e4\n")
    (tmp_path / "run").mkdir()
    again = study_in(tmp_path / "run", study_text(study, tmp_path / "run"))
    assert Path(again.index).resolve() == tmp_path.resolve() / "data" / "index.csv"
    assert again.but(index=None) == study.but(index=None)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (TEXT + "grop = 'trial'", 'Did you mean "group"'),
        (TEXT.replace('target = "Fz"', ""), '"target" is missing'),
        (TEXT.replace("0.05", "-1"), "window cannot be -1"),
        (TEXT.replace("0.05", "0,05"), "line 5"),
        (TEXT.replace('"Fz"', "\u201cFz\u201d"), "line 3.*typographic quotes"),
        (TEXT.replace("task = ", "task =\u00a0"), "no-break space"),
        (f"```toml\n{TEXT}```", "Remove the lines"),
        (TEXT + "pretrain = [", "end of document"),
        (TEXT.replace("data/index", "tests\\new"), "backslash in index"),
        (TEXT + "hop = 1e300", "hop cannot be"),
        ("", 'such as task = "force"'),
        (TEXT + "budget = 'lots'", "such as 64kB"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, says):
    with pytest.raises(GrindsenseError, match=says) as error:
        study_in(tmp_path, text)
    assert "study.toml" in str(error.value)


def test_commas_inside_brackets_do_not_split_names():
    study = checked(
        Study, {"task": "force", "target": "F", "derive": "F=sum(a, b), v = magnitude(c*)", "budget": "64kB"}
    )
    assert [parse_derived(text).of for text in study.derive] == [("a", "b"), ("c*",)]
    assert study.budget == 65536


def test_three_axis_sensors_are_known_by_their_names():
    names = ["accX", "accY", "accZ", "flux_x", "flux_y", "flux_z", "Fx", "Fy", "max"]
    assert triads(names) == {"acc": ("accX", "accY", "accZ"), "flux": ("flux_x", "flux_y", "flux_z")}
