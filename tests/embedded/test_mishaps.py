"""The C against Python, when the logger or a sensor misbehaves."""

import subprocess

import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense.core.atomic import write_text
from grindsense.embedded.folder import files_of
from grindsense.frontends.causes import STATUSES, Cause, Fault
from grindsense.simulate import grinder

# Each record is the number of samples that were lost before it, and then a sample or a table's row.
DRIVER = """
#include <stdio.h>
#include "grindsense.h"
static grindsense_state state;
static grindsense_result r;
static void print(void) {
    printf("%d %d %d %.9g %.9g\\n", r.status, r.cause, r.input, r.targets[0].estimate, r.targets[0].low);
}
int main(void) {
    double record[1 + GRINDSENSE_INPUTS];
    grindsense_reset(&state, 0);
    while (fread(record, sizeof record, 1, stdin)) {
#if GRINDSENSE_WINDOWS
        if (grindsense_gap(&state, (uint32_t)record[0], &r)) print();
        if (grindsense_push(&state, record + 1, &r)) print();
#else
        grindsense_row(&state, record + 1, &r), print();
#endif
    }
    return 0;
}
"""


TIMELINE_DRIVER = """
#include <stdio.h>
#include "grindsense.h"
static grindsense_state state;
static grindsense_result r;
static void print_all(int more) {
    for (; more; more = grindsense_more(&state, &r))
        printf("%d %d %.9g %.9g\\n", r.status, r.label, r.confidence, r.end / GRINDSENSE_RATE_HZ);
}
int main(void) {
    double record[1 + GRINDSENSE_INPUTS];
    grindsense_reset(&state, 0);
    while (fread(record, sizeof record, 1, stdin)) {
        print_all(grindsense_gap(&state, (uint32_t)record[0], &r));
        print_all(grindsense_push(&state, record + 1, &r));
    }
    print_all(grindsense_finish(&state, &r));
    return 0;
}
"""


def in_c(model, records, folder, compiler, driver=DRIVER):
    files = {name: text for name, text in files_of(model).items() if "/" not in name and "selftest" not in name}
    for name, text in (files | {"driver.c": driver}).items():
        write_text(folder / name, text)
    flags = ["-std=c99", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run([compiler, *flags, *folder.glob("*.c"), "-lm", "-o", folder / "driver"], check=True)
    done = subprocess.run([folder / "driver"], input=records.tobytes(), capture_output=True, check=True)
    return np.loadtxt(done.stdout.splitlines())


def assert_alike(results, estimates, inputs):
    status, cause, at, estimate, low = results.T
    assert [STATUSES[int(number)] for number in status] == estimates["status"].to_list()
    for number, place, reason in zip(cause, at, estimates["reason"], strict=True):
        places = [int(place)] if number >= Cause.LOST else range(len(inputs))
        assert reason in {Fault(Cause(number), one).reason(inputs) for one in places}
    assert np.c_[estimate, low] == pytest.approx(estimates["estimate", "low"].to_numpy(), abs=0.05, nan_ok=True)


def test_gaps_starts_and_dead_sensors_give_the_same_rows_in_c(tmp_path, compiler):
    index = grinder.write_study(
        tmp_path, trials=3, seconds=10, machines=list(grinder.MACHINES)[:1], discs=list(grinder.DISCS)[:1]
    )
    keys = {"target": "normal", "derive": "normal=sum(Fz1,Fz2,Fz3)", "budget": "64kB", "validate": False}
    monitor = grindsense.train("force", index, **keys).monitor
    recording = grindsense.read(index.parent / pl.read_csv(index)["file"][0])
    once = np.column_stack([recording[name].values for name in monitor.channels])
    samples = np.vstack([once[4000:], once, once])
    samples[1000:1400, 1], samples[2000:2300, 2], samples[2600:2700, 0] = np.nan, samples[2000, 2], 1e12
    samples[22_000:22_500, 0] *= 8
    samples[23_000:23_500, :2] = samples[23_000:23_500, 1::-1]
    kept = np.ones(len(samples), bool)
    kept[9003:9009] = kept[10_010:10_090] = kept[11_000:13_550] = False
    places = np.flatnonzero(kept)

    stream = monitor.stream()
    estimates = pl.concat([stream.push(samples[kept], places / stream.rate_hz), stream.finish()])
    assert {"ok", "unfamiliar", "bad-data"} <= set(estimates["status"])
    records = np.c_[np.diff(places, prepend=-1) - 1, samples[kept]]
    assert_alike(in_c(monitor.model, records, tmp_path / "c", compiler), estimates, monitor.channels)


@pytest.mark.parametrize("keys", [{}, {"delay": 0, "smooth": 2}])
def test_a_timeline_is_the_same_in_c_under_mishaps(keys, shift_index, make_shift, tmp_path, compiler):
    keys = keys | {"target": "doing", "group": "who", "budget": "48kB", "validate": False}
    monitor = grindsense.train("activity", shift_index, **keys).monitor
    samples = make_shift(9, bouts=30)[0].select(monitor.channels).to_numpy()
    samples[300:340, 0], samples[700:800, 1], samples[1000:1010, 0] = np.nan, samples[700, 1], 1e12
    samples[1200:1300] *= 30
    kept = np.ones(len(samples), bool)
    for start, lost in [(1500, 2), (1600, 5), (1700, 9), (1800, 40), (1855, 30), (2000, 900), (2950, 700)]:
        kept[start : start + lost] = False
    places = np.flatnonzero(kept)

    stream = monitor.stream()
    estimates = pl.concat([stream.push(samples[kept], places / stream.rate_hz), stream.finish()])
    assert {"ok", "unfamiliar", "bad-data"} <= set(estimates["status"])
    records = np.c_[np.diff(places, prepend=-1) - 1, samples[kept]]
    status, label, confidence, end_s = in_c(monitor.model, records, tmp_path / "c", compiler, TIMELINE_DRIVER).T
    classes = [*monitor.model.heads[0].classes, None]
    assert end_s == pytest.approx(estimates["end_s"].to_numpy())
    assert [STATUSES[int(number)] for number in status] == estimates["status"].to_list()
    assert [classes[int(number)] for number in label] == estimates["estimate"].to_list()
    assert confidence == pytest.approx(estimates["confidence"].to_numpy(), abs=0.01, nan_ok=True)
    assert "results agree" in grindsense.export_c(monitor, tmp_path / "exported").self_test


def test_empty_cells_and_novel_rows_give_the_same_status_in_c(tmp_path, compiler):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1)) + 0.1 * rng.normal(size=(300, 6))
    rows = pl.DataFrame(x, list("abcdef")).with_columns(y=pl.col("a") * 2 + pl.Series(rng.normal(size=300)))
    monitor = grindsense.train("force", rows, target="y", budget="64kB", validate=False).monitor
    new = np.where(rng.random(x.shape) < 0.1, np.nan, x * np.where(rng.random(x.shape) < 0.05, -1, 1))[:100]
    new[np.isnan(new).sum(axis=1) > 2] = 0
    estimates = monitor.predict(new)
    assert {"ok", "unfamiliar"} <= set(estimates["status"])
    assert monitor.model.features == sorted(monitor.channels, key=monitor.model.features.index)
    assert_alike(in_c(monitor.model, np.c_[np.zeros(100), new], tmp_path, compiler), estimates, monitor.channels)


def test_export_says_what_a_small_budget_leaves_out(force_index, tmp_path):
    monitor = grindsense.train("force", force_index, target="Fz", budget="16kB", validate=False).monitor
    told = str(grindsense.export_c(monitor, tmp_path))
    assert "Left out: the check for rows that are unlike the training data as a whole" in told
    assert "Left out: time stamps. Call grindsense_gap" in told
