import os
import subprocess
import sys

import numpy as np
import pytest

import grindsense
from grindsense.core import cache
from grindsense.core.cache import cached
from grindsense.core.digests import digest
from grindsense.core.recording import Reading
from grindsense.features.extractor import Extractor
from grindsense.monitor.store import fingerprint
from grindsense.simulate import belt, surface


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRINDSENSE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "features"


def misses(*inputs):
    calls = []

    def compute():
        calls.append(1)
        return {"x": np.arange(100.0), "none": np.empty((0, 3), bool)}

    np.testing.assert_array_equal(cached(inputs, compute)["x"], np.arange(100.0))
    return bool(calls)


def test_the_same_inputs_hit_and_other_inputs_or_code_miss(folder, monkeypatch):
    assert [misses("a"), misses("a"), misses("b")] == [True, False, True]
    monkeypatch.setattr(cache, "_CODE", "another version")
    assert misses("a")


def test_a_digest_follows_content_and_not_layout():
    x = np.arange(24.0).reshape(4, 6)
    assert digest([x[:, 1:]]) == digest([x[:, 1:].copy()]) == digest([np.asfortranarray(x[:, 1:])])
    others = [[x], [x.reshape(6, 4)], [x.view(np.int64)], [x + (x == 23)], ["a", "b"], ["ab"], [Reading()]]
    assert len({digest(parts) for parts in [*others, [Reading(rate=1)]]}) == len(others) + 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]])
def test_a_damaged_entry_is_a_miss_and_is_mended(folder, damage):
    misses("a")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [misses("a"), misses("a")] == [True, False]


@pytest.mark.parametrize("setting", ["off", "a-file/below"])
def test_a_cache_that_is_off_or_cannot_be_written_only_misses(setting, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRINDSENSE_CACHE", setting)
    (tmp_path / "a-file").touch()
    assert [misses("a"), misses("a")] == [True, True]
    assert [path.name for path in tmp_path.iterdir()] == ["a-file"]


def test_the_folder_is_private(folder):
    folder.mkdir(mode=0o777, parents=True)
    misses("a")
    assert folder.stat().st_mode & 0o777 == 0o700


def test_the_least_recently_used_entries_go_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 8 * cache.LEAST_ENTRY_BYTES)
    misses("favourite")
    (folder / "notes.txt").touch()
    for number in range(20):
        for path in folder.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 10))
        assert not misses("favourite")
        misses(number)
    assert len(list(folder.iterdir())) == 8 + 1
    assert (folder / "notes.txt").exists()
    assert [misses(19), misses(0)] == [False, True]


def test_processes_that_write_and_evict_at_once_get_right_answers(folder):
    script = """
import sys, numpy as np
from grindsense.core import cache
cache.MOST_BYTES = 4 * cache.LEAST_ENTRY_BYTES
for n in np.random.default_rng(int(sys.argv[1])).integers(6, size=300).tolist():
    assert (cache.cached([n], lambda: {"x": np.full(9000, n)})["x"] == n).all()
"""
    processes = [subprocess.Popen([sys.executable, "-c", script, seed]) for seed in "01"]
    assert [process.wait() for process in processes] == [0, 0]


STUDIES = {
    "state": (lambda folder: belt.write_study(folder, belts=2, seconds=2), {"target": "state", "group": "belt"}),
    "wear": (
        lambda folder: surface.write_study(folder, series=(5, 5), seconds=4),
        {"target": "wear", "group": "series", "order": "pass"},
    ),
}


@pytest.mark.parametrize("task", STUDIES)
def test_a_rerun_with_another_setting_computes_no_feature_and_gives_the_same_model(task, folder, tmp_path, monkeypatch):
    write, keys = STUDIES[task]
    index = write(tmp_path)
    first = grindsense.train(task, index, validate=False, **keys)
    computed, extract = [], Extractor.__call__
    monkeypatch.setattr(Extractor, "__call__", lambda own, *args: computed.extend(own.features) or extract(own, *args))
    again = grindsense.train(task, index, validate=False, folds=2, **keys)
    assert not computed
    assert fingerprint(again.monitor.model.but(study=first.monitor.model.study)) == fingerprint(first.monitor.model)
