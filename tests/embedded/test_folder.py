import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import grindsense
from grindsense.cli.main import main
from grindsense.core.errors import GrindsenseError
from grindsense.embedded import folder as exporting
from grindsense.embedded import toolchain
from grindsense.embedded.literals import literal
from grindsense.model.head import Member
from grindsense.monitor.monitor import Monitor
from grindsense.runtime.linear import Linear

NAMES = ['*/ "; int x; /*', "??/\n\\", "Kraft µ°1\0 %s"]
ARDUINO = """
#include <stdio.h>
#include <stdlib.h>
struct {
    void begin(long baud) { fprintf(stderr, "%ld", baud); }
    int read() { int letter = getchar(); if (letter < 0) exit(0); return letter; }
    void print(const char *text) { fputs(text, stdout); }
    void print(double value, int digits) { printf("%.*f", digits, value); }
    void println() { puts(""); }
} Serial;
void yield() {}
#include "sketch.ino"
int main() { setup(); for (;;) loop(); }
"""


@pytest.fixture
def small(by_hand):
    line = Member(name="*/", columns=(f"{NAMES[0]}:mean",), model=Linear(weights=np.ones((1, 1)), bias=np.zeros(1)))
    return by_hand(np.random.default_rng(0).normal(size=(200, 3)), [line], names=NAMES)


def test_the_documented_command_builds_and_passes(trained, compiler, tmp_path, capsys):
    trained("force").monitor.save(tmp_path / "model.grind")
    assert main(["export", str(tmp_path), "-o", str(tmp_path / "c")]) == 0
    assert "24 of 24" in capsys.readouterr().out
    command = f"{compiler} -std=c99 -Wall -Wextra -Werror -pedantic -O2 c/*.c -lm -o selftest && ./selftest"
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    assert "kB of flash" in (tmp_path / "c" / "footprint.txt").read_text()


def test_the_manuals_c_example_compiles(small, compiler, tmp_path):
    grindsense.export_c(Monitor(small), tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "export.md").read_text("utf-8")
    (tmp_path / "example.c").write_text("void show(double);\n" + manual.split("```c\n")[1].split("```")[0])
    command = f"{compiler} -std=c99 -Wall -Wextra -Werror -pedantic -c example.c"
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)


@pytest.mark.skipif(not shutil.which(toolchain.EMULATOR), reason="there is no emulator")
@pytest.mark.parametrize("task", ["force", "wear", "state"])
def test_a_cortex_m4f_holds_the_model_and_agrees(trained, cross_compiler, tmp_path, task):
    found = grindsense.export_c(trained(task).monitor, tmp_path, emulate=True)
    assert found.measured_flash_bytes <= found.flash_bytes <= 64 * 1024
    assert found.measured_state_bytes < found.ram_bytes
    assert 100_000 < found.instructions_per_s < (32e6 if task == "force" else 64e6)


@pytest.mark.skipif(not shutil.which(toolchain.EMULATOR), reason="there is no emulator")
def test_a_model_for_a_cortex_m0plus_fits_both_budgets_there_and_agrees(trained, cross_compiler, tmp_path):
    monitor = trained("state", processor="m0+", ram="14kB").monitor
    found = grindsense.export_c(monitor, tmp_path, emulate=True)
    assert str(found).startswith("A Cortex-M0+ needs")
    assert found.measured_flash_bytes <= found.flash_bytes <= 64 * 1024
    assert found.measured_state_bytes < found.ram_bytes <= 14 * 1024


def test_a_model_that_fits_one_processor_is_refused_for_one_that_it_does_not(small, tmp_path):
    tight = Monitor(small.but(study=small.study.but(budget=14 * 1024)))
    with pytest.raises(GrindsenseError, match=r"needs [\d.]+ kB on a Cortex-M0\+. Train it for this --processor"):
        grindsense.export_c(tight, tmp_path, processor="cortex-m0plus")
    with pytest.raises(GrindsenseError, match=r'no processor "atmega328".*Cortex-M3'):
        grindsense.export_c(tight, tmp_path, processor="atmega328")


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is absent")
def test_the_readmes_commands_build_and_test_with_cmake(small, compiler, tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "host_compiler", lambda: None)
    grindsense.export_c(Monitor(small), folder := tmp_path / "a b")
    lines = (folder / "README.md").read_text("utf-8").splitlines()
    commands = [line.split() for line in lines if line.startswith(("    cmake", "    ctest"))]
    done = [subprocess.run(words, cwd=folder, check=True, capture_output=True, text=True) for words in commands]
    assert "0 tests failed out of 1" in done[-1].stdout
    named = [line for line in lines if re.match(r'      \d  "', line)]
    assert [json.loads(line.split(maxsplit=1)[1]) for line in named] == NAMES


def test_a_compiler_whose_double_has_32_bits_is_refused(compiler):
    header = Path(exporting.__file__).with_name("c") / "grindsense.h"
    narrow = ("-U__DBL_MANT_DIG__", "-D__DBL_MANT_DIG__=24")
    done = subprocess.run([compiler, "-fsyntax-only", *narrow, header], capture_output=True, text=True)
    assert "needs a double of 64 bits" in done.stderr


def test_names_stay_text(small, compiler, tmp_path):
    grindsense.export_c(Monitor(small), tmp_path)
    (tmp_path / "selftest.c").write_text(
        '#include <stdio.h>\n#include "grindsense.h"\n'
        'int main(void) { for (int i = 0; grindsense_inputs[i]; i++) printf("%s#", grindsense_inputs[i]); return 0; }\n'
    )
    subprocess.run([compiler, *toolchain.STRICT, *tmp_path.glob("*.c"), "-lm", "-o", tmp_path / "names"], check=True)
    printed = subprocess.run([tmp_path / "names"], capture_output=True, check=True).stdout.decode()
    assert printed.split("#")[:-1] == [name.partition("\0")[0] for name in NAMES]
    footprint = (tmp_path / "footprint.txt").read_text("utf-8").split("\n")[-1 - len(NAMES) : -1]
    assert [json.loads(line.split(maxsplit=1)[1]) for line in footprint] == list(NAMES)


def test_a_warning_does_not_stop_the_export(small, compiler, tmp_path, monkeypatch):
    constants = exporting.constants
    monkeypatch.setattr(exporting, "constants", lambda layout: f"{constants(layout)}static int unused;\n")
    assert "8 of 8" in grindsense.export_c(Monitor(small), tmp_path).self_test


def test_numbers_keep_every_bit():
    values = np.random.default_rng(0).normal(size=200) * 10.0 ** np.arange(-30, 30, 0.3)
    assert [float(literal(value)) for value in values] == values.tolist()
    singles = values.astype(np.float32)
    assert [np.float32(literal(value).removesuffix("f")) for value in singles] == list(singles)


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
@pytest.mark.parametrize("task", ["activity", "wear"])
def test_the_sketch_builds_from_its_own_folder_and_prints_results(trained, compiler, tmp_path, task):
    monitor = trained(task).monitor
    for name, text in exporting.files_of(monitor.model).items():
        if name.startswith("sketch/"):
            (tmp_path / name.removeprefix("sketch/")).write_text(text)
    (tmp_path / "arduino.cpp").write_text(ARDUINO)
    subprocess.run([compiler, "-c", *tmp_path.glob("*.c")], cwd=tmp_path, check=True)
    subprocess.run(
        ["c++", "-Wall", "-Werror", "arduino.cpp", *tmp_path.glob("*.o"), "-o", "run"], cwd=tmp_path, check=True
    )
    pieces = monitor.model.excerpt.pieces
    rows = pieces[0].tolist() if task == "activity" else [[at, *row] for at in (0, 1) for row in pieces[at].tolist()]
    typed = "".join(", ".join(map(repr, row)) + "\r\n" for row in rows) + "\r\n"

    def run(text):
        return subprocess.run([tmp_path / "run"], input=text, capture_output=True, text=True, check=True)

    done = run(typed)
    lines, signals = done.stdout, monitor.model.front.signals
    assert int(done.stderr) >= min(sum(100 * signal.rate_hz * len(signal.sensors) for signal in signals), 2e6)
    if task == "activity":
        missing = run(re.sub(r"(?m)^[^,\r]+", "", typed)).stdout
        assert "bad-data" in missing
        for word in ("NA", "ovf", "1 2", "3V"):
            assert run(re.sub(r"(?m)^[^,\r]+", word, typed)).stdout == missing
        wanted = monitor.stream().push(pieces[0])["estimate"].to_list()
        assert [line.split("; ")[1].partition(",")[0] for line in lines.splitlines()] == wanted
    else:
        assert len(lines.splitlines()) == 1
        assert "passes left" in lines


def test_a_failing_self_test_fails_the_export_and_writes_nothing(small, compiler, tmp_path, monkeypatch):
    constants = exporting.constants
    monkeypatch.setattr(exporting, "constants", lambda layout: constants(layout).replace("    1.0,\n", "    1.01,\n"))
    with pytest.raises(GrindsenseError, match=r"self-test failed.*of 8 results agree"):
        grindsense.export_c(Monitor(small), tmp_path / "c")
    assert not (tmp_path / "c").exists()


def test_it_replaces_only_its_own_files(small, tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "host_compiler", lambda: None)
    for name in ("main.c", "CMakeLists.txt"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        found = grindsense.export_c(Monitor(small), tmp_path)
        assert ("not run" in str(found), found.kept) == (True, ("CMakeLists.txt",))
    assert (tmp_path / "CMakeLists.txt").read_text() == "mine"
    (tmp_path / "selftest.c").write_text("mine too")
    with pytest.raises(GrindsenseError, match=r"selftest\.c is in the way"):
        grindsense.export_c(Monitor(small), tmp_path)
    assert [(tmp_path / name).read_text() for name in ("main.c", "selftest.c")] == ["mine", "mine too"]
    with pytest.raises(GrindsenseError, match="is a file"):
        grindsense.export_c(Monitor(small), tmp_path / "main.c")


def test_phases_are_refused_with_the_remedy(trained, tmp_path):
    monitor = trained("wear", budget=None, inputs="current_spindle").monitor
    assert monitor.model.excerpt is None
    with pytest.raises(GrindsenseError, match=r"current_spindle.*phases.*--budget"):
        grindsense.export_c(monitor, tmp_path)


def test_random_kernels_are_refused_with_the_remedy(small, tmp_path):
    from grindsense.algorithms.random_kernels import fit_random_kernels

    windows = np.random.default_rng(0).normal(size=(8, 3, 50)).astype(np.float32)
    convolutions, linear = fit_random_kernels(windows, windows[:, 0, :1].astype(float))
    member = Member(name="kernels", channels=(0, 1, 2), convolutions=convolutions, model=linear)
    with pytest.raises(GrindsenseError, match=r'"kernels" uses random convolution kernels.*--budget'):
        grindsense.export_c(Monitor(small.but(heads=[small.heads[0].but(members=[member])])), tmp_path)


def test_a_model_that_outgrew_its_budget_is_refused(small, tmp_path):
    with pytest.raises(GrindsenseError, match="budget is 2 kB of flash, but it needs"):
        grindsense.export_c(Monitor(small.but(study=small.study.but(budget=2048))), tmp_path)
