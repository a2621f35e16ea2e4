"""`evaluate` on made-up data."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import grindsense
from grindsense.cli.main import main
from grindsense.core.errors import GrindsenseError
from grindsense.evaluation.scoring import paired_difference


def tools(numbers, faster=1.0):
    """Wear grows with the passes, and the load with the wear. With `faster`, the same load means more wear."""
    frames = []
    for number in numbers:
        rng, passes = np.random.default_rng(number), np.arange(1, 21)
        wear = passes * rng.uniform(0.8, 1.2)
        load, noise = wear + rng.normal(0, 0.7, 20), rng.normal(size=20)
        frames.append(
            pl.DataFrame({"tool": f"t{number}", "n": passes, "load": load, "noise": noise, "wear": faster * wear})
        )
    return pl.concat(frames)


@pytest.fixture(scope="module")
def wear_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wear")
    grindsense.train("wear", tools(range(8)), target="wear", group="tool", order="n", limit=14, output=folder)
    return folder


def test_new_tools_like_the_old_seldom_show_drift_and_a_tenth_more_wear_does():
    """Eight tools can be more alike than the rest by chance, so one model and one batch would show nothing."""
    alarms = {1.0: [], 1.1: []}
    for first in range(100, 1100, 100):
        study = {"target": "wear", "group": "tool", "order": "n", "limit": 14}
        monitor = grindsense.train("wear", tools(range(first, first + 8)), **study).monitor
        for faster, found in alarms.items():
            batches = (tools(range(start, start + 6), faster) for start in (first + 10, first + 20))
            found += [grindsense.evaluate(monitor, index=batch).drifted for batch in batches]
    assert np.mean(alarms[1.0]) <= 0.25
    assert np.mean(alarms[1.1]) >= 0.9


def test_the_figures_follow_from_predict(wear_run):
    new = tools(range(10, 16))
    found, estimates = grindsense.evaluate(wear_run, index=new), grindsense.load(wear_run).predict(index=new)
    assert_frame_equal(found.predictions.select(estimates.columns), estimates)
    target, miss = found.metrics["models"][0]["targets"]["wear"], (estimates["estimate"] - new["wear"]).to_numpy()
    assert (target["overall"]["error"], target["overall"]["bias"]) == pytest.approx(
        (np.sqrt(np.mean(miss**2)), miss.mean())
    )
    assert [part["bias"] for part in target["per_group"]] == pytest.approx(miss.reshape(6, 20).mean(axis=1))
    assert [part["bias"] for part in target["per_period"]] == pytest.approx(miss.reshape(8, 15).mean(axis=1))
    assert (
        target["promised"]["error"] == json.loads((wear_run / "metrics.json").read_text())["targets"]["wear"]["error"]
    )
    assert target["life"]["lives"] == 6
    assert "of 6 lives that reached 14" in " ".join(found.verdict)


def test_another_material_is_drift_though_every_row_is_ok(wear_run, tmp_path, capsys):
    tools(range(10, 13), faster=1.5).write_csv(tmp_path / "new.csv")
    command = ["evaluate", str(wear_run), "--index", str(tmp_path / "new.csv"), "-o"]
    for _ in range(2):
        assert main([*command, str(tmp_path / "check")]) == 0
    assert json.loads((tmp_path / "check/metrics.json").read_text())["drifted"] is True
    assert (pl.read_csv(tmp_path / "check/predictions.csv")["status"] == "ok").mean() > 0.8
    told = capsys.readouterr().out
    assert "The model has drifted: its error is" in told
    assert "too low on average" in told
    assert main([*command, str(wear_run)]) == 1
    assert "would be lost" in capsys.readouterr().err


def test_a_recent_change_is_not_hidden_by_a_long_good_record(wear_run):
    found = grindsense.evaluate(wear_run, index=pl.concat([tools(range(10, 40)), tools(range(40, 50), faster=1.1)]))
    assert found.drifted


def test_models_are_compared_on_the_same_rows(force_run, make_force_trial):
    heavier = [make_force_trial(number).with_columns(pl.col("Fz [N]") + 4) for number in range(10, 16)]
    adapted = grindsense.adapt(force_run.monitor, None, recordings=heavier[:2]).monitor
    found = grindsense.evaluate(force_run.monitor, adapted, recordings=heavier[2:])
    old, new = (model.targets["Fz"] for model in found.figures.models)
    [difference] = found.figures.differences
    assert (old.drifted, new.drifted, difference.pairs) == (True, False, 4)
    assert difference.difference == pytest.approx(new.overall.error - old.overall.error)
    assert difference.high < 0
    assert "is more than chance" in found.verdict[-1]


def test_with_equal_groups_the_interval_of_a_difference_is_the_paired_t_interval():
    misses = np.random.default_rng(0).uniform(0, 1, (2, 6, 10))
    first, other = (
        pl.DataFrame({"estimate": miss.ravel(), "index_row": np.arange(60), "group": np.arange(60) // 10}).with_columns(
            truth=0.0, start_s=None, model=pl.lit("m"), target=pl.lit("y")
        )
        for miss in misses
    )
    found = paired_difference(first, other, "mae")
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(*misses.mean(axis=2)[::-1]).confidence_interval())


def test_classes_drift_when_their_meaning_changes_even_without_a_promise(tmp_path, browser):
    rng, kind = np.random.default_rng(0), np.arange(600) % 3
    rows = pl.DataFrame(
        {"a": kind + rng.normal(0, 0.2, 600), "b": rng.normal(size=600), "person": np.arange(600) // 60}
    )
    rows = rows.with_columns(y=pl.Series(["cut", "sand", "<b>rout</b>"]).gather(kind))
    monitor = grindsense.train("activity", rows[:300], target="y", group="person", validate=False).monitor
    assert not grindsense.evaluate(monitor, index=rows[300:]).drifted
    changed = rows[300:].with_columns(pl.col("y").replace({"cut": "<i>new</i>"}))
    assert grindsense.evaluate(monitor, index=changed, output=tmp_path).drifted

    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_selector(".js-plotly-plot")
    assert page.inner_text("h1") == "Evaluation: drifted"
    assert "<i>new</i>" in page.inner_text("body")
    assert not errors


def test_what_cannot_be_evaluated_is_explained(wear_run, force_run):
    with pytest.raises(GrindsenseError, match="Evaluate each on its own"):
        grindsense.evaluate(wear_run, force_run.monitor, index=tools([1]))
    with pytest.raises(GrindsenseError, match="no label in any"):
        grindsense.evaluate(wear_run, index=tools([1]).with_columns(wear=pl.lit(None, float)))
    with pytest.raises(GrindsenseError, match='no column "wear"'):
        grindsense.evaluate(wear_run, index=tools([1]).drop("wear"))
