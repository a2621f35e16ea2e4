import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense import GrindsenseError
from grindsense.usage.exposure import Exposure
from grindsense.usage.vibration import Blocks, VibrationMeter

G, WH = 9.80665, {31.62: 0.519, 125.9: 0.127, 501.2: 0.0314}


def shaking(a_hv, seconds=10, rate=1000, hz=125.9, unit="m/s2", size=1):
    """A tone on two axes, and gravity on the third."""
    time = np.arange(round(seconds * rate)) / rate
    tone = a_hv / WH[hz] * 2**0.5 * np.sin(2 * np.pi * hz * time + 1)
    axes = {"X": 0.6 * tone, "Y": 0.8 * tone, "Z": G + 0 * tone}
    return pl.DataFrame(
        {"time [s]": time} | {f"acc{a} [{unit}]".removesuffix(" []"): v / size for a, v in axes.items()}
    )


def measured(*recordings, **keys):
    return grindsense.usage_of(*recordings, vibration="acc*", **keys).table.row(0, named=True)


@pytest.mark.parametrize(("hz", "rate"), [(31.62, 128), (125.9, 504), (125.9, 1000), (501.2, 2005), (501.2, 25_600)])
def test_a_tone_reads_as_its_weighted_level(hz, rate):
    row = measured(shaking(3, 5, rate, hz))
    assert (row["a_hv"], row["a_hwx"], row["a_hwy"]) == pytest.approx((3, 1.8, 2.4), rel=0.015)
    assert (row["a_hwz"], row["clipped_s"], row["lost_s"]) == pytest.approx((0, 0, 0), abs=1e-6)
    assert row["covered_hz"] == pytest.approx(min(0.4 * rate, 1258.9))


def test_the_standards_day():
    day = Exposure()
    for a_hv, hours in ((4.6, 2), (6.0, 1), (3.6, 2)):
        day.add(Exposure(3600 * hours, np.array([a_hv**2 * 3600 * hours, 0, 0])))
    assert day.a8 == pytest.approx(3.61, abs=0.005)
    assert day.left_s(2.5) == 0
    assert day.a_hv * ((day.running_s + day.left_s(5)) / 28_800) ** 0.5 == pytest.approx(5)
    # The same day in a 720th of the time.
    row = measured(shaking(4.6, 10), shaking(6.0, 5), shaking(3.6, 10))
    assert row["A8"] * 720**0.5 == pytest.approx(3.61, rel=0.01)


def test_time_in_which_the_tool_stands_does_not_lower_a_hv():
    runs = (pl.col("time [s]") >= 10) & (pl.col("time [s]") < 30)
    row = measured(shaking(4, 40).with_columns(pl.col("^acc[XY].*$") * runs))
    assert (row["recorded_s"], row["running_s"], row["a_hv"]) == pytest.approx((40, 20, 4), rel=0.015)
    assert measured(shaking(0))["a_hv"] is None
    assert measured(shaking(4), running=50)["A8"] == 0


@pytest.mark.parametrize(
    ("unit", "size", "flag"), [("g", G, None), ("mg", G / 1000, None), ("m/s²", 1, None), ("", G, "g")]
)
def test_units_are_converted(unit, size, flag):
    found = measured(shaking(3, 1, unit=unit, size=size), vibration_unit=flag)
    assert found["a_hv"] == pytest.approx(measured(shaking(3, 1))["a_hv"])


@pytest.mark.parametrize(
    ("recording", "keys", "message"),
    [
        (shaking(3, 1, unit=""), {}, "states no unit.*--vibration-unit"),
        (shaking(3, 1, unit="V"), {}, "is in V"),
        (shaking(3, 1, unit="g"), {"vibration_unit": "mg"}, "is in g, not mg"),
        (shaking(3, 1), {"vibration_unit": "V"}, "takes g, mg or m/s2"),
        (shaking(3, 1).drop("accZ [m/s2]"), {}, "three axes"),
        (shaking(3, 5, rate=10), {}, "sampled at 10 Hz"),
        (shaking(3, 1), {"band": "1..2"}, "needs a force model"),
        (shaking(3, 1), {"by": "day"}, 'no column "day"'),
    ],
)
def test_what_cannot_be_measured_is_refused(recording, keys, message):
    with pytest.raises(GrindsenseError, match=message):
        measured(recording, **keys)


def test_clipping_is_flagged_even_when_rare():
    noise = np.random.default_rng(0).normal(0, 20, (20_000, 3))
    keys = {"columns": "accX,accY,accZ", "rate": 1000, "vibration_unit": "m/s2"}
    assert measured(noise.round(1), **keys)["clipped_s"] == 0
    assert measured(noise.clip(-58, 58), **keys)["clipped_s"] == (abs(noise) >= 58).sum(axis=0).max() / 1000
    in_step = (40 * np.sin(np.arange(5000) * np.pi / 10)).round(3)[:, None].repeat(3, axis=1)
    assert measured(in_step, **keys)["clipped_s"] == 0
    assert measured(in_step.clip(-20, 20), **keys)["clipped_s"] > 1


def test_lost_and_corrupt_samples_are_counted_and_do_not_spoil_the_level():
    whole = shaking(3, 30).with_row_index()
    lost = (
        pl.col("index").is_between(10_000, 14_999)
        | pl.col("index").is_between(20_000, 20_299)
        | (pl.col("index") % 200 == 7)
    )
    corrupt = pl.when(pl.col("index") == 500).then(1e34).otherwise("accX [m/s2]").alias("accX [m/s2]")
    kept = whole.filter(~lost).with_columns(corrupt).drop("index")
    row = measured(kept)
    assert row["lost_s"] == pytest.approx((30_001 - len(kept)) / 1000)
    assert (row["running_s"], row["a_hv"]) == pytest.approx((25, 3), rel=0.02)


def test_the_meter_gives_the_same_blocks_in_pieces_of_any_size():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.choice([1, 2, 3, 9, 500], 3000, p=[0.97, 0.01, 0.01, 0.008, 0.002])) / 200
    values = rng.normal(5, 3, (3, 3000))

    def blocks(cuts):
        meter = VibrationMeter(200)
        pieces = zip(np.split(values, cuts, axis=1), np.split(times, cuts), strict=True)
        return Blocks.joined([*(meter.push(*piece) for piece in pieces), meter.finish()])

    for whole, pieced in zip(blocks([]), blocks(np.sort(rng.integers(0, 3000, 600))), strict=True):
        np.testing.assert_allclose(pieced, whole, rtol=1e-9)
