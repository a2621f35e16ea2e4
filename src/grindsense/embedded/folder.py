"""The exported folder. It is made and tested aside, and only then moved into place."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from grindsense.core.atomic import write_text
from grindsense.core.errors import GrindsenseError
from grindsense.embedded import toolchain
from grindsense.embedded.footprint import check_budget, flash_bytes, kilobytes, ram_bytes
from grindsense.embedded.layout import Layout, obstacle
from grindsense.embedded.sources import config, constants
from grindsense.embedded.vectors import vectors
from grindsense.model.model import Model

MARK = "/* Written by grindsense export, which replaces this file when it runs again. */\n"
_RUNTIME = Path(__file__).with_name("c")


@dataclass(frozen=True)
class Export:
    """`flash_bytes` and `ram_bytes` are upper bounds for a Cortex-M4F. The rest is None unless it was measured.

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

    def __str__(self) -> str:
        lines = [
            f"A Cortex-M4F needs at most {kilobytes(self.flash_bytes)} of flash and {kilobytes(self.ram_bytes)} of RAM."
        ]
        if self.measured_flash_bytes and self.measured_state_bytes:
            flash, state = kilobytes(self.measured_flash_bytes), kilobytes(self.measured_state_bytes)
            lines.append(f"Cross-compiled, it takes {flash} of flash, and its state takes {state}.")
        if self.instructions_per_s:
            lines.append(
                f"Emulated, it takes {self.instructions_per_s:,.0f} instructions a second of signal, or a row."
            )
        lines += [f"Left out: {sentence}" for sentence in self.left_out]
        untested = "not run, as there is no C compiler here. Compile and run selftest.c before you rely on this."
        return "\n".join([*lines, f"Self-test: {self.self_test or untested}"])


def files_of(model: Model) -> dict[str, str]:
    """Each file's text by its path. The Arduino IDE wants a folder of its own, with no `main` in it."""
    layout = Layout(model)
    files = {path.name: path.read_text(encoding="ascii") for path in sorted(_RUNTIME.glob("*.[ch]"))}
    files |= {"gs_config.h": config(layout), "gs_model.c": constants(layout), "selftest_vectors.h": vectors(layout)}
    files |= {f"sketch/{name}": text for name, text in files.items() if not name.startswith("selftest")}
    return files | {"sketch/sketch.ino": (_RUNTIME / "sketch.ino").read_text(encoding="ascii")}


def write_folder(model: Model, folder: Path, *, emulate: bool = False) -> Export:
    if fault := obstacle(model):
        raise GrindsenseError(f"this model cannot be exported: {fault}")
    if model.excerpt is None or model.memory is None:
        raise GrindsenseError("this model keeps no samples for the self-test, so it cannot be exported. Train it anew.")
    check_budget(model, "Train with --budget on all the recordings, in place of adapting.")
    if folder.exists() and not folder.is_dir():
        raise GrindsenseError(f"{folder} is a file. Give -o the name of a folder.")
    files = files_of(model)
    for name in [*files, "footprint.txt"]:
        if (path := folder / name).exists() and not _is_ours(path):
            raise GrindsenseError(f"{path} is in the way, and export did not write it. Choose another folder with -o.")
    with TemporaryDirectory() as draft:
        for name, text in files.items():
            write_text(Path(draft, name), text)
        found = replace(_tested(model, Path(draft), emulate), folder=folder)
    for name, text in (files | {"footprint.txt": f"{found}\n\n{_inputs(model)}"}).items():
        write_text(folder / name, MARK + text)
    return found


def _is_ours(path: Path) -> bool:
    try:
        with path.open(encoding="ascii", errors="replace") as file:
            return file.read(len(MARK)) == MARK
    except OSError:
        return False


def _tested(model: Model, draft: Path, emulate: bool) -> Export:
    found = Export(draft, flash_bytes(model), ram_bytes(model), left_out=tuple(_left_out(model)))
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
    flash, state = toolchain.measured_bytes(draft)
    pace = toolchain.emulated_instructions(draft) / seconds
    return replace(found, measured_flash_bytes=flash, measured_state_bytes=state, instructions_per_s=pace)


def _left_out(model: Model) -> Iterator[str]:
    if model.front.signals:
        remedy = "Call grindsense_gap" if model.front.hop_s else "Push NAN"
        yield f"time stamps. {remedy} for samples that were lost."
    if not model.novelty:
        yield "the check for rows that are unlike the training data as a whole. Train anew, with 32 kB or more."
    if model.start and any(head.blends[-1].needs for head in model.heads):
        yield "a model for when a recording's past is unknown, so such windows are unfamiliar. Raise the budget."


def _inputs(model: Model) -> str:
    """What the caller has to give, in its order."""
    layout, lines = Layout(model), []
    sources = [(f"Source {at}, at {own.rate_hz:g} Hz", own.sensors) for at, own in enumerate(model.front.signals)]
    for title, sensors in sources or [("A row", tuple(layout.sensors))]:
        lines.append(f"{title}:")
        lines += [
            f"  {at}  {_quoted(own.name)}" + f" in {_quoted(own.unit)}" * bool(own.unit)
            for at, own in enumerate(sensors)
        ]
    if settings := model.context.setting_columns:
        lines += [
            "Settings:",
            *(f"  {at}  {_quoted(name.removeprefix('setting:'))}" for at, name in enumerate(settings)),
        ]
    return "\n".join(lines) + "\n"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
