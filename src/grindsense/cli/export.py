"""The verb that puts a model on the tool."""

from pathlib import Path

import grindsense
from grindsense.cli.flags import Output


def export(model: Path, /, *, output: Output, processor: str | None = None, emulate: bool = False) -> None:
    """Write a model as C99 for the tool itself, with a self-test and an Arduino sketch.

    Args:
        model: A model.grind. Train it with --budget to fit a microcontroller.
        output: A folder for the sources.
        processor: The core to size it for: M0, M0+, M3, M4F, M7 or M33. Default: as in training, or M4F.
        emulate: Also measure it on an emulated board. Needs arm-none-eabi-gcc and qemu-system-arm.
    """
    print(f"{grindsense.export_c(model, output, processor=processor, emulate=emulate)}\nWrote {output}")
