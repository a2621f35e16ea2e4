"""Putting a model on the tool."""

from os import PathLike
from pathlib import Path

from grindsense.embedded.folder import Export, write_folder
from grindsense.monitor.monitor import Monitor, load


def export_c(model: Monitor | str | PathLike[str], output: str | PathLike[str], *, emulate: bool = False) -> Export:
    """Write the model's whole chain to the folder `output` as C99, with a self-test and an Arduino sketch.

    Where there is a C compiler, the self-test runs first, and nothing is written unless it passes. With `emulate`, it
    also runs on an emulated Cortex-M4F, which gives the real size and the count of instructions.
    """
    monitor = model if isinstance(model, Monitor) else load(model)
    return write_folder(monitor.model, Path(output), emulate=emulate)
