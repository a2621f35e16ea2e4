import importlib
import os
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event

ENTRY = """
from grindsense.parallel.compiling import compiled
from kit import inner
from kit.numbers import Slot

@compiled
def entry(x):
    return inner.scaled(x) + Slot.offset.value
"""
INNER = """
from grindsense.parallel.compiling import compiled
from kit.numbers import FACTORS

@compiled
def scaled(x):
    return x * FACTORS[0]
"""
NUMBERS = """
from enum import IntEnum

FACTORS = (2, 0)
UNUSED = 7

class Slot(IntEnum):
    offset = 1
"""


class Kit:
    """A small package with kernels. Each `run` imports it afresh, as a new process would."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "kit").mkdir(parents=True)
        for name, text in {"__init__": "", "entry": ENTRY, "inner": INNER, "numbers": NUMBERS}.items():
            (folder / "kit" / f"{name}.py").write_text(text)

    def edit(self, name, old, new):
        path = self.folder / "kit" / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))

    def run(self, x=10, after_import=lambda: None):
        """The kernel's result, and whether it was compiled."""
        with pytest.MonkeyPatch.context() as patch, event.install_recorder("numba:compile") as compilations:
            patch.syspath_prepend(self.folder)
            patch.setattr(sys, "dont_write_bytecode", True)
            try:
                entry = importlib.import_module("kit.entry").entry
                after_import()
                return entry(x), bool(compilations.buffer)
            finally:
                for name in [name for name in sys.modules if name.partition(".")[0] == "kit"]:
                    del sys.modules[name]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def kit(tmp_path, cache):
    return Kit(tmp_path / "first")


def test_later_runs_load_each_signature_and_numbas_setting_stays(kit, cache):
    assert [kit.run(), kit.run(0.5), kit.run(), kit.run(0.5)] == [(21, True), (2, True), (21, False), (2, False)]
    assert str(cache) == numba.config.CACHE_DIR


@pytest.mark.parametrize(
    ("change", "result"),
    [(("inner", "x * ", "x + "), 13), (("numbers", "(2, 0)", "(3, 0)"), 31), (("numbers", "= 1", "= 5"), 25)],
)
def test_a_change_in_another_file_replaces_the_compiled_code(kit, cache, change, result):
    kit.run()
    kit.edit(*change)
    assert kit.run() == (result, True)
    assert len(list(cache.glob("kernels/*"))) == 1


def test_a_change_that_the_kernel_does_not_use_compiles_nothing(kit):
    kit.run()
    kit.edit("numbers", "UNUSED = 7", "UNUSED = 8")
    assert kit.run() == (21, False)


def test_code_that_was_loaded_before_a_change_is_not_kept_as_the_new_code(kit):
    assert kit.run(after_import=lambda: kit.edit("inner", "x * ", "x + ")) == (21, True)
    assert kit.run() == (13, True)


def test_two_installations_keep_their_code(kit, tmp_path):
    other = Kit(tmp_path / "second")
    other.edit("inner", "x * ", "x + ")
    assert [kit.run(), other.run(), kit.run(), other.run()] == [(21, True), (13, True), (21, False), (13, False)]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc", "seal"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:20] + bytes(len(data) - 25) + data[-5:]])
def test_a_damaged_file_is_compiled_again_once(kit, cache, pattern, damage):
    kit.run()
    (file,) = cache.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [kit.run(), kit.run()] == [(21, True), (21, False)]


def test_a_kernel_runs_where_no_folder_can_be_written(kit, cache):
    cache.touch()
    assert [kit.run(), kit.run()] == [(21, True), (21, True)]
    assert not list(kit.folder.rglob("*.nbi"))


def test_a_kernel_runs_when_the_disk_is_full(kit, monkeypatch):
    def refuse(*paths):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.replace", refuse)
    assert kit.run(np.int64(10)) == (21, True)


def test_a_folder_that_can_only_be_read_still_serves(kit, cache, monkeypatch):
    kit.run()
    before = sorted(cache.rglob("*"))
    make_folders = os.makedirs

    def refuse(path, *arguments, **keywords):
        if cache in Path(path).parents:
            raise PermissionError(path)
        make_folders(path, *arguments, **keywords)

    # Permissions would not stop root.
    monkeypatch.setattr("os.access", lambda path, mode: False)
    monkeypatch.setattr("os.makedirs", refuse)
    assert kit.run() == (21, False)
    assert sorted(cache.rglob("*")) == before
