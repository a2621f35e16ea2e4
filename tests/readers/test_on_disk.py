"""A long file that is read onto disk, a tile at a time, gives the samples that it gives in memory."""

import gzip
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grindsense.align.grid import aligned, on_one_clock
from grindsense.core import tiles
from grindsense.core.errors import GrindsenseError
from grindsense.monitor.restarts import across_restarts
from grindsense.readers import limits
from grindsense.readers.clock.rate import clock_of
from grindsense.readers.read import read_all
from grindsense.readers.text import blocks

ROWS = 1200
OF_STAMPS = ["jitter", "packets", "gap", "restart", "wrap", "stray", "late", "unstamped", "slower"]
MISHAPS = [*OF_STAMPS, "lost", "repeat", "reversed", "slow", "holes", "torn"]


@contextmanager
def tiny(tile):
    with (
        patch.object(tiles, "TILE", tile),
        patch.object(limits, "HELD_SAMPLES", 4 * tile),
        patch.object(blocks, "BLOCK_BYTES", 8192),
    ):
        yield


def logged(mishaps, seed):
    """A log at 100 Hz, with its time in milliseconds."""
    random, rows = np.random.default_rng(seed), np.arange(ROWS)
    time, (a, b), keep = rows * 10.0, random.normal(size=(2, ROWS)).round(3), np.ones(ROWS, bool)
    at = random.integers(50, ROWS - 200, size=8)
    if "packets" in mishaps:
        time = rows // 8 * 80 + rows % 8 * 0.25
    if "jitter" in mishaps:
        time = np.sort(time * 1.002 + random.uniform(0, 7, ROWS).round(2))
    if "slower" in mishaps:
        time[at[0] :] += 10 * rows[: ROWS - at[0]]
    if "gap" in mishaps:
        time[at[1] :] += 2345
    if "restart" in mishaps:
        time[at[2] :] -= time[at[2]]
    if "wrap" in mishaps:
        time = (time + 60_000) % 65_536
    if "stray" in mishaps:
        time[at[3]] = 9e6
    if "late" in mishaps:
        time[at[4] : at[4] + 3] = time[at[4] : at[4] + 3][::-1].copy()
    if "unstamped" in mishaps:
        time[at[5]] = np.nan
    if "slow" in mishaps:
        b[rows % 4 > 0] = np.nan
    if "holes" in mishaps:
        a[at[6]], b[at[6] : at[6] + 190] = np.inf, np.nan
    if "lost" in mishaps:
        keep = random.random(ROWS) > 0.03
    order = np.sort(np.r_[rows[keep], at[7:] if "repeat" in mishaps else rows[:0]])
    table = pl.DataFrame({"time [ms]": time, "a": a, "b": b}).fill_nan(None)[order]
    return table.reverse() if "reversed" in mishaps else table


def contents(path, *, on_disk):
    try:
        parts = read_all(path, on_disk=on_disk)
        recordings = [*parts, *across_restarts(parts)]
        return [(one.findings, aligned(one.channels, owner="it")) for one in recordings]
    except GrindsenseError as error:
        return str(error)


def assert_same(path, tile):
    with patch.object(blocks, "BLOCK_BYTES", 8192):
        expected = contents(path, on_disk=False)
    with tiny(tile):
        found = contents(path, on_disk=True)
    if isinstance(expected, str):
        assert found == expected
        return
    assert tiles.is_on_disk(*found[-1][1].channels) or len(found[-1][1].times) <= tile
    for (findings, long), (wanted, short) in zip(found, expected, strict=True):
        whole, pieces = short.whole(), list(long.blocks(tile + 3))
        assert (findings, long.rate_hz) == (wanted, whole.rate_hz)
        np.testing.assert_array_equal(np.hstack([piece.times for piece in pieces]), whole.times)
        np.testing.assert_allclose(np.hstack([piece.values for piece in pieces]), whole.values, atol=1e-9)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    mishaps=st.sets(st.sampled_from(MISHAPS), max_size=5),
    seed=st.integers(0, 999),
    tile=st.integers(40, 250),
    suffix=st.sampled_from([".csv", ".csv.gz", ".parquet"]),
)
def test_tiles_change_nothing(tmp_path_factory, mishaps, seed, tile, suffix):
    path, table = tmp_path_factory.mktemp("log") / f"log{suffix}", logged(mishaps, seed)
    text = table.write_csv(float_precision=3).encode()[: -3 if "torn" in mishaps else None]
    if suffix == ".parquet":
        table.write_parquet(path, row_group_size=100)
    else:
        path.write_bytes(gzip.compress(text) if suffix.endswith("gz") else text)
    assert_same(path, tile)


def test_a_loss_is_judged_on_the_stamps_beyond_its_tile():
    random = np.random.default_rng(0)
    times = (np.arange(200_000) + random.uniform(0, 0.9, 200_000))[random.random(200_000) > 0.001] / 1000
    with patch.object(tiles, "TILE", 30_000):
        spool = tiles.Spool(0)
        spool.add(times)
        found = clock_of(spool.array(), 1.0)
    assert tiles.is_on_disk(found.stamps)
    np.testing.assert_array_equal(found.stamps, clock_of(times, 1.0).stamps)


def write_dates(path, a, b):
    stamps = np.datetime64("2024-03-01", "ns") + np.arange(ROWS) * np.timedelta64(10, "ms")
    pl.DataFrame({"when": stamps, "a": a, "^b.*$": b > 0, "note": "dry"}).write_parquet(path)


def write_sound(path, a, b):
    pytest.importorskip("soundfile").write(path, np.c_[a, b] / 9, 100)


def write_hdf5(path, a, b):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file["fast"], file["slow"] = np.c_[a, a], b[::2]
        file["fast"].attrs["fs"], file["slow"].attrs["fs"] = 100, 50


def write_tdms(path, a, b):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path) as file:
        for rows in np.split(np.arange(ROWS), 12):
            channels = {"a": a[rows], "b": b[rows]}.items()
            file.write_segment([nptdms.ChannelObject("run", *pair, {"wf_increment": 0.01}) for pair in channels])


def write_mdf(path, a, b):
    asammdf, times = pytest.importorskip("asammdf"), np.arange(ROWS) / 100
    with asammdf.MDF() as file:
        file.append([asammdf.Signal(a, times, name="a")])
        file.append([asammdf.Signal(b[::3], times[::3] + 0.5, name="b")])
        file.save(path)


WRITERS = {".parquet": write_dates, ".wav": write_sound, ".h5": write_hdf5, ".tdms": write_tdms, ".mf4": write_mdf}


@pytest.mark.parametrize("suffix", WRITERS)
def test_binary_formats_are_read_onto_disk(tmp_path, suffix):
    path = tmp_path / f"log{suffix}"
    WRITERS[suffix](path, *np.random.default_rng(0).normal(size=(2, ROWS)))
    assert len(on_one_clock(read_all(path)[0].channels, owner="it").times) > 1000
    assert_same(path, 70)


def test_no_room_for_temporary_files_names_the_remedy(tmp_path):
    logged((), 0).write_csv(tmp_path / "log.csv")
    with tiny(50), patch("tempfile.tempdir", str(tmp_path / "absent")), pytest.raises(GrindsenseError, match="TMPDIR"):
        read_all(tmp_path / "log.csv", on_disk=True)
