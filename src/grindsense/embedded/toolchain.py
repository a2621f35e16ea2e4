"""Compiling and running an exported folder: on this machine, and on an emulated Cortex-M."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from grindsense.core.errors import GrindsenseError
from grindsense.embedded.processors import CORTEX_M4F, Processor

STRICT = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")
CROSS, EMULATOR = "arm-none-eabi-gcc", "qemu-system-arm"
_CROSS_COMPILE = (CROSS, *STRICT, "-Os")
_BOARD = Path(__file__).with_name("board")
_TIMEOUT_S = 1800

# Under `-icount shift=0` an instruction takes 1 ns of the board's time, and its timer ticks at 25 MHz.
_INSTRUCTIONS_PER_TICK = 40


def host_compiler() -> str | None:
    """`CC` names another."""
    return next(filter(None, map(shutil.which, [os.environ.get("CC", "cc"), "gcc", "clang"])), None)


def self_test(folder: Path, compiler: str, flags: Sequence[str] = ("-O2",)) -> str:
    """The self-test's last line. It raises unless the test passes."""
    # On Windows, a virus scanner may still hold the program.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        program = Path(scratch, "selftest.exe")
        _run("compiling the self-test", compiler, *STRICT, *flags, *_sources(folder), "-lm", "-o", program)
        return _run("the self-test", program).splitlines()[-1]


def measured_bytes(folder: Path, processor: Processor = CORTEX_M4F) -> tuple[int, int]:
    """The flash of the runtime, its constants and all that they call, and the RAM of one state."""
    with TemporaryDirectory() as scratch:
        state, program = Path(scratch, "state.c"), Path(scratch, "model.elf")
        state.write_text('#include "grindsense.h"\ngrindsense_state state;\n')
        sources = [source for source in _sources(folder) if source.name != "selftest.c"]
        linking = ("-nostartfiles", "-Wl,--entry=grindsense_reset", "-lm", "-o", program)
        _run("cross-compiling", *_CROSS_COMPILE, *processor.flags, "-I", folder.resolve(), *sources, state, *linking)
        text, data, zeroed = map(int, _run("sizing", "arm-none-eabi-size", program).splitlines()[1].split()[:3])
    return text + data, zeroed


def emulated_instructions(folder: Path, processor: Processor = CORTEX_M4F) -> int:
    """How many instructions the self-test takes. It raises unless the test passes.

    The board is a Cortex-M4F, which runs the code of the smaller cores as it is. The larger ones run its code.
    """
    flags = CORTEX_M4F.flags if processor.has_fpu else processor.flags
    with TemporaryDirectory() as scratch:
        program = Path(scratch, "selftest.elf")
        board = ("--specs=rdimon.specs", "-nostartfiles", "-T", _BOARD / "board.ld", _BOARD / "start.c")
        _run("cross-compiling", *_CROSS_COMPILE, *flags, *board, *_sources(folder), "-lm", "-o", program)
        machine = ["-M", "mps2-an386", "-icount", "shift=0", "-semihosting", "-nic", "none"]
        silent = ["-display", "none", "-serial", "none", "-monitor", "none"]
        output = _run("the self-test on the emulated board", EMULATOR, *machine, *silent, "-kernel", program)
    return _INSTRUCTIONS_PER_TICK * int(re.findall(r"ticks (\d+)", output)[-1])


def _sources(folder: Path) -> list[Path]:
    return sorted(folder.resolve().glob("*.c"))


def _run(purpose: str, *command: str | Path) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GrindsenseError(f"{purpose} needs {command[0]}, which did not run: {error}") from error
    if done.returncode:
        lines = (done.stdout + done.stderr).splitlines()
        detail = next((line for line in lines if "error" in line), " ... ".join(dict.fromkeys(lines[:1] + lines[-1:])))
        raise GrindsenseError(f"{purpose} failed with status {done.returncode}: {detail}")
    return done.stdout
