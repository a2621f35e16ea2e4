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
