"""The verb that puts a model on the tool."""

from pathlib import Path

import grindsense
from grindsense.cli.flags import Output


def export(model: Path, /, *, output: Output, emulate: bool = False) -> None:
    """Write a model as C99 for the tool itself, with a self-test and an Arduino sketch.

    Args:
        model: A model.grind. Train it with --budget to fit a microcontroller.
        output: A folder for the sources.
        emulate: Also measure it on an emulated Cortex-M4F. Needs arm-none-eabi-gcc and qemu-system-arm.
    """
    print(f"{grindsense.export_c(model, output, emulate=emulate)}\nWrote {output}")
