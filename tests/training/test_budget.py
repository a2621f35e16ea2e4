import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense.algorithms.trees.forests import fit_extra_trees
from grindsense.core.errors import GrindsenseError
from grindsense.embedded.footprint import flash_bytes
from grindsense.embedded.layout import Layout, part_of
from grindsense.embedded.packing import is_packed, packed
from grindsense.features import catalogue
from grindsense.tasks.preset import Preset
from grindsense.training.data import passes


def recordings(task):
    """Six recordings, whose loudness gives the class, and whose current gives the force."""
    rng, frames = np.random.default_rng(0), []
    for number in range(6):
        force = np.repeat(rng.uniform(0, 10, 40), 20)
        channels = {"current": force + rng.normal(size=800), "shake": rng.normal(size=800) * (1 + number % 2)}
        frames.append(pl.DataFrame(channels | ({"force": force} if task == "force" else {})))
    return frames


def train(task, **keys):
    labels = {"person": list("aabbcc"), "kind": ["calm", "loud"] * 3}
    if task == "wear":
        rng, age = np.random.default_rng(0), np.tile(np.arange(1.0, 21), 3)
        cells = {f"sensor {at}": np.sqrt(age) * at + rng.normal(size=60) for at in range(12)}
        table = pl.DataFrame(
            cells | {"tool": np.repeat(list("abc"), 20), "pass": age, "wear": np.sqrt(age) + cells["sensor 0"]}
        )
        return grindsense.train(task, table, target="wear", group="tool", order="pass", **keys)
    keys = {"target": "force" if task == "force" else "kind", "group": "person", "rate": 200, "window": 0.1} | keys
    return grindsense.train(task, pl.DataFrame(labels), recordings=recordings(task), **keys)


@pytest.mark.parametrize("task", ["force", "wear", "activity"])
def test_every_budget_from_the_smallest_named_is_kept(task):
    with pytest.raises(GrindsenseError, match="too small") as refusal:
        train(task, budget="4kB", validate=False)
    smallest = float(re.search(r"study is ([\d.]+) kB", str(refusal.value))[1])
    with pytest.raises(GrindsenseError, match="too small"):
        train(task, budget=f"{smallest - 0.2:.1f}kB", validate=False)
    for size in (smallest, smallest + 3, 24, 28, 64):
        result = train(task, budget=f"{size}kB", validate=False)
        assert result.metrics["budget"]["flash_bytes"] == flash_bytes(result.monitor.model) <= round(size * 1024)
        assert {"packed_trees", "packed_kernels"} <= Layout(result.monitor.model).parts


def test_a_model_reads_fewer_columns_to_fit_its_ram_and_too_little_is_refused():
    keys = {"budget": "64kB", "validate": False}
    ram = train("force", **keys).metrics["budget"]["ram_bytes"] * 2 // 3
    result = train("force", ram=ram, processor="Cortex-M3", **keys)
    assert result.metrics["budget"]["ram_bytes"] <= result.metrics["budget"]["ram_limit_bytes"] == ram
    assert re.search(r"On a Cortex-M3 .* of the [\d.]+ kB of RAM", " ".join(result.verdict))
    with pytest.raises(GrindsenseError, match=r"1 kB of RAM is too little.*shorter --window"):
        train("force", ram="1kB", **keys)
    with pytest.raises(GrindsenseError, match="--ram goes with --budget"):
        train("force", ram="16kB")


def test_the_cost_is_scored_on_the_folds_of_a_run_without_a_budget():
    result, free = train("force", budget="32kB"), train("force")
    budget, scores = result.metrics["budget"], result.metrics["targets"]["force"]
    assert budget["limit_bytes"] == 32 * 1024
    assert budget["error"] == {"force": scores["error"]}
    assert budget["unconstrained_error"] == {"force": pytest.approx(free.metrics["targets"]["force"]["error"])}
    assert scores["error"] < 0.2 * scores["baseline"]["error"]
    assert "of the 32 kB of flash" in " ".join(result.verdict)


def test_pretraining_stays_within_the_budget():
    rng = np.random.default_rng(0)
    kinds = np.arange(240) % 3
    table = pl.DataFrame({f"x{at}": rng.normal(kinds * (at % 4), 2) for at in range(40)} | {"kind": kinds})
    keys = {"target": "kind", "pretrain": table[120:], "validate": False}
    for size in (13_000, 30_000):
        assert flash_bytes(grindsense.train("state", table[:120], budget=size, **keys).monitor.model) <= size


@pytest.mark.parametrize("task", ["wear", "activity"])
def test_a_paper_model_that_c_lacks_is_refused_before_training(task):
    with pytest.raises(GrindsenseError, match="Leave out --method or --budget"):
        train(task, budget="64kB", method="paper")


def test_packing_changes_a_forest_little():
    x = np.random.default_rng(0).normal(size=(500, 3)) + np.array([0, 1e6, 0])
    y = x[:, :1] + np.sin(x[:, 1:2])
    trees = fit_extra_trees(x, y, trees=20, most_leaves=32)[0]
    small = packed(trees, np.full(3, 1e-4))
    assert is_packed(small)
    assert not is_packed(trees)
    assert np.abs(small.predict(x) - trees.predict(x)).mean() < 0.005 * y.std()


def test_a_budget_passes_over_a_numpy_statistic_whatever_its_name(monkeypatch):
    monkeypatch.setitem(catalogue.IN_NUMPY, "dbfs", "loudness")
    monkeypatch.setattr(passes, "CHEAP_STATS", ("mean", "dbfs"))
    assert part_of("current:dbfs") is None
    assert len(passes.pass_features(SimpleNamespace(channels=["current"]), Preset(bank="cheap"))) == 1
