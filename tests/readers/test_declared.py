"""What a file declares is honoured, and what is left out is reported. All numbers are made up."""

import gzip
import json
import locale
import types
from contextlib import nullcontext

import numpy as np
import pytest
import scipy.io

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers.index import read_index
from grindsense.readers.text import blocks
from grindsense.readers.text.lines import LineParser

N = np.arange(200)
X = (2 + np.sin(N / 9)).round(3)


def seen(path, **reading):
    """Each channel's name, unit, rate and length, and all findings."""
    recordings = grindsense.inspect(path, **reading)["recordings"]
    channels = [(c["name"], c["unit"], c["rate_hz"], c["samples"]) for r in recordings for c in r["channels"]]
    return channels, " ".join(finding["message"] for r in recordings for finding in r["findings"])


def rows(form, count=200):
    return "".join(form.format(n=n, t=n / 100, x=X[n]) + "\n" for n in range(count))


def test_one_odd_cell_never_rescales_a_column(write):
    text = "time\tF\n" + rows("{t}\t{x:.3f}").replace("\t2.111", "\t2,5")
    with pytest.raises(GrindsenseError, match="beside 2,5 in line 3"):
        grindsense.read(write(text))
    assert grindsense.read(write(text + "2.0\t0.125\n"))["F"].values[[0, 1, -1]].tolist() == [2, 2.5, 0.125]
    with pytest.raises(GrindsenseError, match="thousands mark"):
        read_index(write("tool;wear\na;1.250\nb;1.375\nc;2,5\n"))
    assert read_index(write("tool;n\na;1.250\nb;950,5\nc;20,5\n")).numbers("n").tolist() == [1250, 950.5, 20.5]


def test_a_workbook_s_numbers_stay_and_its_percentages_read_as_shown(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("data")
        sheet.write_row("C2", ["F", "load", "share", "quoted"])
        sheet.write_column("C3", [1.231, "2,5", 1.457, 1.101])
        for column, form in {"D": "0.0%", "E": 9, "F": '0.0"%"'}.items():
            sheet.write_column(f"{column}3", [0.1, 0.57, 1, 0.9], book.add_format({"num_format": form}))
    shown, held = [10, 57, 100, 90], [0.1, 0.57, 1, 0.9]
    channels = [(c.unit, c.values.tolist()) for c in grindsense.read(path).channels]
    assert channels == [("", [1.231, 2.5, 1.457, 1.101]), ("%", shown), ("%", shown), ("", held)]
    assert read_index(path).numbers("load [%]").tolist() == shown


def test_mdf_codes_for_not_available_are_missing_and_states_are_kept(tmp_path):
    asammdf = pytest.importorskip("asammdf")
    codes, texts = np.where(N == 3, 255, N % 2).astype(np.uint8), {"val_0": 255, "text_0": "Not available"}
    conversions = {"F": {**texts, "default_addr": {"a": 0.5, "b": 1}}, "state": {**texts, "val_1": 1, "text_1": "on"}}
    with asammdf.MDF(version="4.10") as file:
        signals = [asammdf.Signal(codes, N * 0.5, name=name, conversion=rule) for name, rule in conversions.items()]
        file.append([*signals, asammdf.Signal(np.full(200, b"note"), N * 0.5, name="text", encoding="utf-8")])
        file.groups[0].channels[0].unit = "ms"
        path = file.save(tmp_path / "a.mf4")
    data = path.read_bytes()
    for content in (data, b"UnFinMF " + data[8:60] + b"\x01" + data[61:]):
        path.write_bytes(content)
        recording = grindsense.read(path)
        np.testing.assert_array_equal(
            [c.values[:4] for c in recording.channels], [[1, 1.5, 1, np.nan], [0, 1, 0, np.nan]]
        )
        assert (recording["F"].rate_hz, "skipped: text" in seen(path)[1], path.read_bytes()) == (2000, True, content)


def test_hdf5_fill_values_units_steps_and_links(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("F", data=np.where(N == 5, -999.9, X), dtype="f4").attrs["missing_value"] = -999.9
        file.create_dataset("unwritten", (200,), "u2", fillvalue=65535)[:150] = N[:150]
        file.create_dataset("both", data=np.c_[X, -X]).attrs.update({"columns": ["a", "b"], "units": ["kN", "V"]})
        file.create_dataset("dt", data=0.5).attrs["units"] = "ms"
        file.attrs["fs_unwritten_kHz"] = 8
        file["far"] = h5py.ExternalLink("other.h5", "/F")
    channels, said = seen(path)
    assert channels == [
        ("F", "", 2000, 200),
        ("a", "kN", 2000, 200),
        ("b", "V", 2000, 200),
        ("unwritten", "", 8000, 200),
    ]
    assert all(part in said for part in ('"F" is missing 1 ', '"unwritten" is missing 50 ', "skipped: /far"))


@pytest.mark.parametrize(
    "clocks",
    [
        {"time_force": N / 1000, "time_acc": N / 10_000},
        {"accTime": N / 10_000, "time": N / 1000},
        {"t_force": N / 1000, "t_acc": N / 10_000},
        {"fs_force": 1000, "fs_acc": 10_000},
        {"Fs": 1000, "acc_dt_ms": 0.1},
    ],
)
@pytest.mark.parametrize("suffix", ["mat", "npz"])
def test_each_array_gets_the_clock_that_is_named_for_it(tmp_path, clocks, suffix):
    path, arrays = tmp_path / f"a.{suffix}", {"force": X, "accX": -X, **clocks}
    scipy.io.savemat(path, arrays) if suffix == "mat" else np.savez(path, **arrays)
    assert sorted(seen(path)[0]) == [("accX", "", 10_000, 200), ("force", "", 1000, 200)]


def test_a_second_clock_that_names_no_channel_is_reported():
    assert '"time2" runs at another rate' in seen({"time": N / 1000, "time2": N / 100, "x": X})[1]
    channels, _ = seen({"Time": N / 1000, "a": X, "Time 1": N / 100, "b": -X})
    assert [channel[2] for channel in channels] == [1000, 100]


def test_a_rate_that_names_no_array_is_reported(tmp_path):
    np.savez(path := tmp_path / "a.npz", fs=100, fs_imu=50, x=X)
    assert "skipped: fs_imu" in seen(path)[1]


def test_a_sheet_has_no_comments(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["% run", *(f"#{n}" for n in N)])
        sheet.write_column("B1", ["F", *X])
    assert grindsense.read(path)["F"].values.tolist() == X.tolist()


@pytest.mark.parametrize("first", [0, 45_352.5, 739_373.5])
def test_days_are_given_and_never_guessed(first):
    data = {"time": first + N / 100 / 86_400, "x": X}
    channels, said = seen(data)
    assert (channels[0][2], "--time-unit" in said, seen(data, time_unit="d")[0][0][2]) == (None, True, 100)


def test_matlab_objects_are_no_signals_and_v73_has_one_order(tmp_path):
    handle = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
    scipy.io.savemat(path := tmp_path / "a.mat", {"current": handle})
    with pytest.raises(GrindsenseError, match=r"timeseries.*\(current\)"):
        grindsense.read(path)
    with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
        for name, values in {**dict.fromkeys("dbfeca", X[None]), "current": handle, "#subsystem#/x": X}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    channels, said = seen(path)
    assert ([channel[0] for channel in channels], "skipped: current" in said) == (list("abcdef"), True)


def segment(names, units, steps, body, more=""):
    return (
        f"\t\nChannels\t2\t\nY_Unit_Label\t{units}\t\n{more}Delta_X\t{steps}\t\n***End_of_Header***\t\n"
        f"X_Value\t{names}\tComment\n{body}"
    )


LVM = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n"


@pytest.mark.parametrize("block_bytes", [1 << 20, 1510, 2870])
def test_an_lvm_segment_that_declares_something_else_is_another_recording(write, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    body = rows("\t{x:.4f}\t{x:.4f}", 100)
    parts = [("N\tV", "0.01\t0.01"), ("N\tV", "0.01\t0.01"), ("kN\tV", "0.01\t0.01"), ("kN\tV", "0.001\t0.001")]
    channels, said = seen(write(LVM + "".join(segment("F\tU", *part, body) for part in parts), "a.lvm"))
    assert channels[::2] == [("F", "N", 100, 200), ("F", "kN", 100, 100), ("F", "kN", 1000, 100)]
    assert "F [kN]" in said


def test_lvm_steps_have_units_and_the_times_are_the_longest_channel_s(write):
    body = "".join(f"{n * 0.5}\t{n if n < 20 else ''}\t{X[n]}\n" for n in N)
    path = write(LVM + segment("T\tF", "K\tN", "5\t0.5", body, "X_Unit_Label\tms\tms\t\n"), "a.lvm")
    assert seen(path)[0] == [("F", "N", 2000, 200), ("T", "K", 200, 20)]
    assert seen(path, rate=50)[0][0][2] == 50


@pytest.fixture
def tdms(tmp_path):
    nptdms = pytest.importorskip("nptdms")

    def written(*segments):
        with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as writer:
            for channels in segments:
                writer.write_segment([nptdms.ChannelObject("g", name, X, stated) for name, stated in channels.items()])
        return path

    return written


def test_tdms_steps_have_units_and_an_unset_start_is_no_offset(tdms):
    step, noon = {"wf_increment": 0.5, "wf_xunit_string": "ms"}, np.datetime64("2024-05-01T12:00:00", "us")
    starts = {"a": noon, "b": noon + np.timedelta64(20, "ms"), "c": np.datetime64("1904-01-01", "us")}
    channels = {name: {**step, "wf_start_time": start} for name, start in starts.items()}
    recording = grindsense.read(tdms({**channels, "d": {**step, "wf_start_offset": 30.0}}))
    assert [channel.rate_hz for channel in recording.channels] == [2000] * 4
    assert [recording[name].times[0] for name in "abcd"] == pytest.approx([0, 0.02, 0, 0.03], abs=2e-6)


def test_tdms_raw_counts_cut_files_and_appended_runs_are_told(tdms):
    plain = {"wf_increment": 0.001, "unit_string": "N"}
    channels, said = seen(tdms({"F": {**plain, "NI_Scaling_Status": "unscaled", "NI_Scale[0]_Scale_Type": "Map"}}))
    assert (channels[0][1], "raw counts" in said) == ("raw", True)
    path = tdms(*[{"F": plain, "G": {"wf_increment": 0.01}}] * 2)
    assert "cut off" not in seen(path)[1]
    path.write_bytes(path.read_bytes()[:-83])
    assert "cut off" in seen(path)[1]
    for change, what in (({"wf_increment": 0.0001}, "rate"), ({"unit_string": "kN"}, "unit")):
        with pytest.raises(GrindsenseError, match=f"the {what} of /'g'/'F' changes"):
            grindsense.read(tdms({"F": plain}, {"F": plain | change}))


@pytest.mark.parametrize("form", ["WAV", "RF64"])
def test_a_sound_file_that_is_shorter_than_it_states_is_reported(tmp_path, form):
    pytest.importorskip("soundfile").write(path := tmp_path / "a.wav", X / 4, 8000, format=form)
    path.write_bytes(path.read_bytes()[:-100])
    assert "150 of 200 samples" in seen(path)[1]


@pytest.mark.parametrize(
    ("count", "end", "samples", "says"),
    [(10, "", 10, "padding"), (15, "", 12, "12 of 15"), (12, "    -1\n    58\n", 12, "cut off")],
)
def test_uff_is_held_to_its_stated_count(write, count, end, samples, says):
    pytest.importorskip("pyuff")
    axes = "".join(
        f"{kind:10}    0    0    0 {'NONE':20} {unit:20}\n" for kind, unit in ((17, "s"), (13, "N"), (0, ""), (0, ""))
    )
    text = (
        "    -1\n    58\nFz\n"
        + "NONE\n" * 4
        + f"{1:5}{1:10}{0:5}{0:10} {'NONE':10}{1:10}{1:4} {'NONE':10}{0:10}{0:4}\n"
        f"{2:10}{count:10}{1:10}{0:13.5E}{0.001:13.5E}{0:13.5E}\n{axes}"
        + (f"{1.5:13.5E}" * 6 + "\n") * 2
        + f"    -1\n{end}"
    )
    channels, said = seen(write(text, "a.uff"))
    assert (channels, says in said) == ([("Fz", "N", 1000, samples)], True)


SETTINGS = ["Record Length,200,", "Sample Interval,0.01,", ",,", "Source,CH2,", "Vertical Units,A,", *[",,"] * 195]
TWINCAT = "Name;job\n\nName;F;Name;n\nSampleTime[ms];10;SampleTime[ms];20\nUnit;N (Force);Unit;(None)\n\n"
LAYOUTS = {
    "units in brackets": ("Stamp_Timestamp,F,A,B\nms,m/(s^2),flux,flux\n" + rows("{n}0,{x},1,2"), "F", "m/(s^2)"),
    "rigol": ("X,CH1,Start,Increment,\nSequence,Volt,-1.0e+00,1.0e-02\n" + rows("{n},{x},"), "CH1", "Volt"),
    "tektronix": ("".join(f"{side},{n / 100:9.3f},{X[n]},\n" for n, side in enumerate(SETTINGS)), "CH2", "A"),
    "twincat": (
        TWINCAT + "".join(f"{10 * n};{X[n]}" + f";{20 * n};{n}" * int(n < 100) + "\n" for n in N) + "\nEOF",
        "F",
        "N",
    ),
    "a semicolon ends each row": ("time,F;\r\n" + rows("{t},{x};\r"), "F", ""),
    "no last separator": (("time\tF\t\n" + rows("{t}\t{x:.3f}\t")).rstrip(), "F", ""),
    "stray zeros": ("\0time,F\n" + rows("{t},{x}").replace("\n0.5", "\n\x000.5"), "F", ""),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_the_header_is_found_and_no_row_is_lost(write, case):
    text, name, unit = LAYOUTS[case]
    recording = grindsense.read(write(text))
    channel = recording.channels[0]
    assert (channel.name, channel.unit, channel.rate_hz, recording.findings) == (name, unit, 100, ())
    np.testing.assert_array_equal(channel.values, X)


@pytest.mark.parametrize("case", ["a semicolon ends each row", "stray zeros"])
def test_a_stream_takes_the_same_rows(case):
    np.testing.assert_array_equal(LineParser(Reading()).feed(LAYOUTS[case][0].encode())[1], [X])


def test_lines_of_stamps_and_rows_beside_unknown_settings_are_reported(write):
    assert "left out" in seen(write(("2024-03-05 09:00:00\n" + rows("{x} {x} {x}")) * 2), rate=10)[1]
    assert "left out" in seen(write("Gain,high,0.5,1\nMode,fast,0.5,1\n" + rows(",,{t},{x}")), rate=10)[1]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.raw", b"|CF,2,1,1;|CK,1,3,1,1;" + b"1,2,3\n" * 9, "imc"),
        ("a.txt", np.random.default_rng(0).bytes(3000) + b"\n1,2\n3,4\n", "binary"),
        ("a.txt", b'{"a":[1,2,3],"b":[4,5,6]}', "holds JSON"),
        ("a.log", b"[[1,2],\n[3,4],\n[5,6]]", "holds JSON"),
        ("a.csv", b"<?xml version='1.0'?>\n1,2\n3,4\n", "holds XML"),
        ("a.json", b'{"gain": 4, "limits": [1, 2]}', "no table"),
        ("a.xml", b"<a><b>1,2</b></a>", "no SINUMERIK trace"),
    ],
)
def test_what_is_no_table_is_refused_by_name(write, name, content, says):
    with pytest.raises(GrindsenseError, match=says):
        grindsense.read(write(content, name))


def test_numpy_arrays_are_read_and_pickles_are_not(tmp_path):
    path = tmp_path / "a.npy"
    for array in (np.c_[N / 100, X], np.array([N / 100, X]), np.rec.fromarrays([N / 100, X], names="time,F")):
        np.save(path, array)
        assert seen(path, columns="time,F")[0] == [("F", "", 100, 200)]
    np.save(path, X)
    assert seen(path, rate=5)[0] == [("column_1", "", 5, 200)]
    np.save(path, np.array([{}, {}]))
    with pytest.raises(GrindsenseError, match="Object arrays"):
        grindsense.read(path)


def test_json_lines_records_and_edge_impulse(write):
    records = [{"time": n / 100, "acc": {"x": X[n] if n else 2}} for n in N.tolist()]
    lines = "".join(f"{json.dumps(record)}\n" for record in records)
    payload = {"interval_ms": 10, "sensors": [{"name": "acc_x", "units": "N/A"}], "values": X[:, None].tolist()}
    files = {"a.jsonl": lines + '{"time": 2', "b.json.gz": gzip.compress(lines.encode())}
    files |= {"c.json": json.dumps(records, indent=1), "d.json": json.dumps({"payload": payload})}
    for name, content in files.items():
        channels, said = seen(path := write(content, name))
        assert (channels, "line 201" in said) == ([("acc_x", "", 100, 200)], name == "a.jsonl")
        np.testing.assert_array_equal(grindsense.read(path)["acc_x"].values, X)


def test_a_sinumerik_trace_holds_each_value_until_it_changes(write):
    text = """<traceSession><traceData><dataFrame><frameHeader dropOuts="1" stopInc="0.012"/>
    <dataSignal id="f1" interval="0.002" description="I" name="a"/><dataSignal id="f2" interval="0.004" name="n"/>
    <rec time="0" f1="1" f2="7"/><rec time="0.002" f1="2"/><rec time="0.008" f1="3" f2="8"/>
    </dataFrame></traceData></traceSession>"""
    recording = grindsense.read(write(text, "a.xml"))
    channels = [(c.name, c.rate_hz, c.values.tolist()) for c in recording.channels]
    assert channels == [("I", 500, [1, 2, 2, 2, 3, 3, 3]), ("n", 250, [7, 7, 8, 8])]
    assert "1 dropout" in recording.findings[0].message


def test_dewesoft_channels_keep_their_clocks(write, monkeypatch):
    """No free program writes these files, so the library's file is stood in for."""
    library = pytest.importorskip("dwdatareader")

    def channel(step_s, kind=library.DWDataType.dtSingle):
        stated = {"unit": "N", "data_type": kind, "array_size": 1, "number_of_samples": 200}
        return types.SimpleNamespace(**stated, scaled=lambda: (N * step_s, X))

    channels = {"F": channel(0.001), "G": channel(0.01), "note": channel(1, library.DWDataType.dtText)}
    monkeypatch.setattr(library, "DWFile", lambda path: nullcontext(channels))
    found, said = seen(write("", "a.dxd"))
    assert (found, "skipped: note" in said) == ([("F", "N", 1000, 200), ("G", "N", 100, 200)], True)


def test_opening_a_dewesoft_file_leaves_the_locale_as_it_was(write):
    pytest.importorskip("dwdatareader")
    before = locale.setlocale(locale.LC_ALL)
    with pytest.raises(GrindsenseError, match=r"a\.dxd"):
        seen(write("damaged", "a.dxd"))
    assert locale.setlocale(locale.LC_ALL) == before


def test_an_index_reads_guarded_labels_back_and_understands_a_second_file_column(write):
    write("", "a.csv"), write("", "a.tdms")
    index = read_index(write("File,File Dynamometer,File size,tilt\na.csv,a.tdms,3.5 MB,'-45deg\n", "index.csv"))
    assert (index.file_columns, index.labels("tilt")) == (["file", "file_dynamometer"], ["-45deg"])
    with pytest.raises(GrindsenseError, match='"File Dynamometer" seems to list'):
        read_index(write("File Dynamometer,tilt\na.csv,1\n", "index.csv"))
