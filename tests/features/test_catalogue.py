import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.features import catalogue
from grindsense.features.catalogue import auto_bank, channels_of, feature_name, force_bank, pair_name


def test_the_banks_are_as_large_as_the_papers():
    bank = force_bank(100, 1000)
    assert 12 * len(bank) >= 965
    assert sum(stat.startswith("band_") for stat in bank) == 20
    assert {"band_80_150hz", "band_350_500hz", "db2_d3_entropy"} <= set(bank)
    assert (len(catalogue.WEAR_STATS), len(catalogue.ACTIVITY_STATS)) == (15, 10)


@pytest.mark.parametrize("bank", [force_bank, auto_bank])
@given(size=st.integers(4, 300) | st.sampled_from([4410, 100_003]), rate_hz=st.floats(0.01, 1e7))
def test_bands_share_out_the_whole_variance_at_any_size_and_rate(describe, bank, size, rate_hz):
    stats = bank(size, rate_hz)
    assert len(set(stats)) == len(stats)
    assert all(re.fullmatch(r"[a-z0-9_.]+", stat) for stat in stats)
    x = np.random.default_rng(size).normal(size=(1, size))
    bands = [value for stat, value in describe(x, stats, rate_hz).items() if stat.startswith("band_")]
    assert min(bands) > 0
    assert sum(bands) == pytest.approx(x.var())


def test_no_statistic_of_the_lean_bank_ranks_windows_like_another(describe):
    x = np.random.default_rng(0).normal(size=(50, 100))
    orders = {tuple(column.argsort()) for column in describe(x, auto_bank(100, 1000)).values()}
    assert len(orders) == len(auto_bank(100, 1000))


def test_channel_names_may_hold_colons_and_tildes():
    channels = ["a", "b", "a~b", "t: 1~2"]
    assert channels_of(feature_name("a~b", "mean"), channels) == ("a~b",)
    assert channels_of(feature_name("t: 1~2", "sd"), channels) == ("t: 1~2",)
    assert channels_of(pair_name("a", "b"), channels) == ("a", "b")
    assert channels_of(pair_name("t: 1~2", "a~b"), channels) == ("t: 1~2", "a~b")


def test_the_docs_define_every_statistic():
    page = (Path(__file__).resolve().parents[2] / "docs" / "features.md").read_text(encoding="utf-8")
    assert [stat for family in catalogue.FAMILIES.values() for stat in family if f"`{stat}`" not in page] == []


def test_names_load_without_numba_and_the_extractor_without_heavy_libraries():
    script = (
        "import sys, grindsense.features.catalogue; assert 'numba' not in sys.modules;"
        "import grindsense.features.extractor; assert not {'pywt', 'sklearn', 'scipy.fft'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
