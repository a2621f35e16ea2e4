import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense import GrindsenseError
from grindsense.labelling.index_text import IndexText
from grindsense.labelling.labels import ChangedElsewhere, Labels, Stretch, Unstorable

TWO_FILES = "file,activity,start_s,end_s\na.csv,saw,0,4\nb.csv,drill,1,2\n"


def opened(folder, text, encoding="utf-8"):
    (folder / "index.csv").write_bytes(text.encode(encoding))
    labels = Labels(folder / "index.csv", "activity")
    return labels, labels.of(folder / "a.csv")


def saved(labels, labelling, stretches, encoding="utf-8", name="a.csv"):
    labelling.stretches = stretches
    labelling.version = labels.save(labels.path.with_name(name), labelling)
    return labels.path.read_bytes().decode(encoding)


def new(start_s, end_s, label):
    return Stretch(start_s=start_s, end_s=end_s, label=label)


def edited(stretch, **changes):
    return stretch.model_copy(update=changes)


@pytest.mark.parametrize(
    ("before", "added", "encoding"),
    [
        ("file,activity,start_s,end_s\na.csv,saw,0,4.00\n{}b.csv,saw,1,2\n", "a.csv,sägen,4.5,6.25\n", "utf-8"),
        (
            "\ufeffVersuch 7\r\n\r\nFile;Prüfer;Activity;start [s];end [s]\r\na.csv;Jörg;saw;0;4,0\r\n{}# später\r\n"
            "b.csv;Änne;saw;1;2\r\nSumme;;;1;6\r\n",
            "a.csv;Jörg;sägen;4,5;6,25\r\n",
            "utf-8",
        ),
        ("file;Prüfer;activity;start_s;end_s\r\na.csv;Jörg;saw;0;4\r\n{}", "a.csv;Jörg;sägen;4,5;6,25\r\n", "cp1252"),
        ("\ufefffile\tactivity\tstart_s\tend_s\r\na.csv\tsaw\t0\t4\r\n{}", "a.csv\tsägen\t4.5\t6.25\r\n", "utf-16-le"),
        ('"file","activity","start_s","end_s"\n"a.csv","saw",0,4\n{}', '"a.csv","sägen",4.5,6.25\n', "utf-8"),
        ("file, activity, start_s, end_s\na.csv, saw, 0, 4\n{}", "a.csv, sägen, 4.5, 6.25\n", "utf-8"),
        (
            'file,note,activity,start_s,end_s\n.\\A.CSV,"x, ""y""\nz",saw,0,4\n{}',
            '.\\A.CSV,"x, ""y""\nz",sägen,4.5,6.25\n',
            "utf-8",
        ),
    ],
)
def test_a_new_row_is_in_the_files_dialect_and_no_other_byte_changes(folder, before, added, encoding):
    (folder / "index.csv").write_bytes(before.format("").encode(encoding))
    labels = Labels(folder / "index.csv", "Activity" if "Activity" in before else "activity")
    labelling = labels.of(folder / "a.csv")
    (first,) = labelling.stretches
    assert saved(labels, labelling, [first, new(4.5, 6.25, "sägen")], encoding) == before.format(added)
    assert saved(labels, labelling, [first], encoding) == before.format("")


def test_an_edit_changes_one_cell_and_rows_keep_their_places(folder):
    text = 'file,activity,start_s,end_s,note\na.csv,saw,8.0,9,"=late"\nb.csv,saw,0,1,\na.csv,saw,1.50,2,007\n'
    labels, labelling = opened(folder, text)
    late, early = labelling.stretches
    assert saved(labels, labelling, [edited(early, end_s=3), late]) == text.replace("1.50,2,", "1.50,3,")


def test_a_deleted_row_comes_back_as_it_was(folder):
    text = 'file,activity,start_s,end_s,note\na.csv,saw,1.50,2,"=x"\na.csv,saw,3,4,y\n'
    labels, labelling = opened(folder, text)
    both = labelling.stretches
    assert "=x" not in saved(labels, labelling, both[1:])
    assert saved(labels, labelling, both) == text


def test_missing_columns_are_added_and_a_listed_recording_stays_listed(folder):
    labels, labelling = opened(folder, "file,person\na.csv,ann\nb.csv,bob")
    head, other = "file,person,activity,start_s,end_s\n", "b.csv,bob,,,\n"
    assert not labelling.stretches
    assert saved(labels, labelling, [new(1, 2, "saw")]) == f"{head}a.csv,ann,saw,1,2\n{other}"
    assert saved(labels, labelling, []) == f"{head}a.csv,ann,,,\n{other}"


def test_a_new_index_can_be_emptied_and_filled_again(folder):
    labels = Labels(folder / "index.csv", "activity")
    labelling, head = labels.of(folder / "a.csv"), "file,activity,start_s,end_s\n"
    assert saved(labels, labelling, [new(1, 2, "saw")]) == f"{head}a.csv,saw,1,2\n"
    assert saved(labels, labelling, []) == head
    assert saved(labels, labelling, [new(1, 2, "a, b")]) == f'{head}a.csv,"a, b",1,2\n'


def test_a_change_elsewhere_to_other_rows_is_kept(folder):
    labels, labelling = opened(folder, TWO_FILES)
    labels.path.write_text(theirs := TWO_FILES.replace("drill", "sand"))
    assert saved(labels, labelling, [edited(labelling.stretches[0], end_s=5)]) == theirs.replace("0,4", "0,5")


def test_a_change_elsewhere_to_the_same_recording_is_not_overwritten(folder):
    labels, labelling = opened(folder, TWO_FILES)
    labels.path.write_text(theirs := TWO_FILES.replace("saw", "sand"))
    with pytest.raises(ChangedElsewhere):
        saved(labels, labelling, [])
    assert labels.path.read_text() == theirs


def test_a_change_elsewhere_during_a_save_is_not_overwritten(folder, monkeypatch):
    labels, labelling = opened(folder, TWO_FILES)
    theirs, replaced = TWO_FILES.replace("drill", "sand"), IndexText.replaced
    monkeypatch.setattr(IndexText, "replaced", lambda *given: labels.path.write_text(theirs) and replaced(*given))
    with pytest.raises(GrindsenseError, match="another program is writing"):
        saved(labels, labelling, [])
    assert labels.path.read_text() == theirs


@pytest.mark.parametrize("label", ["NULL", "#N/A"])
def test_a_label_that_would_be_read_as_another_is_refused(folder, label):
    labels, labelling = opened(folder, TWO_FILES)
    with pytest.raises(Unstorable, match="Choose another name"):
        saved(labels, labelling, [new(1, 2, label)])
    assert labels.path.read_text() == TWO_FILES
    assert {path.name for path in folder.iterdir()} <= {"a.csv", "b.csv", "index.csv", ".index.csv.lock"}


def test_a_label_like_a_formula_is_stored_as_text_and_read_as_typed(folder):
    labels, labelling = opened(folder, TWO_FILES)
    assert ",'=1+1," in saved(labels, labelling, [new(1, 2, "=1+1")])
    assert [stretch.label for stretch in labels.of(folder / "a.csv").stretches] == ["=1+1"]


def test_a_cell_stays_text_and_cannot_name_a_file(folder):
    labels, labelling = opened(folder, TWO_FILES)
    labelling.cells = {"note": "=1+1"}
    assert "a.csv,saw,0,4,'=1+1\n" in saved(labels, labelling, labelling.stretches)
    labelling.cells = {"File_more": "b.csv"}
    with pytest.raises(Unstorable, match="cannot be named"):
        saved(labels, labelling, labelling.stretches)


def test_a_link_and_the_files_permissions_stay(folder):
    (folder / "index.csv").symlink_to(folder / "real.csv")
    labels, labelling = opened(folder, TWO_FILES)
    labels.path.chmod(0o640)
    saved(labels, labelling, [new(1, 2, "sand")])
    assert "sand" in (folder / "real.csv").read_text()
    assert labels.path.stat().st_mode & 0o777 == 0o640


@given(
    separator=st.sampled_from(",;\t"),
    spans=st.lists(st.tuples(st.integers(0, 2_000_000), st.sampled_from(["saw", "a;b", 'c "d", e', "7"])), max_size=5),
)
def test_what_is_saved_is_what_another_reader_finds(tmp_path_factory, separator, spans):
    folder = tmp_path_factory.mktemp("index").resolve()
    (folder / "a.csv").touch(), (folder / "b.csv").touch()
    labels, labelling = opened(folder, TWO_FILES.replace(",", separator))
    wanted = sorted((start / 1000, (start + 125) / 1000, label) for start, label in spans)
    saved(labels, labelling, [new(*span) for span in wanted])
    found = Labels(labels.path, "activity").of(folder / "a.csv").stretches
    assert sorted((one.start_s, one.end_s, one.label) for one in found) == wanted
