import copy
import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import grindsense
from grindsense.report.accuracy import accuracy
from grindsense.report.estimates import estimates
from grindsense.report.load import load_spectrum
from grindsense.report.notebook import summary_html
from grindsense.report.target import targets_of
from grindsense.report.training import write_report

TITLES = {
    "force": ["Measured against estimated: normal", "Scores per trial: guiding", "Exceedance: normal", "Alignments"],
    "wear": ["Wear along each life", "Feature ranking", "The phases of a pass", "Drive signals against forces"],
    "state": ["Confusion matrix", "A verdict per recording", "Example signals per class", "Loss by sensor set"],
    "activity": ["Pre-training data against this study's", "Accuracy against model size", "Reliability"],
    "table": ["Measured against estimated", "Scores per tool", "Interval coverage"],
    "unvalidated": ["Wear along each life", "Model leaderboard"],
}


@pytest.fixture
def report(tmp_path):
    def written(result):
        write_report(result, tmp_path / "report.html")
        return tmp_path / "report.html"

    return written


def words(path):
    return html.unescape(
        re.sub(r"<script.*?</script>|<style.*?</style>|<[^>]*>", " ", path.read_text("utf-8"), flags=re.S)
    )


def with_metrics(result, **changes):
    return replace(result, metrics=copy.deepcopy(result.metrics) | changes)


@pytest.mark.parametrize("name", TITLES)
def test_a_report_leads_with_the_verdict_and_has_its_tasks_parts(trained, report, name):
    text = words(report(trained(name)))
    assert max(text.index(line) for line in trained(name).verdict) < min(text.index(title) for title in TITLES[name])
    assert ("simulated, so" in text) == (name == "force")
    assert ("only if the groups (by belt) are different tools" in text) == (name == "state")


@pytest.mark.parametrize("name", TITLES)
def test_every_chart_draws_offline_and_fits_a_phone(trained, report, visit, name):
    tab = visit(report(trained(name)), width=400)
    tab.evaluate("charts.forEach((chart) => chart.see())")
    assert tab.locator(".plot:has(.xtitle)").count() == tab.locator(".plot").count() > 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 400


def test_charts_wait_until_they_are_near_or_printed(trained, report, visit):
    tab = visit(report(trained("force")))
    tab.wait_for_selector(".xtitle")
    assert tab.locator(".plot:has(.xtitle)").count() < tab.locator(".plot").count()
    tab.pdf()
    assert tab.locator(".plot:has(.xtitle)").count() == tab.locator(".plot").count()


def test_labels_stay_text_in_the_page_and_in_its_charts(trained, report, visit, hostile_labels):
    tab = visit(report(trained("hostile")))
    tab.evaluate("charts.forEach((chart) => chart.see())")
    assert tab.evaluate("window.ran") is None
    assert tab.locator("main b, main u, main s, header i").count() == 0
    assert set(hostile_labels) <= set(tab.locator("th").all_text_contents())
    assert {hostile_labels[0], hostile_labels[2]} <= set(tab.locator(".ytick").all_text_contents())


def test_each_recording_is_shown_on_its_own_clock(trained):
    target = targets_of(trained("force"))[0]
    (plot,) = estimates(target)[0].pages[""]
    for piece in (piece for piece in plot.pieces if not piece.label.startswith("All")):
        rows = target.rows.filter(file=piece.label.partition(" · ")[0]).drop_nulls("estimate")
        x, y = (plot.traces[-1][key][piece.start : piece.stop] for key in "xy")
        assert x[np.isfinite(y)] - piece.shift == pytest.approx((rows["start_s"] + rows["end_s"]).to_numpy() / 2)
        assert y[np.isfinite(y)] == pytest.approx(rows["estimate"].to_numpy(), abs=1e-4)
    assert len(plot.pieces) == 5


def test_the_time_at_load_adds_up_to_the_working_time(trained):
    target = targets_of(trained("force"))[0]
    working = target.examples.scored() & ~target.examples.facts.idle
    for trace in load_spectrum(target)[0].pages[""][0].traces:
        assert trace["y"].sum() / 2 == pytest.approx(0.1 * working.sum())


def test_the_table_of_trials_has_their_mean_and_marks_a_meaningless_rmae(trained):
    target = targets_of(trained("table"))[0]
    table, errors = accuracy(target)[-1], [one["mae"] for one in target.scores["per_group"]]
    assert [row[table.head.index("rMAE")] for row in table.rows] == ["meaningless"] * 3
    found = [float(row[table.head.index("MAE")]) for row in table.foot]
    assert found == pytest.approx([np.mean(errors), np.std(errors, ddof=1)], rel=0.01)


def test_a_budgets_cost_is_shown_where_it_is_known(trained, report):
    sizes = {"limit_bytes": 65536, "flash_bytes": 20480, "ram_bytes": 2048}
    errors = {"error": {"y": 0.3}, "unconstrained_error": {"y": 0.2}}
    text = words(report(with_metrics(trained("table"), budget=sizes | errors)))
    assert "20.0 kB of flash, of 64.0 kB" in text
    assert "1.50 ×" in text
    unscored = with_metrics(trained("unvalidated"), budget=sizes | {key: {} for key in errors})
    assert "cost in accuracy is not known" in words(report(unscored))


def test_a_thousand_like_findings_take_one_row_and_what_is_left_out_is_named(trained, report):
    clipped = {"level": "finding", "kind": "clipped", "channel": "a"}
    notes = [clipped | {"subject": f"{n}.csv", "message": f"It clips at {n}."} for n in range(1000)]
    notes.append({"level": "left out", "kind": "bad-data", "subject": "cut18.csv", "message": "it is corrupt."})
    text = words(report(with_metrics(trained("table"), notes=notes)))
    assert (text.count("clipped"), text.count("1,000 files"), text.count("cut18.csv")) == (1, 1, 1)


def test_an_adapted_model_shows_its_error_before_and_after(trained, tmp_path):
    old = trained("state")
    grindsense.adapt(old.monitor, old.study.index, output=tmp_path)
    assert "Error before" in words(tmp_path / "report.html")


def test_a_notebook_gets_the_verdict_and_the_table_without_scripts(trained):
    fragment = summary_html(trained("hostile"))
    assert trained("hostile").verdict[0] in html.unescape(fragment)
    assert "<table>" in fragment
    assert "<script" not in fragment
    assert "<i>" not in fragment


def test_the_pages_import_no_heavy_library():
    code = "import sys, grindsense.report.training, grindsense.report.inspection; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"plotly", "scipy.signal", "sklearn"} & set(loaded)
