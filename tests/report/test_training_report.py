import csv
import html
import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import grindsense
from grindsense.report.accuracy import accuracy
from grindsense.report.advice import advice
from grindsense.report.estimates import estimates
from grindsense.report.lives import life_left, lives
from grindsense.report.load import load_spectrum
from grindsense.report.notebook import summary_html
from grindsense.report.record import setup
from grindsense.report.sensors import importance
from grindsense.report.target import targets_of
from grindsense.report.training import write_report
from grindsense.training.data.notes import Note
from grindsense.training.evaluate.metrics import BudgetCost, Errors, Timing

TITLES = {
    "force": ["Measured against estimated: normal", "Scores per trial: guiding", "Exceedance: normal", "Alignments"],
    "wear": ["Wear along each life", "Feature ranking", "The phases of a pass", "Drive signals against forces"],
    "state": ["Confusion matrix", "A verdict per recording", "Example signals per class", "Loss by sensor set"],
    "activity": ["Pre-training data against this study's", "Accuracy against model size", "Reliability"],
    "timeline": ["Wrong time", "True and estimated timelines", "The worst stretches"],
    "table": ["Measured against estimated", "Scores per tool", "Interval coverage"],
    "wordy": ["Confusion matrix", "Accuracy per who"],
    "unvalidated": ["Wear along each life", "Model leaderboard"],
}
CUT_OFF = """[...document.querySelectorAll(".plot text")].filter((text) => {
  const own = text.getBoundingClientRect(), plot = text.closest(".plot").getBoundingClientRect();
  return text.textContent && (own.left < plot.left - 1 || own.right > plot.right + 1);
}).map((text) => text.textContent)"""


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
    return replace(result, evaluation=replace(result.evaluation, **changes))


@pytest.mark.parametrize("name", TITLES)
def test_a_report_leads_with_the_verdict_and_has_its_tasks_parts(trained, report, name):
    text = words(report(trained(name)))
    assert max(text.index(line) for line in trained(name).verdict) < min(text.index(title) for title in TITLES[name])
    assert ("simulated, so" in text) == (name == "force")
    assert ("only if the groups (by belt) are different tools" in text) == (name == "state")


@pytest.mark.parametrize("name", TITLES)
def test_every_chart_draws_offline_and_fits_a_phone(trained, report, visit, name):
    tab = visit(report(trained(name)), width=380)
    tab.evaluate("charts.forEach((chart) => chart.see())")
    assert tab.locator(".plot:has(.xtitle)").count() == tab.locator(".plot").count() > 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 380
    assert tab.evaluate(CUT_OFF) == []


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
    assert {hostile_labels[0], hostile_labels[2]} <= set(tab.locator(".annotation-text").all_text_contents())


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
    working = target.examples.scored() & ~target.examples.labels.idle
    for trace in load_spectrum(target)[0].pages[""][0].traces:
        assert trace["y"].sum() / 2 == pytest.approx(0.1 * working.sum())


@pytest.mark.parametrize("sign", [1, -1])
def test_exceedance_is_of_the_heaviest_loads_whatever_their_sign(trained, sign):
    result = trained("table")
    load = sign * pl.int_range(1, 61).cast(float)
    (target,) = targets_of(replace(result, held_out=result.held_out.with_columns(truth=load, estimate=load)))
    exceedance = load_spectrum(target)[1]
    assert "over 59.4 measured" in exceedance.reading
    assert exceedance.pages[""][0].traces[0]["y"][[0, -1]].tolist() == [60, 1]


@pytest.mark.parametrize("name", ["force", "wear", "state", "activity"])
def test_the_figures_follow_from_the_saved_predictions(trained, report, tmp_path, name):
    trained(name).save(tmp_path)
    saved = pl.read_csv(tmp_path / "predictions.csv", schema_overrides={"group": pl.String})
    assert f"scored is true: {saved['scored'].sum():,} of {len(saved):,}" in words(report(trained(name)))
    assert name != "force" or saved.filter(~pl.col("scored")).drop_nulls(["truth", "estimate"]).height
    for target, found in trained(name).metrics["targets"].items():
        rows, key = saved.filter("scored", target=target), trained(name).metrics["error_is"]

        def error(part, column="estimate"):
            if name in ("state", "activity"):
                return 1 - metrics.accuracy_score(part["truth"], part[column])
            measure = metrics.mean_absolute_error if name == "force" else metrics.root_mean_squared_error
            return measure(part["truth"], part[column])

        assert (len(rows), error(rows)) == pytest.approx((found["examples"], found["error"]))
        for part in found["per_group"]:
            assert error(rows.filter(group=part["group"])) == pytest.approx(part[key])
        if "low" in rows.columns:
            assert error(rows, "baseline") == pytest.approx(found["baseline"]["error"])
            assert rows["truth"].is_between(rows["low"], rows["high"]).mean() == pytest.approx(found["coverage"])
            for part in found["per_file"]:
                assert error(rows.filter(file=part["file"])) == pytest.approx(part[key])
        else:
            balanced = metrics.balanced_accuracy_score(rows["truth"], rows["estimate"])
            assert balanced == pytest.approx(found["balanced_accuracy"])
            assert 1 - rows["truth"].unique_counts().max() / len(rows) == pytest.approx(found["baseline"]["error"])


def test_the_wrong_time_follows_from_the_saved_predictions_and_the_index(timeline_run, shift_index, tmp_path):
    timeline_run.save(tmp_path)
    estimated = grindsense.timeline(pl.read_csv(tmp_path / "predictions.csv")).drop_nulls("confidence")
    pairs = estimated.join(shift_index, on="file")
    shared = pl.min_horizontal("end_s", "end_s_right") - pl.max_horizontal("start_s", "start_s_right")
    pairs = pairs.with_columns(seconds=shared.clip(0))
    wrong = pairs.filter(pl.col("estimate") != pl.col("doing"))["seconds"].sum() / pairs["seconds"].sum()
    assert wrong == pytest.approx(timeline_run.evaluation.targets["doing"].timeline.wrong_share, rel=0.01)


@pytest.mark.parametrize(("random_split", "flatters"), [(0.2, True), (0.29999, False), (0.4, False)])
def test_a_random_split_is_said_to_flatter_only_if_it_scores_better(trained, report, random_split, flatters):
    text = words(report(with_scores(trained("table"), error=0.3, random_split=random_split)))
    assert (text.count("which flatters"), text.count("no better")) == ((2, 0) if flatters else (0, 2))


def test_the_table_of_trials_has_their_mean_and_marks_a_meaningless_rmae(trained):
    target = targets_of(trained("table"))[0]
    table, errors = accuracy(target)[-1], [one.mae for one in target.metrics.score.per_group]
    assert [row[table.head.index("rMAE")] for row in table.rows] == ["meaningless"] * 3
    found = [float(row[table.head.index("MAE")]) for row in table.foot]
    assert found == pytest.approx([np.mean(errors), np.std(errors, ddof=1)], rel=0.01)


def test_a_budgets_cost_is_shown_where_it_is_known(trained, report):
    sizes = {"limit_bytes": 65536, "flash_bytes": 20481, "ram_bytes": 2048}
    errors = {"error": {"y": 0.3}, "unconstrained_error": {"y": 0.2}}
    text = words(report(with_metrics(trained("table"), budget=BudgetCost(**sizes, **errors))))
    assert "20.1 kB of flash, of 64 kB" in text
    assert "1.50 ×" in text
    unscored = with_metrics(trained("unvalidated"), budget=BudgetCost(**sizes, error={}, unconstrained_error={}))
    assert "cost in accuracy is not known" in words(report(unscored))


def test_a_thousand_like_findings_take_one_row_and_what_is_left_out_is_named(trained, report):
    clipped = {"level": "finding", "kind": "clipped", "channel": "a"}
    notes = [clipped | {"subject": f"{n}.csv", "message": f"It clips at {n}."} for n in range(1000)]
    notes.append({"level": "left out", "kind": "bad-data", "subject": "cut18.csv", "message": "it is corrupt."})
    text = words(report(with_metrics(trained("table"), notes=[Note(**note) for note in notes])))
    assert (text.count("clipped"), text.count("1,000 files"), text.count("cut18.csv")) == (1, 1, 1)


def test_an_adapted_model_shows_its_error_before_and_after(trained, tmp_path):
    old = trained("state")
    grindsense.adapt(old.monitor, old.study.index, output=tmp_path)
    text = words(tmp_path / "report.html")
    assert "Error before" in text
    assert "holds for new tools" not in text


def test_a_notebook_gets_the_verdict_and_the_table_without_scripts(trained):
    fragment = summary_html(trained("hostile"))
    assert trained("hostile").verdict[0] in html.unescape(fragment)
    assert "<table>" in fragment
    assert "<script" not in fragment
    assert "<i>" not in fragment


def with_scores(result, error, baseline=1.0, random_split=0.25, coverage=0.9, **changes):
    ((name, target),) = result.evaluation.targets.items()
    score = replace(target.score, error=error, baseline=Errors(error=baseline), coverage=coverage)
    changed = replace(target, score=score, random_split=Errors(error=random_split), **changes)
    return with_metrics(result, targets={name: changed})


def late(warning, dress_now):
    return SimpleNamespace(warning=Timing(warning, None), dress_now=Timing(dress_now, None))


def test_the_simulated_wear_has_its_unit_on_the_axes_and_a_bare_heading_has_none(trained):
    layouts = [
        next(iter(lives(targets_of(trained(name))[0])[0].pages.values()))[0].layout for name in ("wear", "unvalidated")
    ]
    assert [layout["yaxis"]["title"]["text"] for layout in layouts] == ["wear (µm)", "y"]


def test_long_names_stay_apart_and_a_matrix_of_them_fits(trained, report, visit):
    tab = visit(report(trained("wordy")))
    tab.evaluate("charts.forEach((chart) => chart.see())")
    labels = tab.locator(".annotation-text").all_text_contents()
    assert len(set(labels)) == len(labels) == 6
    assert tab.evaluate("[...document.querySelectorAll('.scroll')].every((box) => box.scrollWidth <= box.clientWidth)")


def test_no_saved_cell_starts_like_a_formula(trained, tmp_path):
    trained("wordy").save(tmp_path)
    cells = {cell for row in csv.reader((tmp_path / "predictions.csv").read_text("utf-8").splitlines()) for cell in row}
    assert "'=doing" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({}, None),
        ({"random_split": 0.1}, "Record more of them"),
        ({"error": 1.1, "random_split": 1.0}, "Do not rely on y"),
        ({"life": late(0, 2)}, 'act on "dress soon"'),
        ({"life": late(1, 2)}, "Set the limit"),
    ],
)
def test_each_weak_score_gets_its_remedy(trained, changes, remedy):
    lines = advice(with_scores(trained("table"), **{"error": 0.3} | changes))
    assert [remedy in line for line in lines] == [True] * bool(remedy)


def test_advice_does_not_repeat_the_verdicts_remedy(trained):
    narrow = with_scores(trained("table"), error=0.3, random_split=0.1, coverage=0.5)
    assert " ".join(narrow.verdict + advice(narrow)).count("Record more") == 1
    assert "Tune it to each" in advice(narrow)[0]


def test_the_axis_of_passes_left_covers_an_estimate_that_is_far_too_high(trained):
    result = trained("wear")
    hopeful = replace(result, held_out=result.held_out.with_columns(passes_left=pl.col("passes_left") + 500))
    (plots,) = life_left(targets_of(hopeful)[0])[0].pages.values()
    assert all(500 < np.nanmax(plot.traces[1]["y"]) < plot.layout["yaxis"]["range"][1] for plot in plots)


def test_the_setup_has_units_and_no_empty_column(trained):
    inputs, settings, _ = setup(trained("force"))
    assert inputs.head == ["Name", "Unit", "Rate (Hz)"]
    assert ["window (s)", "0.1"] in settings.rows
    assert setup(trained("table"))[0].head == ["Name"]


def test_a_rise_that_chance_explains_names_no_sensor(trained):
    def reading(rise):
        (target,) = targets_of(with_scores(trained("table"), error=1.0, importance={"a": rise, "b": 0.0}))
        return importance(target)[0].reading

    assert "no single input" in reading(0.005)
    assert "leans most on a." in reading(0.5)


def test_lives_take_the_orders_unit_and_are_called_unseen_only_if_they_were():
    number = np.tile(np.arange(12), 3)
    table = pl.DataFrame({"cut [min]": number, "load": np.random.default_rng(0).normal(number), "vb": number**1.5})
    table = table.with_columns(tool=np.arange(36) // 12)
    result = grindsense.train("wear", table, target="vb", order="cut [min]", group="tool", folds=2)
    (chart,) = lives(targets_of(result)[0])
    assert "never saw it" in chart.reading
    assert next(iter(chart.pages.values()))[0].layout["xaxis"]["title"]["text"] == "Age (min)"
    mixed = replace(result, examples=replace(result.examples, group=np.arange(36) % 3))
    assert "saw other passes of the same life" in lives(targets_of(mixed)[0])[0].reading


def enlarged(result, files, windows):
    """The first target's held-out rows, repeated. The last file is the worst, and has one peak."""
    name, count = result.examples.targets[0], files * windows
    rows, scores = result.held_out.filter(target=name), result.evaluation.targets[name]
    at = pl.int_range(count)
    rows = rows[np.arange(count) % len(rows)].with_columns(
        file=pl.format("{}.csv", at // windows),
        start_s=at % windows / 10,
        end_s=(at % windows + 1) / 10,
        truth=pl.when(at == count - 7).then(999.0).otherwise("truth"),
    )
    per_file = [replace(scores.score.per_file[0], file=f"{number}.csv", error=number) for number in range(files)]
    targets = result.evaluation.targets | {name: replace(scores, score=replace(scores.score, per_file=per_file))}
    others = result.held_out.filter(pl.col("target") != name)
    return replace(with_metrics(result, targets=targets), held_out=pl.concat([rows, others]))


@pytest.mark.parametrize(("files", "windows"), [(2000, 100), (2, 100_000)])
def test_a_large_study_gives_a_small_page_that_keeps_the_worst_and_the_peaks(trained, report, files, windows):
    large = enlarged(trained("force"), files, windows)
    target = targets_of(large)[0]
    (plot,) = estimates(target)[0].pages[""]
    (worst,) = (piece for piece in plot.pieces if piece.label.startswith(f"{files - 1}.csv"))
    x, y = (plot.traces[1][key][worst.start : worst.stop] for key in "xy")
    assert (np.nanmax(y), x[np.nanargmax(y)] - worst.shift) == pytest.approx((999, (windows - 6.5) / 10))
    assert f"{files - 1}.csv" in [row[0] for row in accuracy(target)[2].rows[:1000]]
    assert report(large).stat().st_size < 8e6


def test_the_pages_import_no_heavy_library():
    code = "import sys, grindsense.report.training, grindsense.report.inspection; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"plotly", "scipy.signal", "sklearn"} & set(loaded)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_score_of_a_single_example_says_so_at_the_top(tmp_path):
    """The two tools' units differ, so each one's model refuses all of the other's rows but one."""
    noise, scales = np.random.default_rng(0).uniform(1, 2, (2, 12)), np.repeat([1, 1e6], 6)
    a = np.where(np.arange(12) == 7, 1.5, noise[0] * scales)
    table = pl.DataFrame({"tool": np.arange(12) // 6, "y": np.arange(12) % 6, "a": a, "b": noise[1] / scales})
    write_report(grindsense.train("force", table, target="y", group="tool"), tmp_path / "report.html")
    assert "held out by tool, without 11 of 12 examples" in (tmp_path / "report.html").read_text(encoding="utf-8")
