"""Putting a model on the tool."""

from os import PathLike
from pathlib import Path

from grindsense.embedded.folder import Export, write_folder
from grindsense.embedded.processors import processor_named
from grindsense.monitor.monitor import Monitor, load


def export_c(
    model: Monitor | str | PathLike[str],
    output: str | PathLike[str],
    *,
    processor: str | None = None,
    emulate: bool = False,
) -> Export:
    """Write the model's whole chain to the folder `output` as C99, with a README, a CMake file and an Arduino sketch.

    Where there is a C compiler, a self-test runs first, and nothing is written unless it passes. With `emulate`, it
    also runs on an emulated board, which gives the real size and the count of instructions. The sizes are for the
    `processor`, such as "Cortex-M0+": by default that of training, or else a Cortex-M4F.
    """
    fitted = (model if isinstance(model, Monitor) else load(model)).model
    if processor is not None:
        fitted = fitted.but(study=fitted.study.but(processor=processor_named(processor).name))
    return write_folder(fitted, Path(output), emulate=emulate)
