import bz2
import gzip
import lzma
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.readers import limits
from grindsense.readers.naming import split_unit
from grindsense.readers.read import channel_names, read, read_all
from grindsense.readers.text import blocks, body

FX = [1234.5, 1.5, -1.75, 2500.25, 2.5, 3.5]
FY = [-2.25, 2.5, 3.5, 4.5, -4.5, 4.25]
HEAD = "Time [s],Fx [N],Fy [N]\n"
ROWS = "".join(f"{row / 100:.3f},{x},{y}\n" for row, (x, y) in enumerate(zip(FX, FY, strict=True)))
PLAIN = HEAD + ROWS
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def quoted(text, separator=","):
    return "".join(",".join(f'"{cell}"' for cell in line.split(separator)) + "\n" for line in text.splitlines())


def said(recording):
    return " ".join(finding.message for finding in recording.findings)


SAME_TABLE = {
    "plain": PLAIN,
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "doubled carriage returns": PLAIN.replace("\n", "\r\r\n"),
    "old mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "blank rows": HEAD + "\n" + ROWS.replace("\n", "\n \n", 2) + ",,\n\n",
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "blanks": PLAIN.replace(",", " "),
    "aligned": "  " + PLAIN.replace(",", "    ").replace("\n", "\n  "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": quoted(GERMAN, ";"),
    "thousands points": GERMAN.replace("1234", "1.234").replace("2500", "2.500"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": PLAIN.replace("1234.5", '"1,234.5"'),
    "all quoted": quoted(PLAIN),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator on rows": HEAD + ROWS.replace("\n", ",\n"),
    "typographic minus": PLAIN.replace("-", "−"),
    "title": "Trial 7, second try\n\n" + PLAIN,
    "padded title": "Trial 7,,\nGain,4,\n,,\n" + PLAIN,
    "separator line": "sep=;\n" + GERMAN,
    "commented header": "% made by a logger, v2\n%gain=4\n%" + HEAD + ROWS.replace("\n", "\n# mark\n", 1),
    "units row": "Time,Fx,Fy\ns,N,N\n" + ROWS,
    "bracketed units row": "Time,Fx,Fy\n[s],[N],[N]\n" + ROWS,
    "units and types": "Time,Fx,Fy\ns,N,N\nDouble,Float,Float\n" + ROWS,
    "announced names": ";Gain, low\n;Headers, " + PLAIN,
    "group row": "Clock,Forces,Forces\n" + PLAIN,
    "german names": "Zeit in s,Fx / N,Fy (N)\n" + ROWS,
    "units in cells": "Time,Fx,Fy\n" + "".join("{} s,{} N,{} N\n".format(*row.split(",")) for row in ROWS.split()),
    "labelled values": "".join("Time[s]:{} Fx[N]: {},Fy[N]={}\r\n".format(*row.split(",")) for row in ROWS.split()),
    "utf-8 mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "latin-1": ("Prüfer: Jörg\n" + PLAIN).encode("latin-1"),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(GERMAN.encode()),
    "xz": lzma.compress(PLAIN.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_way_of_saving_a_table_reads_the_same(write, form):
    recording = read(write(SAME_TABLE[form]))
    assert [(c.name, c.unit, c.rate_hz, c.stamps, c.values.tolist()) for c in recording.channels] == [
        ("Fx", "N", 100, None, FX),
        ("Fy", "N", 100, None, FY),
    ]
    assert recording.findings == ()


@given(
    values=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=3, max_size=40),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", "|,"]),
    messy=st.booleans(),
)
def test_any_numbers_come_back_exactly(tmp_path_factory, values, dialect, messy):
    separator, decimal = dialect
    rows = [separator.join(map(repr, (row / 8, *pair))).replace(".", decimal) for row, pair in enumerate(values)]
    path = tmp_path_factory.mktemp("numbers") / "log.txt"
    path.write_text("\n".join([separator.join(["time", "a", "b"]), *rows[:2], *["# mark"] * messy, *rows[2:], ""]))
    recording = read(path)
    assert list(zip(recording["a"].values, recording["b"].values, strict=True)) == values
    assert recording["a"].rate_hz == 8


@given(edits=st.lists(st.tuples(st.integers(0, 120), st.integers(0, 9), st.binary(max_size=6)), max_size=6))
@pytest.mark.parametrize("text", [PLAIN, GERMAN, ROWS])
def test_damaged_text_gives_a_recording_or_a_plain_error(tmp_path_factory, text, edits):
    data = bytearray(text.encode())
    for place, length, new in edits:
        data[place : place + length] = new
    path = tmp_path_factory.mktemp("damaged") / "log.csv"
    path.write_bytes(data)
    try:
        recordings, message = read_all(path), str(path)
    except GrindsenseError as error:
        recordings, message = [], str(error)
    assert str(path) in message
    for channel in (channel for recording in recordings for channel in recording.channels):
        assert channel.stamps is None or (
            len(channel.stamps) == len(channel.values) and min(np.diff(channel.stamps)) >= 0
        )


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Measured Current [Amps]", ("Measured Current", "Amps")),
        ("Acceleration x (m/s^2)", ("Acceleration x", "m/s^2")),
        ("Force(kN)", ("Force", "kN")),
        ("Drehzahl in 1/min", ("Drehzahl", "1/min")),
        ("Response (Trigger)", ("Response (Trigger)", "")),
        ("acc[0]", ("acc[0]", "")),
        ("/Nck/current [u1; 2]", ("/Nck/current [u1; 2]", "")),
    ],
)
def test_units_are_split_from_names_and_nothing_else_is(label, expected):
    assert split_unit(label) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_units_keep_their_symbols(write, encoding):
    recording = read(write(("Time [s],Weg [µm],Wärme [°C]\n" + ROWS).encode(encoding)))
    assert [(c.name, c.unit) for c in recording.channels] == [("Weg", "µm"), ("Wärme", "°C")]


def test_only_the_channels_asked_for_are_loaded(write):
    path = write(PLAIN)
    assert read(path, channels=["fy", "absent"]).names == ["Fy"]
    assert read(path, channels=["F*"]).names == channel_names(path) == ["Fx", "Fy"]
    assert read(path, channels=["absent"]).names == []


def test_empty_cells_are_nan_and_text_is_reported(write):
    recording = read(write("time,a,note\n0.0,1,up\n0.1,NA,up\n0.2,,down\n0.3,4x2,up\n0.4,5,up\n0.5,6,up\n"))
    np.testing.assert_array_equal(recording["a"].values, [1, np.nan, np.nan, np.nan, 5, 6])
    assert [finding.kind for finding in recording.findings] == ["unreadable", "text"]
    assert 'line 5: "4x2"' in said(recording)


def test_columns_name_a_headerless_file_and_leave_a_header_alone(write):
    reading = Reading(columns=("time", "a [kN]", "b"))
    assert [(c.name, c.unit, c.rate_hz) for c in read(write(ROWS), reading).channels] == [
        ("a", "kN", 100),
        ("b", "", 100),
    ]
    assert read(write(PLAIN), reading).names == ["Fx", "Fy"]
    assert read(write(ROWS), Reading(time="column_1"))["column_2"].rate_hz == 100
    with pytest.raises(GrindsenseError, match="3 columns and no header, but 2 names"):
        read(write(ROWS), Reading(columns=("a", "b")))


def test_the_numbers_that_pandas_writes_as_names_are_no_sample(write):
    assert read(write("0,1,2\n" + ROWS))["1"].values.tolist() == FX


@pytest.mark.parametrize("channels", [None, ["Fx"]])
@pytest.mark.parametrize("torn", ["0.025,7", "0.025,70.026,8,9", "battery low"])
def test_a_torn_line_is_left_out_and_reported(write, torn, channels):
    recording = read(write(PLAIN.replace("0.030", f"{torn}\n0.030")), channels=channels)
    assert recording["Fx"].values.tolist() == FX
    assert "line 5" in said(recording)


def test_a_last_number_that_is_cut_short_is_left_out(write):
    recording = read(write(("time,a\n" + "".join(f"{row / 10},12.345\n" for row in range(20)))[:-3]))
    assert recording["a"].values.tolist() == [12.345] * 19
    assert "line 21" in said(recording)


@pytest.mark.parametrize("block_bytes", [60, 1 << 20])
def test_a_reboot_starts_a_new_recording_wherever_the_blocks_end(write, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    path = write(PLAIN + "0.060,1" + PLAIN + PLAIN)
    for reading in (Reading(), Reading(rate=5)):
        assert [recording["Fx"].values.tolist() for recording in read_all(path, reading)] == [FX] * 3
    with pytest.raises(GrindsenseError, match="holds 3 recordings"):
        read(path)


@pytest.mark.parametrize("other", ["\nLow,Mean,High\n7.5,8.5,9.5\n", "Peak,Mean\n7.5,8.5\n"])
def test_a_second_table_is_left_out_and_reported(write, other):
    recording = read(write(PLAIN + other))
    assert recording["Fx"].values.tolist() == FX
    assert "another table" in said(recording)


@pytest.mark.parametrize("absent", [",", ""])
def test_a_column_that_fills_every_fourth_row_has_its_own_rate(write, absent):
    rows = (f"{row / 400},{row}" + (absent if (row - 1) % 4 else f",{row}") + "\n" for row in range(400))
    recording = read(write("time,fast,slow\n" + "".join(rows)))
    assert (recording["fast"].rate_hz, recording["slow"].rate_hz) == (400, 100)
    np.testing.assert_allclose(recording["slow"].times, recording["slow"].values / 400)


def test_a_rate_in_the_preamble_is_used_where_there_is_no_time_column(write):
    assert read(write("Sampling rate [kHz]:;2,5\nCycles:;1\nFx;Fy\nN;N\n1,5;2\n2,5;3\n3,5;4\n"))["Fx"].rate_hz == 2500


def test_one_named_column_may_have_decimal_commas(write):
    assert read(write("Kraft [N]\n1,5\n2,25\n-3,5\n"))["Kraft"].values.tolist() == [1.5, 2.25, -3.5]


def test_a_long_preamble_of_settings_is_passed_over(write):
    settings = "".join(f"setting {number},{number},V\n" for number in range(3000))
    rows = "".join(f"{row / 100},{row},2\n" for row in range(50))
    assert read(write(settings + HEAD + rows))["Fx"].values.tolist() == list(range(50))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Time,Fx\ns,N\n0,000,1,5\n0,001,2,25\n0,002,-0,5\n", "both the separator and the decimal mark"),
        ("0,000,1,5\n0,001,2,25\n0,002,3,5\n", "both the separator and the decimal mark"),
        ("time;n\n0,1;12\n0,2;1.500\n0,3;7\n", r"line 3: .* decimal mark or a thousands mark"),
        ("", "no rows of numbers"),
        (HEAD, "no rows of numbers"),
        (gzip.compress(PLAIN.encode())[:-12], "cut off"),
        (",".join(["1"] * (limits.CHANNELS + 1)), "limit of 10,000 channels"),
        ("1" * (2 * limits.LINE_BYTES), "bytes in a line"),
    ],
    ids=range(8),
)
def test_a_refusal_names_its_cause(write, content, cause):
    with pytest.raises(GrindsenseError, match=cause):
        read(write(content))


def test_unpacking_stops_at_the_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(GrindsenseError, match="after unpacking"):
        read(write(gzip.compress((PLAIN * 20).encode())))


def test_a_mistyped_file_name_gets_a_suggestion(write):
    with pytest.raises(GrindsenseError, match=r'Did you mean "log\.csv"'):
        read(write(PLAIN).with_name("lgo.csv"))


def test_a_plain_file_loads_no_heavy_library(write):
    script = "import sys; from grindsense.readers.read import read; read(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, write(PLAIN)], capture_output=True, text=True, check=True)
    assert not {"numba", "scipy", "pandas", "charset_normalizer"} & set(done.stdout.split())


@pytest.mark.parametrize("form", SAME_TABLE)
def test_short_and_long_blocks_are_parsed_alike(write, monkeypatch, form):
    monkeypatch.setattr(body, "FEW_BYTES", 0)
    assert [channel.values.tolist() for channel in read(write(SAME_TABLE[form])).channels] == [FX, FY]


@pytest.mark.parametrize("text", [PLAIN, GERMAN, PLAIN.replace(",", "  "), PLAIN.replace("\n", "\r\n")])
def test_a_short_clean_file_never_waits_for_polars(write, monkeypatch, text):
    monkeypatch.setattr(body, "pl", None)
    assert read(write(text))["Fx"].values.tolist() == FX


def test_a_control_character_in_a_number_is_no_blank(write):
    assert "line 5" in said(read(write(PLAIN.replace("2500", "\x1c500"))))


def test_lines_are_counted_through_blocks_of_every_kind(write, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 400)
    rows = [f"{row / 100},{row},2\n" for row in range(300)]
    recording = read(write("".join([HEAD, *rows[:90], "\n", *rows[90:250], "low battery\n", *rows[250:]])))
    assert recording["Fx"].values.tolist() == list(range(300))
    assert "line 253" in said(recording)
    monkeypatch.setattr(limits, "SAMPLES", 500)
    with pytest.raises(GrindsenseError, match="limit of 500 samples"):
        read(write("".join([HEAD, *rows])))


@pytest.mark.parametrize(
    ("line", "rate_hz"),
    [
        ("Sampling rate [Hz]: 20 000", 20_000),
        ("Abtastrate: 12'500 Hz", 12_500),
        ("Sampling rate [Hz]: 5e-1", 0.5),
        ("Sample rate: .5 kHz", 500),
        ("Sample rate......250 Hz", 250),
        ("sample_rate_hz=100", 100),
        ("Sampling rate [Hz]: 20.000", None),
        ("Sampling rate [Hz]: 20,000", None),
    ],
)
def test_a_stated_rate_is_read_whole_or_not_at_all(write, line, rate_hz):
    assert read(write(f"{line}\nFx;Fy\n1,5;2\n2,5;3\n3,5;4\n"))["Fx"].rate_hz == rate_hz


def test_a_first_row_of_error_codes_is_no_header(write):
    recording = read(write("t_ms,a,b\n0,ERR,ERR\n" + "".join(f"{10 * row},{row},2\n" for row in range(1, 30))))
    assert (recording.names, recording["a"].rate_hz) == (["a", "b"], 100)


def test_numbers_under_no_name_are_reported_unless_they_count_the_rows(write):
    assert "column 2" in said(read(write("Time [s],,Fy\n" + ROWS)))
    assert said(read(write("," + HEAD + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS.split()))))) == ""


def test_thousandths_after_a_colon_need_no_zeros(write):
    rows = "".join(f"12:00:{row // 20:02d}:{row % 20 * 50},{row}\n" for row in range(40))
    (channel,) = read(write("time,a\n" + rows)).channels
    assert (channel.rate_hz, channel.stamps) == (20, None)


@pytest.mark.parametrize(
    ("label", "rate_hz"),
    [
        ("Time [10 ms]", None),
        ("Time [1/100 s]", None),
        ("Time (0.1 s)", None),
        ("Time [1 ms]", 1000),
        ("Time [ms since 1970]", 1000),
        ("time(msecs)", 1000),
        ("Time (mins)", 1 / 60),
    ],
)
def test_a_unit_of_time_is_read_whole_or_not_at_all(write, label, rate_hz):
    recording = read(write(f"{label},a\n" + "".join(f"{row},1\n" for row in range(9))))
    assert recording["a"].rate_hz == pytest.approx(rate_hz)
