import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import grindsense
from grindsense.frontends.rows import FeatureRows
from grindsense.learners.problem import Problem
from grindsense.model.context import AGE_COLUMN, Context

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings beside the project, which is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


def force_trial(number, seconds=6, rate=200):
    """A made-up rig: the current follows the force, and the shaking grows with it."""
    rng = np.random.default_rng(number)
    time = np.arange(seconds * rate) / rate
    force = 20 + 8 * np.sin(2 * np.pi * rng.uniform(0.3, 0.6) * time + rng.uniform(0, 6))
    return pl.DataFrame(
        {
            "time [s]": time,
            "current [A]": 2 + 0.1 * force + rng.normal(0, 0.05, len(time)),
            "shake [g]": 0.05 * force * rng.normal(size=len(time)),
            "Fz [N]": force,
        }
    )


@pytest.fixture(scope="session")
def make_force_trial():
    return force_trial


@pytest.fixture(scope="session")
def force_index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("force")
    for number in range(4):
        force_trial(number).write_csv(folder / f"t{number}.csv")
    (folder / "index.csv").write_text("file,trial\n" + "".join(f"t{n}.csv,t{n}\n" for n in range(4)))
    return folder / "index.csv"


@pytest.fixture(scope="session")
def force_run(force_index):
    return grindsense.train("force", force_index, target="Fz", group="trial", output=force_index.with_name("run"))


SHIFT_RATE = 50
WORK = {"other": (0, 0), "drilling": (1, 17), "sanding": (1, 6), "sawing": (2, 2.5)}
"""The amplitude and the frequency of each simulated activity."""


def shift(number, bouts=24, *, scripted=False, work=WORK):
    """A simulated recording of bouts of 1 to 6 s, and its stretches. They come in a random order, or a fixed one."""
    rng = np.random.default_rng(number)
    kinds = np.cumsum(np.ones(bouts, int) if scripted else rng.integers(1, len(work), bouts)) % len(work)
    lengths = rng.integers(SHIFT_RATE, 6 * SHIFT_RATE, bouts)
    time = np.arange(lengths.sum()) / SHIFT_RATE
    amplitude, hz = np.repeat(np.array(list(work.values()))[kinds], lengths, axis=0).T
    tone = rng.uniform(0.8, 1.2) * amplitude * np.sin(2 * np.pi * hz * time)
    noise = rng.normal(0, 0.5, (2, len(time)))
    recording = pl.DataFrame({"time": time, "shake": tone + noise[0], "current": 3 + (amplitude > 0) + noise[1]})
    end_s = np.cumsum(lengths) / SHIFT_RATE
    stretches = {"doing": np.array(list(work))[kinds], "start_s": np.r_[0, end_s[:-1]], "end_s": end_s}
    return recording, pl.DataFrame(stretches)


@pytest.fixture(scope="session")
def make_shift():
    return shift


@pytest.fixture(scope="session")
def write_shifts(tmp_path_factory):
    """The index of a few shifts, as a frame."""

    def write(count=3, **shape):
        folder, parts = tmp_path_factory.mktemp("shifts"), []
        for number in range(count):
            recording, stretches = shift(number, **shape)
            recording.write_csv(path := folder / f"shift{number}.csv")
            parts.append(stretches.with_columns(file=pl.lit(str(path)), who=pl.lit(f"p{number}")))
        return pl.concat(parts)

    return write


@pytest.fixture(scope="session")
def shift_index(write_shifts):
    return write_shifts()


@pytest.fixture(scope="session")
def timeline_run(shift_index):
    return grindsense.train("activity", shift_index, target="doing", group="who")


@pytest.fixture(scope="module")
def browser():
    """Closed after each module, since a thread can run only one Playwright and its event loop."""
    api = pytest.importorskip("playwright.sync_api")
    if (program := shutil.which("chromium")) is None:
        pytest.skip("chromium is absent")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def problem_of(classes=(), rows=120):
    """Four groups of made-up rows. The age, the first feature and the raw windows' loudness all follow the label."""
    rng = np.random.default_rng(0)
    y = np.arange(rows) % len(classes) if classes else rng.uniform(0, 2, rows)
    x = np.column_stack([y + rng.normal(0, 0.1, rows), rng.normal(size=(rows, 4)), 1 + 10 * y])
    windows = (1 + 4 * y[:, None, None]) * rng.normal(size=(rows, 1, 40))
    features, start_s, yes = [f"c{at}:mean" for at in range(5)], np.arange(rows, dtype=float), np.ones(rows, bool)
    return Problem(
        target="y",
        unit="",
        rows=replace(
            FeatureRows.of([*features, AGE_COLUMN], x, start_s, start_s + 1), windows=windows.astype(np.float32)
        ),
        y=y.astype(float),
        judged=yes,
        original=yes,
        idle=~yes,
        group=np.arange(rows) * 4 // rows,
        classes=classes,
        views={"plain": features, "clock": [AGE_COLUMN]},
        channels=(0,),
        context=Context(),
        smooth=1,
        loss="brier" if classes else "squared",
        seed=0,
    )


@pytest.fixture(scope="session")
def make_problem():
    return problem_of
