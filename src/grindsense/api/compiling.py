"""Compiling every kernel ahead of its use."""

import re
from importlib import import_module
from pathlib import Path

from grindsense.core.errors import GrindsenseError
from grindsense.parallel.compiling import ENTRIES
from grindsense.parallel.kernel_cache import cache_folder
from grindsense.parallel.side_by_side import compile_all

_PACKAGE = Path(__file__).parents[1]


def compile_kernels() -> Path:
    """Compile all that any task may need, so that no later run waits for it. Gives the folder that holds the code."""
    # Importing every module would need every extra.
    for source in sorted(_PACKAGE.rglob("*.py")):
        if re.search(r"^@(entry|branch)\(", source.read_text("utf-8"), re.MULTILINE):
            import_module(".".join(source.relative_to(_PACKAGE.parent).with_suffix("").parts))
    missing = [kernel for kernel in ENTRIES if not kernel.is_stored()]
    if missing and missing[0].can_be_stored():
        compile_all(missing)
        for kernel in missing:
            if not kernel.is_stored():
                kernel.load()
    if not all(kernel.is_stored() for kernel in missing):
        raise GrindsenseError(
            "the compiled kernels cannot be stored. Set NUMBA_CACHE_DIR to a writable folder on a disk with room."
        )
    return cache_folder()
