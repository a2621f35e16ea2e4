import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError, usage_of
from grindsense.cli.main import main
from grindsense.monitor.load_band import LoadBand, load_bands
from grindsense.usage import recordings


def test_the_profile_is_that_of_predicts_estimates_and_holds_the_measured_one(fleet, force_model):
    usage = usage_of(fleet, model=force_model, band=(15, 25))
    row, loads = usage.table.row(0, named=True), force_model.predict(index=fleet).filter(status="ok")["estimate"]
    assert (row["files"], row["contacts"], row["recorded_s"], row["no_estimate_s"]) == pytest.approx((4, 8, 56, 0))
    assert (row["contact_s"], row["mean_contact_s"], row["longest_contact_s"]) == pytest.approx((28, 3.5, 4))
    assert (row["Fz_mean"], row["Fz_peak"]) == pytest.approx((loads.mean(), loads.max()))
    assert row["Fz_p95"] == pytest.approx(loads.quantile(0.95), abs=0.05)
    times = [(loads < 15).sum() / 10, loads.is_between(15, 25).sum() / 10, (loads > 25).sum() / 10]
    assert [row[f"Fz_{where}_band_s"] for where in ("under", "in", "over")] == pytest.approx(times)
    measured = pl.read_csv(fleet.with_name("s*.csv"))["Fz [N]"]
    assert row["Fz_mean_low"] < measured.filter(measured > 0).mean() < row["Fz_mean_high"] < row["Fz_mean_low"] + 1
    assert [usage.loads["seconds"].sum(), usage.loads["seconds_over"][0]] == pytest.approx([28, 28])
    assert usage.loads.filter(low=20)["seconds_over"].item() == pytest.approx((loads >= 20).sum() / 10)
    assert usage.cycles["cycles"].sum() == row["Fz_cycles"]
    assert usage.cycles.filter(pl.col("range") > 24)["cycles"].sum() == 8
    assert 0.9 < usage.spread("Fz") < 1.02


def test_a_model_without_held_out_profiles_gives_its_estimates_interval(fleet, force_model):
    row = usage_of(fleet, model=grindsense.Monitor(force_model.model.but(profile_errors={}))).table.row(0, named=True)
    estimates = force_model.predict(index=fleet).filter(status="ok")
    assert (row["Fz_mean_low"], row["Fz_mean_high"]) == pytest.approx(estimates.select("low", "high").mean().row(0))


def test_an_overload_counts_as_contact_and_a_tool_that_is_off_does_not(fleet, force_model):
    time, shift = pl.col("time [s]"), pl.read_csv(fleet.with_name("s0.csv"))
    factor = pl.when(time.is_between(3, 4, "left")).then(30).when(time >= 12).then(-30).otherwise(1)
    row = usage_of(shift.with_columns(pl.col("current [A]") * factor), model=force_model).table.row(0, named=True)
    assert (row["contacts"], row["contact_s"], row["idle_s"], row["unfamiliar_s"]) == pytest.approx(
        (2, 7, 7, 1), abs=0.3
    )


def test_classes_get_the_times_of_their_timeline_and_their_share_of_the_dose(fleet, class_model):
    row = usage_of(fleet, model=class_model, vibration="acc*").table.row(0, named=True)
    stretches = grindsense.timeline(class_model.predict(index=fleet))
    for label, seconds, bouts in stretches.group_by("estimate").agg(pl.sum("seconds"), pl.len()).rows():
        assert (row[f"seconds_{label}"], row[f"bouts_{label}"]) == pytest.approx((seconds, bouts))
    assert row["dose_share_grinding"] == pytest.approx(1.2**2 / (1.2**2 + 0.2**2), abs=0.04)
    assert row["dose_share_grinding"] + row["dose_share_running"] == pytest.approx(1)


@pytest.mark.parametrize("kind", ["force_model", "class_model"])
def test_pieces_and_continued_files_give_what_the_whole_gives(fleet, kind, request, monkeypatch):
    keys, shift = {"model": request.getfixturevalue(kind), "vibration": "acc*"}, pl.read_csv(fleet.with_name("s3.csv"))
    whole = usage_of(shift, **keys)
    parts = [part.with_columns(pl.col("time [s]") - part[0, 0]) for part in shift.iter_slices(733)]
    assert_frame_equal(usage_of(parts, continuous=True, **keys).table.drop("files"), whole.table.drop("files"))
    monkeypatch.setattr(recordings, "_PIECE_SAMPLES", 37)
    pieced = usage_of(shift, **keys)
    assert_frame_equal(pieced.table, whole.table)
    assert_frame_equal(pieced.cycles, whole.cycles)


def test_a_gap_is_lost_and_has_no_estimate(fleet, force_model):
    shift = pl.read_csv(fleet.with_name("s0.csv")).filter(~pl.col("time [s]").is_between(3, 5, "left"))
    row = usage_of(shift, model=force_model).table.row(0, named=True)
    assert (row["lost_s"], row["no_estimate_s"], row["contacts"]) == pytest.approx((2, 2, 3))


def test_stretches_go_to_their_own_rows(fleet):
    index = pl.DataFrame(
        {"file": str(fleet.with_name("s0.csv")), "start_s": [0, 2], "end_s": [2, 6], "A8": ["a", None]}
    )
    table = usage_of(index=index, vibration="acc*", by="A8").table
    assert table.select("by_A8", "recorded_s").rows() == [("a", 2), (None, 4)]
    assert table["a_hv"][1] / table["a_hv"][0] == pytest.approx(6, rel=0.2)


def test_the_command_writes_a_row_for_each_group_and_goes_on_after_a_bad_file(fleet, capsys):
    folder = fleet.parent
    (folder / "bad.csv").write_text("time,other\n0,1\n1,2\n")
    (folder / "field.csv").write_text(fleet.read_text() + "bad.csv,C,1\n")
    words = ["usage", folder / "field.csv", "--model", folder / "run", "--vibration", "acc*", "--by", "operator,day"]
    assert main([*map(str, words), "--band", "-5..25", "-o", str(folder / "out")]) == 1
    table = pl.read_csv(folder / "out" / "usage.csv")
    assert table.select("operator", "day", "files", "unusable_files", "contacts").rows() == [
        ("<i>A", 2, 1, 0, 2),
        ("<i>A", 10, 1, 0, 2),
        ("'=B", 10, 2, 0, 4),
        ("C", 1, 1, 1, 0),
    ]
    assert table["A8"][2] == pytest.approx(2**0.5 * table["A8"][0], rel=0.1)
    assert table["A8"][3] is None
    assert pl.read_csv(folder / "out" / "cycles.csv").columns == [
        "operator",
        "day",
        "target",
        "range",
        "mean",
        "cycles",
    ]
    printed = capsys.readouterr()
    assert 'bad.csv has no channel "current"' in printed.err
    assert printed.out.count("certified") == (folder / "out" / "report.html").read_text("utf-8").count("certified") == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "nothing to measure"),
        ({"vibration": "gyro*"}, r'no channel "gyro\*". It has: current, Fz, accX'),
        ({"vibration": "acc*", "output": "run"}, "holds another report"),
        ({"vibration": "acc*", "by": "operater"}, 'Did you mean "operator"'),
        ({"model": "run", "slope": 0}, "--slope"),
    ],
)
def test_wrong_keys_are_named(fleet, keys, message, monkeypatch):
    monkeypatch.chdir(fleet.parent)
    with pytest.raises(GrindsenseError, match=message):
        usage_of(fleet, **keys)


@pytest.mark.parametrize("given", ["-5..30", "fz = -5 to 30", "-5-30", "-5:3e1", (-5, 30), {"Fz": (-5, 30)}])
def test_a_band_may_be_written_in_many_ways(force_model, given):
    assert load_bands(given, force_model.model) == {"Fz": LoadBand(-5, 30)}
    assert load_bands("..3", force_model.model) == {"Fz": LoadBand(-np.inf, 3)}


@pytest.mark.parametrize("given", ["30..20", "20", "20,30", "..", "Fy=1..2", "Fz=1..2,Fz=3..4", (1, 2, 3)])
def test_a_band_that_is_unclear_is_refused(force_model, given):
    with pytest.raises(GrindsenseError, match=r"--band|no target"):
        load_bands(given, force_model.model)


@pytest.mark.parametrize("kind", ["force_model", "class_model"])
def test_the_report_draws_every_chart_on_a_phone_and_keeps_names_as_text(fleet, kind, request, browser, tmp_path):
    band = "15..25" if kind == "force_model" else ()
    usage_of(fleet, model=request.getfixturevalue(kind), vibration="acc*", by="operator", band=band, output=tmp_path)
    tab, faults = browser.new_page(viewport={"width": 390, "height": 9000}), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.goto((tmp_path / "report.html").as_uri())
    for plot in tab.locator(".plot").all():
        plot.locator("svg").first.wait_for(timeout=120_000)
    assert tab.locator(".plot").count() == (7 if band else 3)
    assert "<i>A" in tab.locator(".ytick").all_text_contents()
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert not faults
