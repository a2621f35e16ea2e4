"""The exported folder. It is made and tested aside, and only then moved into place."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from grindsense.core.atomic import write_text
from grindsense.core.errors import GrindsenseError
from grindsense.embedded import toolchain
from grindsense.embedded.footprint import check_budget, flash_bytes, kilobytes, ram_bytes
from grindsense.embedded.instructions import baud, cmake_lists, inputs, readme
from grindsense.embedded.layout import Layout, obstacle
from grindsense.embedded.processors import CORTEX_M4F, Processor, processor_named
from grindsense.embedded.sources import config, constants
from grindsense.embedded.vectors import vectors
from grindsense.model.model import Model

_WRITTEN = "Written by grindsense export, which replaces this file when it runs again."
_MARKS = {"README.md": f"<!-- {_WRITTEN} -->\n", "CMakeLists.txt": f"# {_WRITTEN}\n"}
"""These two are names that a user's own project may have, and that the model can do without."""
_RUNTIME = Path(__file__).with_name("c")


@dataclass(frozen=True)
class Export:
    """`flash_bytes` and `ram_bytes` are upper bounds on the `processor`. The rest is None unless it was measured.

    `instructions_per_s` counts per second of signal, or per row of a feature table.
    """

    folder: Path
    flash_bytes: int
    ram_bytes: int
    self_test: str | None = None
    measured_flash_bytes: int | None = None
    measured_state_bytes: int | None = None
    instructions_per_s: float | None = None
    left_out: tuple[str, ...] = ()
    """What Python checks, and this C does not."""
    processor: str = CORTEX_M4F.name
    kept: tuple[str, ...] = ()
    """Files of the user's that stood where the README or the CMake file would go."""

    def __str__(self) -> str:
        flash, ram = kilobytes(self.flash_bytes), kilobytes(self.ram_bytes)
        lines = [f"A {self.processor} needs at most {flash} of flash and {ram} of RAM."]
        if self.measured_flash_bytes and self.measured_state_bytes:
            flash, state = kilobytes(self.measured_flash_bytes), kilobytes(self.measured_state_bytes)
            lines.append(f"Cross-compiled, it takes {flash} of flash, and its state takes {state}.")
        if self.instructions_per_s:
            lines.append(
                f"Emulated, it takes {self.instructions_per_s:,.0f} instructions a second of signal, or a row."
            )
        lines += [f"Left out: {sentence}" for sentence in self.left_out]
        lines += [f"Your own {name} is left as it is." for name in self.kept]
        untested = "not run, as there is no C compiler here. Compile and run selftest.c before you rely on this."
        return "\n".join([*lines, f"Self-test: {self.self_test or untested}"])


def files_of(model: Model) -> dict[str, str]:
    """Each file's text by its path. The Arduino IDE wants a folder of its own, with no `main` in it."""
    layout = Layout(model)
    files = {path.name: path.read_text(encoding="ascii") for path in sorted(_RUNTIME.glob("*.[ch]"))}
    files |= {"gs_config.h": config(layout), "gs_model.c": constants(layout), "selftest_vectors.h": vectors(layout)}
    files |= {f"sketch/{name}": text for name, text in files.items() if not name.startswith("selftest")}
    sketch = f"#define BAUD {baud(model)}\n\n" + (_RUNTIME / "sketch.ino").read_text(encoding="ascii")
    return files | {"sketch/sketch.ino": sketch, "CMakeLists.txt": cmake_lists(files)}


def write_folder(model: Model, folder: Path, *, emulate: bool = False) -> Export:
    if fault := obstacle(model):
        raise GrindsenseError(f"this model cannot be exported: {fault}")
    if model.excerpt is None or model.memory is None:
        raise GrindsenseError("this model keeps no samples for the self-test, so it cannot be exported. Train it anew.")
    check_budget(model, "Train it for this --processor, with --budget, on all the recordings.")
    if folder.exists() and not folder.is_dir():
        raise GrindsenseError(f"{folder} is a file. Give -o the name of a folder.")
    files = files_of(model)
    paths = [folder / name for name in (*files, "footprint.txt", "README.md")]
    foreign = [path for path in paths if path.exists() and not _is_ours(path)]
    if path := next((path for path in foreign if path.name not in _MARKS), None):
        raise GrindsenseError(f"{path} is in the way, and export did not write it. Choose another folder with -o.")
    processor = processor_named(model.study.processor)
    with TemporaryDirectory() as draft:
        for name, text in files.items():
            write_text(Path(draft, name), text)
        found = replace(_tested(model, Path(draft), processor, emulate), folder=folder)
    files |= {"footprint.txt": f"{found}\n\n{inputs(model)}", "README.md": readme(model, processor, str(found))}
    for name, text in files.items():
        if folder / name not in foreign:
            write_text(folder / name, _mark(name) + text)
    return replace(found, kept=tuple(path.name for path in foreign))


def _mark(name: str) -> str:
    return _MARKS.get(name, f"/* {_WRITTEN} */\n")


def _is_ours(path: Path) -> bool:
    try:
        with path.open(encoding="ascii", errors="replace") as file:
            return file.read(len(_mark(path.name))) == _mark(path.name)
    except OSError:
        return False


def _tested(model: Model, draft: Path, processor: Processor, emulate: bool) -> Export:
    found = Export(
        draft, flash_bytes(model), ram_bytes(model), left_out=tuple(_left_out(model)), processor=processor.name
    )
    if compiler := toolchain.host_compiler():
        # A newer compiler's new warning is no reason to refuse a model.
        found = replace(found, self_test=toolchain.self_test(draft, compiler, ("-O2", "-Wno-error")))
    if not emulate:
        return found
    if missing := [name for name in (toolchain.CROSS, toolchain.EMULATOR) if not shutil.which(name)]:
        raise GrindsenseError(f"--emulate needs {' and '.join(missing)}. Install that, or leave --emulate out.")
    assert model.excerpt is not None
    pieces, signals = model.excerpt.pieces, model.front.signals
    seconds = sum(len(piece) for piece in pieces[:: len(signals) or 1]) / (signals[0].rate_hz if signals else 1)
    flash, state = toolchain.measured_bytes(draft, processor)
    pace = toolchain.emulated_instructions(draft, processor) / seconds
    return replace(found, measured_flash_bytes=flash, measured_state_bytes=state, instructions_per_s=pace)


def _left_out(model: Model) -> Iterator[str]:
    if model.front.signals:
        remedy = "Call grindsense_gap" if model.front.hop_s else "Push NAN"
        yield f"time stamps. {remedy} for samples that were lost."
    if not model.novelty:
        yield "the check for rows that are unlike the training data as a whole. Train anew, with 32 kB or more."
    if model.start and any(head.blends[-1].needs for head in model.heads):
        yield "a model for when a recording's past is unknown, so such windows are unfamiliar. Raise the budget."
