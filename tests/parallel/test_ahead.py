"""Compiling ahead: declared types, branches, further processes, and `grindsense compile`."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import grindsense
from grindsense.api.demo import write_demo
from grindsense.cli.main import main
from grindsense.parallel.linking import argument_types

KERNELS = """
from grindsense.parallel.compiling import branch, compiled, entry

@branch("f8[] i8", returns="f8 i8")
def pick(values, at):
    return values[at], at + 1

@entry("f8[] b1", usual=True)
@compiled
def first(values, picks):
    return pick(values, 1) if picks else (0.0, 0)
""" + "".join(f'\n@entry("f8", usual=True)\n@compiled\ndef add_{n}(x):\n    return x + {n}\n' for n in range(3))

RECORDED = """
import json, sys
from numba.core import event
with event.install_recorder("numba:run_pass") as recorder:
    exec(sys.argv[1])
print(json.dumps(sorted({found.data["qualname"] for _, found in recorder.buffer})))
"""


def compiled_by(code, folder):
    """The names of the functions that a new process compiles itself as it runs the code."""
    done = subprocess.run([sys.executable, "-c", RECORDED, code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture
def kit(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GRINDSENSE_THREADS", "2")
    (tmp_path / "kit.py").write_text(KERNELS)
    return tmp_path


def test_the_notation_gives_numbas_types():
    matrix = numba.types.Array(numba.uint16, 2, "C", readonly=True)
    assert argument_types("i8 f4[] u2[,]! b1") == (numba.int64, numba.float32[::1], matrix, numba.boolean)


def test_a_first_run_stores_the_usual_kernels_and_only_the_branches_that_it_prepares(kit):
    compiled_by("import kit; assert kit.add_1(1.0) == 2", kit)
    later = """
import kit, numpy as np, pytest
from grindsense.parallel.compiling import prepare
assert kit.add_0(1.0) + kit.add_2(1.0) == 4 and kit.first(np.arange(3.0), False) == (0, 0)
with pytest.raises(RuntimeError, match="pick was not prepared"):
    kit.first(np.arange(3.0), True)
prepare(kit.pick)
assert kit.first(np.arange(3.0), True) == (1, 2)
"""
    assert compiled_by(later, kit) == ["pick"]


def test_an_expected_kernel_is_stored_with_the_first_that_is_called(kit):
    start = "import kit\nfrom grindsense.parallel.compiling import expect, prepare\n"
    assert compiled_by(start + "expect(kit.pick)", kit) == []
    compiled_by(start + "expect(kit.pick); kit.add_1(1.0)", kit)
    assert compiled_by(start + "prepare(kit.pick)", kit) == []


def test_another_process_stores_the_kernels_that_it_is_given(kit):
    code = """
import collections, queue, kit
from grindsense.parallel.side_by_side import _Compiler
finished = queue.SimpleQueue()
compiler = _Compiler(collections.deque([kit.add_1]), finished)
assert finished.get()(1.0) == 2
compiler.stop()
"""
    assert compiled_by(code, kit) == []


def test_every_kernel_that_python_calls_declares_its_types():
    """Otherwise `grindsense compile` would leave it out. Put `@entry(...)` above it."""
    package, undeclared = Path(grindsense.__file__).parent, set()
    for source in package.rglob("*.py"):
        tree = ast.parse(source.read_text("utf-8"))
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        marks = {node: {ast.unparse(mark).partition("(")[0] for mark in node.decorator_list} for node in functions}
        inner = {node.name for node in functions if marks[node] in ({"compiled"}, {"vectorised"})}
        in_kernels = {
            name
            for node in functions
            if marks[node] & {"compiled", "vectorised", "inlined", "branch"}
            for name in ast.walk(node)
        }
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in in_kernels}
        undeclared |= {f"{source.name}: {name}" for name in inner & names}
    assert not undeclared


def test_after_compile_no_verb_of_any_task_compiles(tmp_path):
    assert main(["compile"]) == 0
    sizes = {
        "force": {"machines": ["A"], "discs": ["flap"], "seconds": 6},
        "wear": {"series": (5, 5, 5), "seconds": 4},
        "state": {"belts": 2, "seconds": 2},
        "activity": {"operators": 2, "runs": 1, "robot_runs": 1, "seconds": 12},
    }
    commands = []
    for task, size in sizes.items():
        index = str(write_demo(task, tmp_path / task, **size).with_name("index.csv"))
        commands += [
            ["train", f"{task}/data/study.toml", "-o", f"{task}/run"],
            ["predict", f"{task}/run", "--index", index, "-o", f"{task}/out.csv"],
            ["adapt", f"{task}/run", index, "-o", f"{task}/adapted"],
        ]
    file = "force/data/logger/A-flap-1.csv"
    commands += [["features", file, "--window", window, "-o", "features.csv"] for window in ("0.101", "0.5", "1.009")]
    commands += [
        ["inspect", file],
        ["watch", "force/run", file, "--speed", "inf"],
        ["usage", file, "--vibration", "acc*", "-o", "usage"],
    ]
    code = f"from grindsense.cli.main import main\nfor words in {commands}:\n    assert main(words) == 0, words"
    assert compiled_by(code, tmp_path) == []


def test_stored_kernels_load_without_numbas_compiler_which_still_works_afterwards(tmp_path):
    assert main(["compile"]) == 0
    code = """
import sys, numba, numpy as np
from grindsense.cli.main import main
from grindsense.parallel.compiling import ENTRIES, prepare
main(["compile"])
prepare(*ENTRIES)
assert not {"numba.np.arraymath", "scipy.linalg"} & set(sys.modules)
def product(a):
    return np.median(a @ a)
assert numba.njit(product)(np.ones((2, 2))) == 2
"""
    assert "product" in compiled_by(code, tmp_path)


def test_compile_says_when_nothing_can_be_stored(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    done = subprocess.run([sys.executable, "-m", "grindsense", "compile"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "Set NUMBA_CACHE_DIR" in done.stderr
