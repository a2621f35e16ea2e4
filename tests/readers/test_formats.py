import sys
import tomllib
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import scipy.io

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers.read import FORMATS, read, read_all

TIMES = np.arange(200) / 500
FORCE = np.sin(40 * TIMES) * 1e-7


def described(recording):
    return [(c.name, c.unit, c.rate_hz, len(c.values)) for c in recording.channels]


def test_parquet_keeps_units_and_the_clock(tmp_path):
    pl.DataFrame({"Time": TIMES, "Fz [N]": FORCE, "other": TIMES}).write_parquet(path := tmp_path / "a [1].parquet")
    assert described(read(path, channels=["Fz"])) == [("Fz", "N", 500, 200)]


def test_each_sheet_is_a_recording_at_full_precision(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("About").write("A1", "Two trials")
        sheet = book.add_worksheet("001")
        sheet.write("B1", "Trial 1")
        sheet.write_row("B3", ["Time [s]", "Fz [N]"])
        sheet.write_column("B4", TIMES)
        sheet.write_column("C4", FORCE)
        sheet.write_row("E4", ["Gain", 4.5])
        sheet.write_row("B205", ["Mean", 0.5])
        sheet = book.add_worksheet("002")
        sheet.write_row("A1", ["When", "Fz"])
        dates = [datetime(2024, 5, 1, 12) + timedelta(milliseconds=100 * row) for row in range(50)]
        sheet.write_column("A2", dates, book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss.000"}))
        sheet.write_column("B2", [f"{row},5" for row in range(50)])
    first, second = read_all(path)
    assert described(first) + described(second) == [("Fz", "N", 500, 200), ("Fz", "", 10, 50)]
    np.testing.assert_allclose(first["Fz"].values, FORCE, rtol=1e-14)
    assert second["Fz"].values[3] == 3.5
    assert "line 205" in first.findings[0].message
    with pytest.raises(GrindsenseError, match=r"2 recordings.*--sheet"):
        read(path)
    with pytest.raises(GrindsenseError, match='Did you mean "002"'):
        read(path, Reading(sheet="02"))


def lvm(x_columns, names, rows, steps="0,002\t0,002", axis="Time"):
    start = (
        f"LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\t{x_columns}\n***End_of_Header***\t\n"
    )
    segment = (
        f"\t\nChannels\t2\t\t\nSamples\t3\t3\t\nY_Unit_Label\tN\tV\t\nX_Dimension\t{axis}\t{axis}\t\n"
        f"Delta_X\t{steps}\t\n***End_of_Header***\t\t\t\n{names}\tComment\n{rows}"
    )
    return start + segment, segment


def test_lvm_takes_units_and_rate_from_its_preamble_and_joins_chunks(write):
    text, segment = lvm("No", "X_Value\tFz\tU", "\t1,5\t2,5\n\t1,25\t2,75\n\t1,0\t2,0\n")
    recording = read(write(text + segment, "a.lvm"))
    assert described(recording) == [("Fz", "N", 500, 6), ("U", "V", 500, 6)]
    assert (recording["Fz"].values.tolist(), recording.findings) == ([1.5, 1.25, 1.0] * 2, ())


def test_lvm_channels_may_have_their_own_clocks(write):
    rows = "".join(f"0,{row}\t1,5\t0,0{row}\t2,5\n" for row in range(5))
    text, _ = lvm("Multi", "X_Value\tFz\tX_Value\tU", rows)
    assert [c.rate_hz for c in read(write(text, "a.lvm")).channels] == [10, 100]
    text, _ = lvm("No", "X_Value\tFz\tU", "\t1,5\t2,5\n" * 4, steps="0,002\t0,01")
    assert [c.rate_hz for c in read(write(text, "a.lvm")).channels] == [500, 100]


def test_headerless_lvm_starts_with_time_and_a_spectrum_is_refused(write):
    assert described(read(write("0.0\t1.5\n0.5\t2.5\n1.0\t3.5\n", "a.lvm"))) == [("column_2", "", 2, 3)]
    with pytest.raises(GrindsenseError, match="Frequency, not time"):
        read(write(lvm("No", "X_Value\tFz\tU", "\t1,5\t2,5\n" * 4, axis="Frequency")[0], "a.lvm"))


def test_tncscope_names_its_curves_in_the_preamble(write):
    curves = "%[CURVE1]\n%NAME=I ist/X\n%DIMENSION=A\n%COLUMN=2\n%[CURVE2]\n%NAME=v/X\n%DIMENSION=mm/min\n%COLUMN=1\n"
    rows = "".join(f" {row * 2000:e};  1.0e+000; {row:e}; \n" for row in range(9))
    recording = read(write(f"%TNCscopeNT data file\n{curves}%[DATA]\n{rows}", "a.sco"))
    assert described(recording) == [("v/X", "mm/min", 500, 9), ("I ist/X", "A", 500, 9)]


def test_mat_takes_a_time_vector_or_a_stated_rate(tmp_path):
    pytest.importorskip("pymatreader")
    scipy.io.savemat(path := tmp_path / "a.mat", {"t": TIMES, "AI": np.c_[FORCE, -FORCE], "gains": [1.0, 2.0]})
    assert described(read(path)) == [("AI_1", "", 500, 200), ("AI_2", "", 500, 200)]
    assert read(path, Reading(columns=("Fx", "Fy")))["Fy"].values.tolist() == (-FORCE).tolist()
    scipy.io.savemat(path, {"Fz": FORCE, "config": {"Fs": 250}})
    assert described(read(path)) == [("Fz", "", 250, 200)]


def test_mat_73_is_read(tmp_path):
    pytest.importorskip("pymatreader")
    with pytest.importorskip("h5py").File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, values in {"Fz": FORCE[None], "fs": [[500.0]]}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert described(read(path)) == [("Fz", "", 500, 200)]


def test_hdf5_groups_are_clocks_or_recordings(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("force/Fz", data=FORCE).attrs.update({"units": "N", "sample_rate": 2000})
        file["imu"] = np.rec.fromarrays([TIMES, FORCE], names="time,ax")
        file["notes/depth"] = FORCE[:100]
    assert described(read(path)) == [
        ("force/Fz", "N", 2000, 200),
        ("imu/ax", "", 500, 200),
        ("notes/depth", "", None, 100),
    ]
    with h5py.File(path, "w") as file:
        file.attrs["fs"] = 500
        file["run1/Fz"], file["run2/Fz"] = FORCE, FORCE[:150]
    assert len(read_all(path)) == 2
    assert described(read(path, Reading(sheet="run2"))) == [("Fz", "", 500, 150)]


def test_nesting_past_the_limit_is_refused(tmp_path):
    with pytest.importorskip("h5py").File(path := tmp_path / "a.h5", "w") as file:
        file["a/" * 20 + "Fz"] = FORCE
    with pytest.raises(GrindsenseError, match="nesting"):
        read(path)


def test_tdms_channels_keep_their_own_rates_and_starts(tmp_path):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as writer:
        fast = nptdms.ChannelObject("cut", "Fz", FORCE, {"wf_increment": 0.002, "unit_string": "N"})
        slow = nptdms.ChannelObject("cut", "T", FORCE[:20], {"wf_increment": 0.02, "wf_start_offset": 0.1})
        writer.write_segment([fast, slow, nptdms.ChannelObject("bare", "Fz", FORCE)])
    cut, bare = (read(path, Reading(sheet=group)) for group in ("cut", "bare"))
    assert described(cut) + described(bare) == [("Fz", "N", 500, 200), ("T", "", 50, 20), ("Fz", "", None, 200)]
    assert cut["T"].times[0] == pytest.approx(0.1)


def test_mdf_groups_are_one_recording(tmp_path):
    asammdf = pytest.importorskip("asammdf")
    with asammdf.MDF(version="4.10") as file:
        file.append([asammdf.Signal(FORCE, TIMES + 5, name="Fz", unit="N")])
        file.append([asammdf.Signal(FORCE[::10], TIMES[::10] + 6, name="n", unit="rpm")])
        path = file.save(tmp_path / "a.mf4")
    recording = read(path)
    assert described(recording) == [("Fz", "N", 500, 200), ("n", "rpm", 50, 20)]
    assert recording["n"].times[0] == pytest.approx(1)


def test_uff_gives_time_histories_and_refuses_spectra(tmp_path):
    pyuff = pytest.importorskip("pyuff")
    for name, kind in {"history.uff": 1, "spectrum.uff": 9}.items():
        nodes = {"rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1}
        axes = {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "ordinate_spec_data_type": 13}
        more = {"orddenom_spec_data_type": 0, "ordinate_axis_units_lab": "N", "binary": 0}
        function = pyuff.prepare_58(func_type=kind, id1="Fz", data=FORCE, x=TIMES, **nodes, **axes, **more)
        pyuff.UFF(str(tmp_path / name)).write_sets(function, mode="overwrite")
    assert described(read(tmp_path / "history.uff")) == [("Fz", "N", 500, 200)]
    with pytest.raises(GrindsenseError, match="spectra"):
        read(tmp_path / "spectrum.uff")


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_sound_is_scaled_to_full_scale(tmp_path, name):
    pytest.importorskip("soundfile").write(tmp_path / name, np.c_[TIMES, -TIMES], 8000)
    recording = read(tmp_path / name, channels=["channel_2"])
    assert described(recording) == [("channel_2", "", 8000, 200)]
    np.testing.assert_allclose(recording["channel_2"].values, -TIMES, atol=2**-15)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [*FORMATS, ".dwd", ".zip"])
def test_a_file_that_is_not_what_its_suffix_says_is_refused_plainly(write, suffix):
    with pytest.raises(GrindsenseError, match=f"a{suffix}"):
        read(write(b"\x07not a recording" * 30, f"a{suffix}"))


def test_a_missing_library_gives_the_install_command(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "nptdms", None)
    with pytest.raises(GrindsenseError, match=r"pip install .*formats"):
        read(write("", "a.tdms"))


def test_real_files_have_the_right_rate_length_and_first_value(shared):
    for name, want in tomllib.loads((shared / "files/expected.toml").read_text(encoding="utf-8")).items():
        if "refuse" not in want:
            flags = want.get("flags", [])
            reading = Reading(**{key[2:].replace("-", "_"): v for key, v in zip(flags[::2], flags[1::2], strict=True)})
            channels = [c for r in read_all(shared / "files" / name, reading) for c in r.channels]
            assert any(
                want.get("name", "") in c.name
                and len(c.values) == want["samples"]
                and c.rate_hz == pytest.approx(want.get("rate_hz", c.rate_hz), rel=0.015)
                and c.values[0] == pytest.approx(want.get("first", c.values[0]), rel=1e-5)
                for c in channels
            ), name


def test_a_registered_format_is_read_like_any_other(write, tmp_path, monkeypatch):
    def two_clocks(path):
        frame = pl.read_ipc(path)
        return [frame, {"time": TIMES[::4], "T [K]": FORCE[::4]}]

    monkeypatch.setitem(FORMATS, ".feather", None)
    grindsense.register_format("Feather", two_clocks)
    pl.DataFrame({"time": TIMES, "Fz [N]": FORCE, "other": TIMES}).write_ipc(path := tmp_path / "a.feather")
    assert described(read(path, channels=["Fz", "T"])) == [("Fz", "N", 500, 200), ("T", "K", 125, 50)]
    with pytest.raises(GrindsenseError, match=r"b\.feather is damaged"):
        read(write(path.read_bytes()[:99], "b.feather"))


def test_names_that_do_not_fit_a_sound_file_are_reported(tmp_path):
    pytest.importorskip("soundfile").write(tmp_path / "a.wav", np.c_[TIMES, -TIMES], 8000)
    assert [finding.kind for finding in read(tmp_path / "a.wav", Reading(columns=("mic",))).findings] == ["columns"]


@pytest.mark.parametrize(
    ("settings", "rate_hz"),
    [
        ({"fs": 1000, "rate": 5}, 1000),
        ({"rate": 5}, 5),
        ({"fs": 3000, "dt": 0.000333}, 3000),
        ({"fs": 9, "dt": 1}, None),
    ],
)
def test_settings_give_a_rate_only_if_they_agree(tmp_path, settings, rate_hz):
    pytest.importorskip("pymatreader")
    scipy.io.savemat(tmp_path / "a.mat", settings | {"Fz": FORCE})
    assert read(tmp_path / "a.mat")["Fz"].rate_hz == rate_hz


def test_arrays_that_are_no_signals_are_reported(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file.update(time=TIMES, Fz=FORCE, spectrum=FORCE * 1j, video=np.ones((200, 2, 2)))
    recording = read(tmp_path / "a.h5")
    assert recording.names == ["Fz"]
    assert "spectrum, video" in recording.findings[0].message


def test_hdf5_values_are_scaled_and_unsure_attributes_are_named(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        packed = file.create_dataset("Fz", data=np.array([2, 4, -99, 6], np.int16))
        packed.attrs.update({"scale_factor": 0.5, "add_offset": 10, "_FillValue": -99})
        file.create_dataset("ai", data=np.ones((4, 2))).attrs.update({"scale_factor": [2, 3], "gain": 5})
    recording = read(path)
    np.testing.assert_array_equal(recording["Fz"].values, [11, 12, np.nan, 13])
    assert (recording["ai_1"].values[0], recording["ai_2"].values[0]) == (2, 3)
    assert [f.message.partition(": ")[2] for f in recording.findings if f.kind == "scale"] == ["Fz, ai.", "ai/gain."]
