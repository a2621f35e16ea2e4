"""The C against Python. The self-test does the comparing, here on whole recordings and under sanitizers."""

import subprocess

import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense.algorithms.gp.fit import fit_gp
from grindsense.algorithms.svr import fit_svr
from grindsense.algorithms.trees.forests import fit_extra_trees
from grindsense.core.atomic import write_text
from grindsense.embedded import toolchain
from grindsense.embedded.folder import files_of
from grindsense.embedded.footprint import flash_bytes, ram_bytes
from grindsense.embedded.layout import Layout
from grindsense.embedded.processors import CORTEX_M4F, PROCESSORS
from grindsense.features import catalogue
from grindsense.features.history import VIEWS, History
from grindsense.frontends.windows import WindowCutter
from grindsense.model.countdown import VERDICTS
from grindsense.model.head import Member
from grindsense.recipe.derived import Derived, parse_derived
from grindsense.runtime.linear import Linear
from grindsense.runtime.shapes import BASES, SHAPES
from grindsense.runtime.tracking import Tracking
from grindsense.selection.scale import standardise_compressed

SANITIZED = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
DUMP = """
#include <stdio.h>
#include "grindsense.h"
static grindsense_state state;
int main(void) {
    double sample[GRINDSENSE_INPUTS];
    grindsense_result result;
    grindsense_reset(&state, 0);
    while (fread(sample, sizeof sample, 1, stdin))
        if (grindsense_push(&state, sample, &result)) fwrite(state.columns, sizeof(double), GS_COLUMNS, stdout);
    return 0;
}
"""


def written(model, folder):
    for name, text in files_of(model).items():
        write_text(folder / name, text)
    return folder


def agreement(model, folder, compiler):
    words = toolchain.self_test(written(model, folder), compiler, SANITIZED).split()
    return int(words[0]), int(words[2])


def on(model, pieces):
    return model.but(excerpt=model.excerpt.but(pieces=tuple(pieces)))


def recordings(result):
    return [file.whole().values.T.copy() for files in result.examples.signals.values() for file in files]


def damaged(samples):
    samples = samples.copy()
    samples[0, 0] = samples[333, -1] = np.nan
    samples[700:703, 0] = 1e35
    samples[len(samples) // 2 :][:400, 1] = np.nan
    samples[-500:, 0] += 30 * np.nanstd(samples[800:, 0])
    return samples


def shaking(count, offset=0.0):
    """Three axes with a drifting tone and its harmonic, after a flat start."""
    phase = 2 * np.pi * np.cumsum(np.linspace(90, 140, count)) / 1000
    noise = np.random.default_rng(0).normal(size=(count, 3))
    samples = noise * [0.3, 0.5, 2] + np.sin(phase[:, None] + [0, 1, 2]) * 3 + np.sin(2 * phase[:, None])
    samples[:130] = samples[130]
    return samples + np.array([0, offset, -1])


WITH_STATE = [
    "lowpass(b, 20)",
    "envelope(bandpass(a, 80, 150))",
    "order(b, 6000 * sqrt(x1 - 99), 1)",
    "order(a, 9e3, 0.7)",
]


def reading(columns):
    weights = np.zeros((len(columns), 1))
    return Member(name="all", columns=tuple(columns), model=Linear(weights=weights, bias=np.zeros(1)))


def columns_in_python(model):
    samples = model.excerpt.pieces[0]
    rows = WindowCutter(model.front, model.features, 1000).whole(samples.T.copy(), np.arange(len(samples)) / 1000)
    return History(model.features, model.columns).push(rows.x, rows.fresh, rows.bad)


def columns_in_c(model, folder, compiler):
    (written(model, folder) / "selftest.c").write_text(DUMP)
    program = folder / "dump"
    subprocess.run([compiler, *toolchain.STRICT, *SANITIZED, *folder.glob("*.c"), "-lm", "-o", program], check=True)
    done = subprocess.run([program], input=model.excerpt.pieces[0].tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout).reshape(-1, len(model.columns))


def check_bounds(model, folder):
    flash, state = toolchain.measured_bytes(written(model, folder))
    assert 0.7 * flash_bytes(model) < flash <= flash_bytes(model)
    assert state + 1024 <= ram_bytes(model)


@pytest.mark.parametrize("processor", [one for one in PROCESSORS if one != CORTEX_M4F], ids=lambda one: one.name)
def test_the_bounds_hold_on_every_other_processor(every_learner, cross_compiler, tmp_path, processor):
    """In single precision, for which a core with no FPU needs the most routines."""
    model = every_learner.but(study=every_learner.study.but(budget=2**22, processor=processor.name))
    flash, state = toolchain.measured_bytes(written(model, tmp_path), processor)
    assert flash_bytes(model) - 5000 < flash <= flash_bytes(model)
    assert state + 1024 <= ram_bytes(model)


@pytest.fixture(params=[(101, 37, False), (64, 100, True)], ids=["double", "single"])
def every_feature(request, by_hand):
    size, hop, single = request.param
    stats = {*catalogue.force_bank(size, 1000), *(stat for own in catalogue.FAMILIES.values() for stat in own)}
    columns = [f"{channel}:{stat}" for channel in ("a", "b", "size", "total") for stat in sorted(stats)]
    columns += ["a~b:corr", "c~size:corr", *(f"a:sd|{view}{rows}" for view in VIEWS[1:] for rows in (3, 20))]
    derived = [Derived(name="size", kind="magnitude", of=("a", "c")), Derived(name="total", kind="sum", of=("a", "c"))]
    samples = shaking(4000, offset=1e7)
    samples[1500, 0], samples[2000, 2] = 500, np.nan
    filters = {"clip_outliers": True, "rolling_mean": 2}
    return by_hand(samples, [reading(columns)], size=size, hop=hop, single=single, derived=derived, **filters)


def test_every_statistic_filter_and_view_agrees_despite_a_large_offset(every_feature, compiler, tmp_path):
    wanted, got = columns_in_python(every_feature), columns_in_c(every_feature, tmp_path, compiler)
    assert np.array_equal(np.isnan(got), np.isnan(wanted))
    wanted, got = np.nan_to_num(wanted), np.nan_to_num(got)
    # Relative to how much a column varies, so that the offset cannot hide an error.
    allowed = (1e-4 if Layout(every_feature).is_single else 1e-7) * np.ptp(wanted, axis=0)
    is_near = np.abs(got - wanted) <= allowed + 1e-14 * np.abs(wanted) + 1e-12
    is_rounded = np.array(
        ["b:" in name and ("abs" in name or "_a" in name or "factor" in name) for name in every_feature.columns]
    )
    is_near |= is_rounded & np.isclose(got, wanted, rtol=1e-5)
    assert [name for name, near in zip(every_feature.columns, is_near.all(axis=0), strict=True) if not near] == []


def test_the_bounds_hold_with_every_statistic(every_feature, cross_compiler, tmp_path):
    check_bounds(every_feature, tmp_path)


@pytest.mark.parametrize("single", [False, True])
def test_shaft_speed_agrees_and_is_bounded(by_hand, compiler, cross_compiler, tmp_path, single):
    shaft = Derived(name="rpm", kind="shaft_speed", of=("a", "b", "c"))
    samples = np.vstack([shaking(4000), np.random.default_rng(1).normal(size=(1000, 3))])
    model = by_hand(samples, [reading(["rpm:mean"])], single=single, derived=[shaft])
    check_bounds(model, tmp_path)
    wanted = columns_in_python(model)
    assert wanted.max() > 8000
    assert columns_in_c(model, tmp_path, compiler) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(
    ("single", "formulas"),
    [
        (True, ["a*b"]),
        *(
            (single, ["-sqrt(a) * abs(b) / (c - c) + sum(a,b)^3 / magnitude(a,b,c) - sqrt(c)", *WITH_STATE])
            for single in (False, True)
        ),
    ],
)
def test_formulas_agree_and_are_bounded(by_hand, compiler, cross_compiler, tmp_path, single, formulas):
    derived = [parse_derived(f"x{number}={formula}") for number, formula in enumerate(formulas)]
    columns = [f"{one.name}:{stat}" for one in derived for stat in ("mean", "sd")]
    model = by_hand(shaking(2000, offset=100), [reading(columns)], single=single, derived=derived)
    check_bounds(model, tmp_path)
    wanted = columns_in_python(model)
    assert np.ptp(wanted, axis=0).all()
    assert (
        abs(columns_in_c(model, tmp_path, compiler) - wanted) <= (1e-5 if single else 1e-9) * abs(wanted).max(0)
    ).all()


@pytest.fixture(scope="module")
def every_learner(by_hand):
    samples, columns = shaking(3000), ("a:sd", "b:mean", "c:energy")
    x = columns_in_python(by_hand(samples, [reading(columns)]))
    scaling = standardise_compressed(x, 0.1)[0].but(knee=np.array([0.0, 0.0, 5.0]))
    scaling = scaling.but(centre=scaling.centre * [1, 1, 0], scale=np.ones(3), low=np.array([1.0, -1, 0]))
    z = scaling.apply(x)
    y = np.sin(3 * z[:, 0]) + z[:, 1] * z[:, 2]
    fitted = [fit_gp(z[::3], y[::3], shape=shape, basis=BASES[at % 3]) for at, shape in enumerate(SHAPES)]
    fitted += [fit_svr(z, y, degree=degree) for degree in (1, 3)]
    fitted += [fit_extra_trees(z, own[:, None], trees=3)[0] for own in (y, 0 * y)]
    members = [Member(name="one", columns=columns, scaling=scaling, model=model) for model in fitted]
    return by_hand(samples, members, by_spread=True)


def test_every_kernel_shape_and_the_spread_agree(every_learner, compiler, tmp_path):
    assert Layout(every_learner).parts >= {"spread", "powers", "knees", "trees"}
    assert agreement(every_learner, tmp_path, compiler) == (148, 148)


def test_the_bounds_hold_with_every_learner(every_learner, cross_compiler, tmp_path):
    check_bounds(every_learner, tmp_path)


@pytest.mark.parametrize("task", ["force", "state", "activity"])
def test_whole_recordings_agree_with_their_faults(trained, compiler, tmp_path, task):
    result = trained(task)
    agreeing, count = agreement(on(result.monitor.model, [damaged(np.vstack(recordings(result)))]), tmp_path, compiler)
    assert count > 100
    assert agreeing >= 0.999 * count


def test_the_vectors_are_what_a_stream_gives(trained):
    monitor = trained("force").monitor
    estimates = monitor.stream().push(monitor.model.excerpt.pieces[0])["estimate"]
    text = files_of(monitor.model)["selftest_vectors.h"]
    assert len(estimates) == 48
    assert all(repr(value) in text for value in estimates)


def test_a_force_model_without_a_budget_agrees(trained, compiler, tmp_path):
    result = trained("force", budget=None, per=None, inputs="acc*,current")
    assert Layout(result.monitor.model).parts >= {"shaft", "order", "spectrum", "wavelets"}
    agreeing, count = agreement(on(result.monitor.model, [np.vstack(recordings(result))]), tmp_path, compiler)
    assert agreeing >= 0.999 * count > 100


def test_a_life_of_passes_agrees_with_its_faults(trained, compiler, tmp_path):
    result = trained("wear")
    pieces = [piece[::4].copy() for piece in recordings(result)]
    pieces[4][:200] = 1e35
    pieces[8][5:9] = np.nan
    pieces[12] = pieces[12][:2]
    pieces[16] = np.ones_like(pieces[16]) * pieces[16][0]
    model = on(result.monitor.model, pieces)
    head = model.heads[0]
    tracking = head.blends[0].tracking or Tracking(up=0.4, down=0.2, most=2, first=0.5)
    model = model.but(heads=[head.but(blends=[head.blends[0].but(tracking=tracking), *head.blends[1:]])])
    assert agreement(model, tmp_path, compiler) == (14, 14)


def test_table_rows_agree_with_settings_lives_and_empty_cells(compiler, tmp_path):
    rng = np.random.default_rng(0)
    age, feed = np.tile(np.arange(1.0, 31), 4), np.repeat([1.0, 2, 1.5, 3], 30)
    wear = np.sqrt(age) * feed
    cells = {name: wear * gain + rng.normal(size=120) for name, gain in (("a|b", 1), ("c", -2), ("d", 0), ("e", 0))}
    labels = {"tool": np.repeat(list("ABCD"), 30), "pass": age, "feed": feed, "oil": np.repeat(["dry", "wet"], 60)}
    keys = {"group": "tool", "order": "pass", "settings": "feed,oil", "limit": 5, "validate": False}
    table = pl.DataFrame(cells | labels | {"wear": wear})
    model = grindsense.train("wear", table, target="wear", budget="48kB", **keys).monitor.model
    rows = table.select(model.front.channels).to_numpy().copy()
    rows[3, 0], rows[7], rows[9] = np.nan, np.nan, 1e35
    assert agreement(on(model, [rows]), tmp_path, compiler) == (120, 120)


MEASURING = """
#include <math.h>
#include <stdio.h>
#include "grindsense.h"
static grindsense_state state;
int main(void) {
    double row[GRINDSENSE_INPUTS + 1];
    grindsense_result result;
    grindsense_reset(&state, 0);
    grindsense_dressed(&state);
    while (fread(row, sizeof row, 1, stdin)) {
        grindsense_row(&state, row, &result);
        grindsense_number n = result.targets[0];
        double out[] = {n.estimate, n.low, n.high, n.passes_left, n.passes_left_low, n.passes_left_high, n.verdict};
        fwrite(out, sizeof out, 1, stdout);
        if (!isnan(row[GRINDSENSE_INPUTS])) grindsense_measured(&state, 0, row[GRINDSENSE_INPUTS]);
    }
    return 0;
}
"""


@pytest.mark.parametrize("sign", [1, -1])
def test_measurements_and_the_countdown_agree_beyond_the_ages_of_training(compiler, tmp_path, sign):
    rng = np.random.default_rng(0)
    wear = (np.tile(np.arange(1, 21), 6) * np.repeat(rng.uniform(0.7, 1.3, 6), 20)) ** 1.5
    table = pl.DataFrame({"tool": np.arange(120) // 20, "load": wear + rng.normal(0, 6, 120), "vb": sign * wear})
    monitor = grindsense.train("wear", table, target="vb", group="tool", limit=sign * 60, validate=False).monitor
    passes = np.column_stack([np.linspace(0, 90, 40) + rng.normal(0, 8, 40), np.full(40, np.nan)])
    passes[[5, 12, 25], 1], passes[[12, 30], 0] = sign * np.array([20, 25, 40]), np.nan
    stream, frames = monitor.stream(), []
    for load, measured in passes:
        frames.append(stream.push({"load": load}))
        if np.isfinite(measured):
            stream.measured(measured)
    verdict = pl.col("verdict").replace_strict(VERDICTS, range(3), default=-1)
    wanted = pl.concat(frames).select("estimate", "low", "high", "^passes_left.*$", verdict).to_numpy()

    (written(monitor.model, tmp_path) / "selftest.c").write_text(MEASURING)
    program = tmp_path / "measuring"
    subprocess.run([compiler, *toolchain.STRICT, *tmp_path.glob("*.c"), "-lm", "-o", program], check=True)
    got = subprocess.run([program], input=passes.tobytes(), capture_output=True, check=True).stdout
    np.testing.assert_allclose(np.frombuffer(got).reshape(wanted.shape), wanted, rtol=1e-4, atol=1e-4)
