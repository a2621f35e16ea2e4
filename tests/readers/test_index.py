import numpy as np
import pandas as pd
import polars as pl
import pytest

from grindsense.core.errors import GrindsenseError
from grindsense.readers.index import files, is_index, read_index

PLAIN = (
    "file,tool,wear,dressed,state\na.csv,007,0.25,true,worn out\nruns/b c.csv,012,,,new\na.csv,007,1200.5,no,worn out\n"
)
SAME_INDEX = {
    "plain": PLAIN,
    "german excel": PLAIN.replace(",", ";")
    .replace("0.25", "0,25")
    .replace("1200.5", "1.200,5")
    .replace("true", "WAHR"),
    "utf-16 tabs": PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "title and blank rows": "Study 4,,,,\nFile,study.xlsx,,,\n\n"
    + PLAIN.replace("\n", "\n,,,,\n", 2)
    + "Total,,1200.75,,\n",
    "capitals and spaces": PLAIN.replace("file", " File ").replace("dressed", "DRESSED").replace(",", ", "),
    "other spelling of a label": PLAIN.replace("no,worn out", "no,Worn  Out "),
    "windows path": PLAIN.replace("runs/b c", "Runs\\B c"),
    "another machine's path": PLAIN.replace("runs/", "D:\\data\\runs\\"),
    "empty last column": PLAIN.replace("\n", ",\n"),
}


@pytest.fixture(autouse=True)
def recordings(write):
    write("", "a.csv")
    write("", "runs/b c.csv")


def check(index, folder):
    assert index.table.columns == ["file", "tool", "wear", "dressed", "state"]
    assert index.path(1, "file").samefile(folder / "runs/b c.csv")
    assert index.labels("Tool") == ["007", "012", "007"]
    np.testing.assert_array_equal(index.numbers("wear"), [0.25, np.nan, 1200.5])
    assert index.flags("dressed").tolist() == [True, False, False]
    assert index.labels("state") == ["worn out", "new", "worn out"]


@pytest.mark.parametrize("form", SAME_INDEX)
def test_every_way_of_saving_an_index_reads_the_same(write, tmp_path, form):
    check(read_index(write(SAME_INDEX[form], "index.csv")), tmp_path)


def test_workbooks_parquet_and_frames_are_indexes(write, tmp_path, monkeypatch):
    table = read_index(write(PLAIN, "index.csv")).table
    rows = [table.columns, ["a.csv", "007", 0.25, True, "worn out"], *table.rows()[1:]]
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "index.xlsx") as book:
        book.add_worksheet("About").write("A1", "Study 4")
        sheet = book.add_worksheet("Runs")
        for number, row in enumerate(rows):
            sheet.write_row(number + 2, 1, row)
    table.write_parquet(tmp_path / "index.parquet")
    monkeypatch.chdir(tmp_path)
    for source in (
        tmp_path / "index.xlsx",
        tmp_path / "index.parquet",
        table,
        pd.DataFrame(table.to_dict(as_series=False)),
    ):
        check(read_index(source), tmp_path)
    assert read_index(tmp_path / "index.xlsx").line(0) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_labels_keep_their_accents(write, encoding):
    assert read_index(write("file,who\na.csv,Jörg\n".encode(encoding), "index.csv")).labels("who") == ["Jörg"]


def test_all_missing_files_are_listed_at_once(write):
    with pytest.raises(GrindsenseError) as raised:
        read_index(write("file,reference\nA1.csv,a.csv\n\na.csv,gone.tdms\n,a.csv\n", "index.csv"))
    assert [line.strip() for line in str(raised.value).splitlines()[1:]] == [
        'line 2: A1.csv is missing. Did you mean "a.csv"?',
        "line 5: no file is named.",
        "line 4: gone.tdms is missing.",
    ]


def test_further_file_columns_may_be_empty(write):
    index = read_index(write("File_IMU,file,File size\n,a.csv,3\n", "index.csv"))
    assert (index.file_columns, index.path(0, "file_imu"), index.path(0, "reference")) == (
        ["file", "file_imu"],
        None,
        None,
    )


def test_a_bad_cell_or_column_is_named(write):
    index = read_index(write("Study\n\nfile;wear;dressed\na.csv;0,5;x\na.csv;chipped;maybe\na.csv;1;\n", "index.csv"))
    with pytest.raises(GrindsenseError, match='line 5: "chipped" in column "wear"'):
        index.numbers("wear")
    with pytest.raises(GrindsenseError, match='line 5: "maybe"'):
        index.flags("dressed")
    with pytest.raises(GrindsenseError, match='Did you mean "wear"'):
        index.column("waer")


def test_a_feature_table_has_no_files_and_may_start_with_unnamed_row_numbers(write):
    index = read_index(write(",rms,tool\n0,0.5,1.0\n1,NA,1\n2,1e-3,2.5\n", "table.csv"))
    assert index.is_table
    assert index.table.schema == {"column_1": pl.Int64, "rms": pl.Float64, "tool": pl.Float64}
    assert index.labels("tool") == ["1", "1", "2.5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,wear\na.csv,0,5\n", "line 2 has 3 cells under 2 names"),
        ("file,wear,wear\na.csv,1,2\n", 'two columns named "wear"'),
        ("filename,wear\na.csv,1\n", 'Name it "file"'),
        ("file,wear\n", "no rows"),
        ("", "no row of column names"),
    ],
)
def test_a_refusal_names_its_cause(write, text, cause):
    with pytest.raises(GrindsenseError, match=cause):
        read_index(write(text, "index.csv"))


def test_a_label_may_be_the_word_file(write):
    index = read_index(write("file,tool\na.csv,saw\na.csv,file\na.csv,saw\n", "index.csv"))
    assert index.labels("tool") == ["saw", "file", "saw"]
    assert read_index(write("rms,tool\n1,saw\n2,file\n3,saw\n", "table.csv")).labels("tool") == index.labels("tool")


def test_a_first_row_with_no_value_is_no_row_of_units(write):
    assert read_index(write("file,wear\na.csv,-\na.csv,0.2\n", "index.csv")).lines == (2, 3)
    assert read_index(write("file,wear\n,mm\na.csv,0.2\n", "index.csv")).lines == (3,)


def test_an_open_quote_swallows_no_rows(write):
    with pytest.raises(GrindsenseError, match=r"line 2 .* quote"):
        read_index(write('file,note\na.csv,"hot\na.csv,cold\n', "index.csv"))
    assert read_index(write('file,note\na.csv,"hot\nand loud"\na.csv,cold\n', "index.csv")).lines == (2, 4)


def test_an_id_that_looks_like_a_power_of_ten_stays_text(write):
    assert read_index(write("file,tool\na.csv,1E5\na.csv,10E4\n", "index.csv")).labels("tool") == ["1E5", "10E4"]


def test_a_folder_is_listed_once_however_many_paths_come_from_another_machine(write, monkeypatch):
    rows = "".join(f"D:\\data\\runs\\{write('', f'runs/{number}.csv').name}\n" for number in range(20))
    listed, neighbours = [], files.neighbours
    monkeypatch.setattr(files, "neighbours", lambda path: listed.append(path) or neighbours(path))
    assert read_index(write("file\n" + rows, "index.csv")).table["file"][7] == "runs/7.csv"
    assert len(listed) == len(set(listed))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, True) for text in SAME_INDEX.values()),
        ("file,wear\n# first day\na.csv,1\n", True),
        ("file,wear\n,mm\na.csv,1\n", True),
        ("file,wear\nLOG.001,1\n", True),
        ("File,run.csv\ntime,a\n0.1,2\n0.2,3\n", False),
        ("file,a\n0.5,2\n1.5,3\n", False),
    ],
)
def test_an_index_is_told_from_a_recording(write, text, expected):
    assert is_index(write(text)) is expected


@pytest.mark.parametrize("marks", [",.", ";,"])
def test_ids_that_are_one_number_stay_apart_as_labels(write, marks):
    text = "tool,feed,wheel,part\n1.1,0.5,007,1.1\n1.10,0.50,7,1.10\n1.2,0.25,7,spare\n1.2,1,7,2\n"
    index = read_index(write(text.translate(str.maketrans(",.", marks)), "index.csv"))
    assert index.labels("tool") == ["1.1", "1.10", "1.2", "1.2"]
    assert index.labels("wheel")[:2] == ["007", "7"]
    assert index.labels("part") == ["1.1", "1.10", "spare", "2"]
    assert index.table["feed"].to_list() == [0.5, 0.5, 0.25, 1]


def test_a_row_of_units_joins_the_headings_but_for_the_fixed_names(write):
    text = "File,VB,feed,Start_s,dressed,tool\n-,mm,[mm/min],s,-,\na.csv,0.2,5,1,x,A\n"
    index = read_index(write(text, "index.csv"))
    assert index.table.columns == ["file", "VB [mm]", "feed [mm/min]", "start_s", "dressed", "tool"]
    assert index.numbers("VB").tolist() == [0.2]
    with pytest.raises(GrindsenseError, match="is in ms"):
        read_index(write(text.replace(",s,", ",ms,"), "index.csv"))
